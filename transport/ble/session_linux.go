package ble

import (
	"context"
	"maps"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"

	"github.com/tines/tines/wire"
)

const (
	serviceUUID = "0000fe7e-0000-1000-8000-00805f9b34fb"

	adapterAPI    = "org.bluez.Adapter1"
	deviceAPI     = "org.bluez.Device1"
	advertiserAPI = "org.bluez.LEAdvertisingManager1"
	advertAPI     = "org.bluez.LEAdvertisement1"
	objectsAPI    = "org.freedesktop.DBus.ObjectManager"
	propertiesAPI = "org.freedesktop.DBus.Properties"
	advertPath    = dbus.ObjectPath("/tines/advertisement")

	checkEvery  = 2 * time.Second
	callTimeout = 10 * time.Second
	// rescanAfter so long with no sighting, since a scan can stop with no sign.
	rescanAfter = 20 * time.Second
)

type properties = map[string]dbus.Variant

// get returns the zero value for a property that is missing.
func get[T any](from properties, name string) T {
	value, _ := from[name].Value().(T)
	return value
}

// session is one connection to one run of bluetoothd, which withdraws our
// advertisement and scan when it closes.
type session struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	workers sync.WaitGroup

	bus     *dbus.Conn
	daemon  string // its unique name, so that calls fail after a restart
	adapter dbus.ObjectPath
	local   address

	scanSince time.Time
	sighted   atomic.Bool // anything, since scanSince
}

func connect(ctx context.Context) (*session, error) {
	s := &session{}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	var err error
	if s.bus, err = dbus.ConnectSystemBus(dbus.WithContext(s.ctx)); err != nil {
		s.fail(nil)
		return nil, errNoBus.because(err)
	}
	return s, nil
}

func (s *session) close() {
	s.fail(nil)
	s.bus.Close()
	s.workers.Wait()
}

func (s *session) call(object dbus.ObjectPath, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
	defer cancel()
	return s.bus.Object(s.daemon, object).CallWithContext(ctx, method, 0, args...)
}

func (s *session) start(id wire.NodeID, adapter string, advertise bool, to observer) error {
	if err := s.bus.BusObject().Call("org.freedesktop.DBus.GetNameOwner", 0, "org.bluez").Store(&s.daemon); err != nil {
		return errNoDaemon.because(err)
	}
	signals := make(chan *dbus.Signal, 256)
	s.bus.Signal(signals)
	if err := s.bus.AddMatchSignal(dbus.WithMatchSender(s.daemon)); err != nil {
		return errNoBus.because(err)
	}
	var objects map[dbus.ObjectPath]map[string]properties
	if err := s.call("/", objectsAPI+".GetManagedObjects").Store(&objects); err != nil {
		return errNoDaemon.because(err)
	}
	if err := s.chooseAdapter(objects, adapter); err != nil {
		return err
	}
	scan := scanner{adapter: s.adapter, to: to, devices: map[dbus.ObjectPath]properties{}}
	for object, apis := range objects {
		scan.update(object, apis[deviceAPI])
	}
	s.workers.Go(func() {
		for signal := range signals { // until the bus closes
			if scan.onSignal(signal) {
				s.sighted.Store(true)
			}
		}
	})
	if err := s.listen(to); err != nil {
		return errNotListening.because(err)
	}
	if err := s.exportAdvert(id); err != nil {
		return errNotAdvertise.because(err)
	}
	if err := s.advertise(advertise); err != nil {
		return err
	}
	return s.startScan()
}

// chooseAdapter takes the first that is on, of those that the config allows.
func (s *session) chooseAdapter(objects map[dbus.ObjectPath]map[string]properties, name string) error {
	err := errNoAdapter
	for _, object := range slices.Sorted(maps.Keys(objects)) {
		adapter, ok := objects[object][adapterAPI]
		if !ok || name != "" && path.Base(string(object)) != name {
			continue
		}
		if !get[bool](adapter, "Powered") {
			err = errAdapterOff
		} else if _, le := objects[object][advertiserAPI]; le {
			s.adapter, s.local = object, addressOf(adapter)
			return nil
		}
	}
	return err
}

func addressOf(object properties) (a address) {
	mac, _ := net.ParseMAC(get[string](object, "Address"))
	copy(a.mac[:], mac)
	a.random = get[string](object, "AddressType") == "random"
	return a
}

func (s *session) listen(to observer) error {
	listener, err := listenL2CAP(s.local)
	if err != nil {
		return err
	}
	s.workers.Go(func() {
		<-s.ctx.Done()
		listener.Close()
	})
	s.workers.Go(func() {
		for {
			from, accepted, err := listener.accept()
			if err != nil {
				s.fail(errNotListening.because(err))
				return
			}
			to.accepted(from, accepted)
		}
	})
	return nil
}

func (s *session) exportAdvert(id wire.NodeID) error {
	release := func() *dbus.Error { s.fail(errNotAdvertise); return nil }
	if err := s.bus.ExportMethodTable(map[string]any{"Release": release}, advertPath, advertAPI); err != nil {
		return err
	}
	_, err := prop.Export(s.bus, advertPath, prop.Map{advertAPI: {
		"Type":         {Value: "peripheral"},
		"Discoverable": {Value: true},
		"ServiceUUIDs": {Value: []string{serviceUUID}}, // for scanners that filter on it
		"ServiceData":  {Value: properties{serviceUUID: dbus.MakeVariant(id[:])}},
	}})
	return err
}

// advertise starts the advertisement afresh, or stops it.
func (s *session) advertise(on bool) error {
	s.call(s.adapter, advertiserAPI+".UnregisterAdvertisement", advertPath) // which fails if there was none
	if !on {
		return nil
	}
	return errNotAdvertise.because(s.call(s.adapter, advertiserAPI+".RegisterAdvertisement", advertPath, properties{}).Err)
}

// disconnect takes bluetoothd 2 s. It fails for a device that has gone, which does as well.
func (s *session) disconnect(from address) {
	name := strings.ToUpper(strings.ReplaceAll(net.HardwareAddr(from.mac[:]).String(), ":", "_"))
	s.call(s.adapter+dbus.ObjectPath("/dev_"+name), deviceAPI+".Disconnect")
}

// startScan sets no UUID filter, which would miss a node that sends only service data.
func (s *session) startScan() error {
	s.scanSince = time.Now()
	filter := properties{"Transport": dbus.MakeVariant("le"), "DuplicateData": dbus.MakeVariant(true)}
	if err := s.call(s.adapter, adapterAPI+".SetDiscoveryFilter", filter).Err; err != nil {
		return errNotScanning.because(err)
	}
	return errNotScanning.because(s.call(s.adapter, adapterAPI+".StartDiscovery").Err)
}

// stopScan fails if the scan had stopped, which does as well.
func (s *session) stopScan() { s.call(s.adapter, adapterAPI+".StopDiscovery") }

// check finds the faults that announce themselves to nobody.
func (s *session) check() error {
	var adapter properties
	if err := s.call(s.adapter, propertiesAPI+".GetAll", adapterAPI).Store(&adapter); err != nil {
		return errNoAdapter.because(err)
	}
	switch {
	case !get[bool](adapter, "Powered"):
		return errAdapterOff
	case !get[bool](adapter, "Discovering") && time.Since(s.scanSince) > checkEvery/2:
		return errNotScanning
	case s.sighted.Swap(false):
		s.scanSince = time.Now()
	case time.Since(s.scanSince) > rescanAfter:
		s.stopScan()
		return s.startScan()
	}
	return nil
}
