package rig

import (
	"sync/atomic"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"

	"github.com/tines/tines/internal/testenv"
	. "github.com/tines/tines/transport/internal/daemontest"
)

// The real bluetoothd cannot be made to stop scanning on demand, so a stand-in
// takes its place on the bus.
func TestAStoppedScanIsRestarted(t *testing.T) {
	const path, adapterAPI, advertiserAPI = "/org/bluez/hci0", "org.bluez.Adapter1", "org.bluez.LEAdvertisingManager1"
	type properties = map[string]dbus.Variant
	fleet, bus := inGuest(t), systemBus(t)
	state, err := prop.Export(bus, path, prop.Map{adapterAPI: {"Powered": {Value: true}, "Discovering": {Value: false}}})
	testenv.Check(t, err)
	var scans atomic.Int32
	testenv.Check(t, bus.ExportMethodTable(map[string]any{
		"SetDiscoveryFilter": func(properties) *dbus.Error { return nil },
		"StopDiscovery":      func() *dbus.Error { return nil },
		"StartDiscovery":     func() *dbus.Error { state.SetMust(adapterAPI, "Discovering", true); scans.Add(1); return nil },
	}, path, adapterAPI))
	testenv.Check(t, bus.ExportMethodTable(map[string]any{
		"RegisterAdvertisement": func(dbus.ObjectPath, properties) *dbus.Error { return nil },
	}, path, advertiserAPI))
	testenv.Check(t, bus.ExportMethodTable(map[string]any{
		"GetManagedObjects": func() (map[dbus.ObjectPath]map[string]properties, *dbus.Error) {
			adapter, err := state.GetAll(adapterAPI)
			return map[dbus.ObjectPath]map[string]properties{path: {adapterAPI: adapter, advertiserAPI: {}}}, err
		},
	}, "/", "org.freedesktop.DBus.ObjectManager"))
	_, err = bus.RequestName("org.bluez", 0)
	testenv.Check(t, err)

	d := fleet.Start(1, over("", false))
	Until(t, "a scan", func() bool { return scans.Load() == 1 })
	state.SetMust(adapterAPI, "Discovering", false)
	d.AwaitHealth("scan_stopped")
	Until(t, "a scan that says it stopped to restart", func() bool { return scans.Load() == 2 })
	d.AwaitHealth()
	Until(t, "a scan that only hears nothing to restart", func() bool { return scans.Load() == 3 })
}
