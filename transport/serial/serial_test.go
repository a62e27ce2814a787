package serial

import (
	"crypto/rand"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/sim/channel"
	"github.com/tines/tines/transport/internal/ptyradio"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/transport/transporttest"
	"github.com/tines/tines/wire"
)

const airRate = 20_000

func newAir(t *testing.T) *ptyradio.Air {
	return ptyradio.New(t, channel.Config{Rate: airRate, Overhead: 16})
}

func start(t *testing.T, e *transporttest.End, device string, keys ...secure.Key) {
	t.Helper()
	link, err := Open(e.Host, Config{Device: device, AirRate: airRate, LatencyMS: 5})
	e.Transport = link
	if err == nil && len(keys) > 0 {
		e.Transport, err = secure.New(e.Host, link, keys)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestContractOnTerminals(t *testing.T) {
	for name, keys := range map[string][]secure.Key{"open": nil, "keyed": {secure.NewKey()}} {
		t.Run(name, func(t *testing.T) {
			transporttest.Run(t, func(t *testing.T, r *transporttest.Rig) {
				air := newAir(t)
				start(t, r.A, air.Attach().Plug().Path, keys...)
				start(t, r.B, air.Attach().Plug().Path, keys...)
				t.Cleanup(r.A.Stop)
				t.Cleanup(r.B.Stop)
			})
		})
	}
}

func TestRecoversFromNoiseAndUnplugging(t *testing.T) {
	d, air := transporttest.NewDriver(t), newAir(t)
	a, b, modem := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2}), air.Attach()
	health := func(want ...string) {
		t.Helper()
		d.Until("health to be "+strings.Join(want, ""), func() bool { return slices.Equal(a.Problems(), want) })
	}
	start(t, a, modem.Path)
	health("no_device")
	modem.Plug()
	health()

	noise := make([]byte, noiseLimit+1)
	rand.Read(noise)
	modem.Noise(append(noise, 0xC0, 0x00, 0xDB)) // ends inside a frame and an escape
	health("line_noise")
	start(t, b, air.Attach().Plug().Path)
	d.Cross(b, a, b.Frame(1, 200))
	health()

	modem.Unplug()
	health("no_device")
	modem.Plug()
	d.Cross(b, a, b.Frame(2, 200))
	d.Cross(a, b, a.Frame(3, 200))
	health()
}

func TestAModemThatReturnsSendsABeaconAtOnce(t *testing.T) {
	d, modem := transporttest.NewDriver(t), newAir(t).Attach()
	a := d.Add(wire.NodeID{1})
	// At this duty cycle, beacons are most of a minute apart.
	link, err := Open(a.Host, Config{Device: modem.Path, AirRate: 2000, LatencyMS: 5, DutyCyclePercent: 0.15})
	testenv.Check(t, err)
	a.Transport = link
	d.Until("the first beacon to be missed", func() bool { return len(link.modem.out) > 0 })
	modem.Plug()
	d.Until("the next", func() bool { return modem.Stats().Air > 0 })
}

func TestModemsOnSockets(t *testing.T) {
	d, air := transporttest.NewDriver(t), newAir(t)
	a, b := d.Add(wire.NodeID{1}), d.Add(wire.NodeID{2})
	for e, at := range map[*transporttest.End][2]string{a: {"tcp", "127.0.0.1:0"}, b: {"unix", filepath.Join(t.TempDir(), "s")}} {
		listener, err := net.Listen(at[0], at[1])
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		start(t, e, at[0]+"://"+listener.Addr().String())
		for _, hangUp := range []bool{true, false} {
			line, err := listener.Accept()
			if err != nil {
				t.Fatal(err)
			}
			if hangUp {
				line.Close()
			} else {
				air.Attach().Serve(line)
			}
		}
	}
	d.Cross(a, b, a.Frame(1, 200))
	d.Cross(b, a, b.Frame(2, 200))
}

func TestBadConfigNamesTheKey(t *testing.T) {
	for want, config := range map[string]Config{
		`device: ""`:                {AirRate: 1},
		`device: "udp://a:1"`:       {Device: "udp://a:1", AirRate: 1},
		`device: "tcp://a"`:         {Device: "tcp://a", AirRate: 1},
		"air_rate: missing":         {Device: "/dev/x"},
		"air_rate: -5":              {Device: "/dev/x", AirRate: -5},
		"baud: 9":                   {Device: "/dev/x", AirRate: 1, Baud: 9},
		"max_packet: 51":            {Device: "/dev/x", AirRate: 1, MaxPacket: 51},
		"duty_cycle_percent: 101":   {Device: "/dev/x", AirRate: 1, DutyCyclePercent: 101},
		"duty_cycle_percent: 0.1 l": {Device: "/dev/x", AirRate: 125, DutyCyclePercent: 0.1},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
