// Package rig tests the link on the real kernel stack and bluetoothd, with
// virtual controllers. It runs inside the guest that scripts/test-ble boots.
package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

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

// plugInAdapters adds controllers that hold one connection each, and returns their names.
// The kernel does not always reuse those of an earlier test.
func plugInAdapters(t *testing.T, count int) (names []string) {
	Spawn(t, exec.Command("btvirt", "-L", fmt.Sprint("-l", count)))
	Until(t, "the adapters", func() bool {
		names, _ = fs.Glob(os.DirFS("/sys/class/bluetooth"), "hci*")
		names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ":") }) // connections
		return len(names) == count
	})
	return names
}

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
	plugInAdapters(t, 2)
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
	hci := plugInAdapters(t, 2)
	startDaemon(t)
	a, b := fleet.Start(1, over(hci[1], true)), fleet.Start(2, over(hci[0], true))
	exchange(a, b, "open")
	b.Mail(a)

	fleet.User = outsider
	fleet.Start(3, over(hci[0], true)).AwaitHealth("no_permission")
}

func TestThreeRobotsTakeTurns(t *testing.T) {
	fleet := inGuest(t)
	defer func(usual time.Duration) { Patience = usual }(Patience)
	Patience *= 3 // a pair may lose the race for its turn several times
	hci := plugInAdapters(t, 3)
	startDaemon(t)
	var robots []*Daemon
	var told [][]byte
	for i := range 3 {
		robots = append(robots, fleet.Start(byte(i+1), over(hci[i], false)))
		told = append(told, robots[i].Tell(fmt.Sprint("scan/", i), 1024))
	}
	for _, robot := range robots {
		for i, payload := range told {
			robot.Await(fmt.Sprint("scan/", i), payload)
		}
	}
	for _, robot := range robots {
		Until(t, "it to have met both others itself", func() bool {
			status, err := robot.Status(t.Context())
			testenv.Check(t, err)
			if problems := status.AllProblems(); len(problems) > 0 {
				t.Fatal(problems)
			}
			return len(status.Robots) == 2 && status.Robots[0].Met != nil && status.Robots[1].Met != nil
		})
	}
}

func TestBluetoothTakesOverFromUDP(t *testing.T) {
	fleet := inGuest(t)
	hci := plugInAdapters(t, 2)
	startDaemon(t)
	var cut atomic.Bool
	wifi := Relay(t, &cut)
	a, b := fleet.Start(1, wifi, over(hci[0], false)), fleet.Start(2, wifi, over(hci[1], false))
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
	hci := plugInAdapters(t, 2)
	startDaemon(t)
	transporttest.Run(t, func(t *testing.T, r *transporttest.Rig) {
		for adapter, e := range map[string]*transporttest.End{hci[0]: r.A, hci[1]: r.B} {
			link, err := ble.Open(e.Host, ble.Config{Adapter: adapter})
			testenv.Check(t, err)
			e.Transport, err = secure.New(e.Host, link, []secure.Key{{1}})
			testenv.Check(t, err)
		}
		r.Part, r.Rejoin = func() { power(t, hci[0], false) }, func() { power(t, hci[0], true) }
	})
}
