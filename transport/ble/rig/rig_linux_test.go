// Package rig tests the link on the real kernel stack and bluetoothd, with
// virtual controllers. It runs inside the guest that scripts/test-ble boots.
package rig

import (
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/transport/ble"
	. "github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
)

// The guest's users. Its bus has Debian's policy, and one more that bars the outsider.
var (
	robot    = &syscall.Credential{Uid: 1000, Gid: 1000, Groups: []uint32{110}}
	outsider = &syscall.Credential{Uid: 1001, Gid: 1001}
)

func inGuest(t *testing.T) Fleet {
	if os.Getenv("TINES_BLE_GUEST") != "1" {
		t.Skip("runs under scripts/test-ble")
	}
	return Fleet{T: t, Binary: "/bin/tines", User: robot}
}

func startDaemon(t *testing.T) (stop func(syscall.Signal)) {
	return Spawn(t, exec.Command("bluetoothd", "-n"))
}

func plugInAdapters(t *testing.T) { Spawn(t, exec.Command("btvirt", "-L", "-l2")) }

func systemBus(t *testing.T) *dbus.Conn {
	bus, err := dbus.ConnectSystemBus()
	testenv.Check(t, err)
	t.Cleanup(func() { bus.Close() })
	return bus
}

func power(t *testing.T, adapter string, on bool) {
	object := systemBus(t).Object("org.bluez", dbus.ObjectPath("/org/bluez/"+adapter))
	testenv.Check(t, object.SetProperty("org.bluez.Adapter1.Powered", dbus.MakeVariant(on)))
}

func over(adapter string, open bool) links.Config {
	return links.Config{Open: open, BLE: &ble.Config{Adapter: adapter}}
}

func exchange(a, b *Daemon, topic string) {
	b.Await(topic+"/a", a.Tell(topic+"/a", 1024))
	a.Await(topic+"/b", b.Tell(topic+"/b", 1024))
}

func TestKeyedFleetThroughEveryFault(t *testing.T) {
	fleet := inGuest(t)
	a, b := fleet.Start(1, over("hci0", false)), fleet.Start(2, over("hci1", false))
	a.AwaitHealth("no_bluetoothd")
	stopDaemon := startDaemon(t)
	a.AwaitHealth("no_adapter")
	plugInAdapters(t)
	exchange(a, b, "first")
	a.Mail(b)

	power(t, "hci1", false)
	b.AwaitHealth("adapter_off")
	a.AwaitPeers(0, 0)
	missed := a.Tell("meanwhile", 100)
	power(t, "hci1", true)
	b.Await("meanwhile", missed)

	stopDaemon(syscall.SIGTERM)
	a.AwaitHealth("no_bluetoothd")
	a.AwaitPeers(0, 0)
	startDaemon(t)
	exchange(a, b, "restarted")
	a.AwaitHealth()
	b.AwaitHealth()
}

func TestOpenLinkAndAMissingPermission(t *testing.T) {
	fleet := inGuest(t)
	plugInAdapters(t)
	startDaemon(t)
	a, b := fleet.Start(1, over("hci1", true)), fleet.Start(2, over("hci0", true))
	exchange(a, b, "open")
	b.Mail(a)

	fleet.User = outsider
	fleet.Start(3, over("hci0", true)).AwaitHealth("no_permission")
}

func TestBluetoothTakesOverFromUDP(t *testing.T) {
	fleet := inGuest(t)
	plugInAdapters(t)
	startDaemon(t)
	var cut atomic.Bool
	wifi := Relay(t, &cut)
	a, b := fleet.Start(1, wifi, over("hci0", false)), fleet.Start(2, wifi, over("hci1", false))
	for link := range 2 {
		a.AwaitPeers(link, 1)
		b.AwaitPeers(link, 1)
	}
	exchange(a, b, "both")
	cut.Store(true)
	exchange(a, b, "radio")
	a.Mail(b)
}

func TestContract(t *testing.T) {
	inGuest(t)
	plugInAdapters(t)
	startDaemon(t)
	transporttest.Run(t, func(t *testing.T, r *transporttest.Rig) {
		for adapter, e := range map[string]*transporttest.End{"hci0": r.A, "hci1": r.B} {
			link, err := ble.Open(e.Host, ble.Config{Adapter: adapter})
			testenv.Check(t, err)
			e.Transport, err = secure.New(e.Host, link, []secure.Key{{1}})
			testenv.Check(t, err)
		}
		r.Part, r.Rejoin = func() { power(t, "hci0", false) }, func() { power(t, "hci0", true) }
	})
}
