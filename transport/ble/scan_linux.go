package ble

import (
	"maps"
	"path"
	"slices"

	"github.com/godbus/dbus/v5"

	"github.com/tines/tines/wire"
)

// scanner turns bluetoothd's signals into sightings. A signal holds only what
// changed, so it mirrors the adapter's devices.
type scanner struct {
	adapter dbus.ObjectPath
	to      observer
	devices map[dbus.ObjectPath]properties
}

// onSignal says whether a signal shows that the scan is running.
func (s *scanner) onSignal(signal *dbus.Signal) bool {
	var (
		object  dbus.ObjectPath
		api     string
		added   map[string]properties
		changed properties
		gone    []string
	)
	switch signal.Name {
	case objectsAPI + ".InterfacesAdded":
		return dbus.Store(signal.Body, &object, &added) == nil && s.update(object, added[deviceAPI])
	case propertiesAPI + ".PropertiesChanged":
		return dbus.Store(signal.Body, &api, &changed, &gone) == nil && api == deviceAPI && s.update(signal.Path, changed)
	case objectsAPI + ".InterfacesRemoved":
		if dbus.Store(signal.Body, &object, &gone) == nil && slices.Contains(gone, deviceAPI) {
			delete(s.devices, object)
		}
	}
	return false
}

// update says whether a change means that the device was just heard.
func (s *scanner) update(object dbus.ObjectPath, changed properties) bool {
	if changed == nil || path.Dir(string(object)) != string(s.adapter) {
		return false
	}
	device, known := s.devices[object]
	if !known {
		device = properties{}
		s.devices[object] = device
	}
	maps.Copy(device, changed)
	// One that bluetoothd only remembers has service data but no signal strength.
	_, hasStrength := changed["RSSI"]
	_, hasData := changed["ServiceData"]
	heard := hasStrength || hasData && known
	id := get[[]byte](get[properties](device, "ServiceData"), serviceUUID)
	if heard && len(id) == len(wire.NodeID{}) {
		s.to.sighted(addressOf(device), wire.NodeID(id))
	}
	return heard
}
