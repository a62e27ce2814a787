package links_test

import (
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/sim/channel"
	"github.com/tines/tines/transport/internal/daemontest"
	"github.com/tines/tines/transport/internal/ptyradio"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/serial"
)

// The default rate is far above LoRa's, to keep the tests short. The station's
// own tests run slow radios on a virtual clock.
var (
	airRate = flag.Int("air-rate", 10_000, "the channel's bytes a second")
	crowd   = flag.Int("robots", 3, "how many daemons share the channel")
)

func radio(modem *ptyradio.Modem) links.Config {
	return links.Config{Serial: &serial.Config{Device: modem.Path, Baud: 921_600, AirRate: *airRate, LatencyMS: 5}}
}

func TestRealDaemons(t *testing.T) {
	daemontest.Patience += time.Duration(*crowd**crowd*10_000 / *airRate) * time.Second
	binary := daemontest.Build(t)
	for name, test := range map[string]func(daemontest.Fleet, *ptyradio.Air){
		"robots share a channel":  robotsShareAChannel,
		"a radio backs up a wire": radioBacksUpUDP,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(daemontest.Fleet{T: t, Binary: binary}, ptyradio.New(t, channel.Config{Rate: *airRate, Overhead: 16, Loss: 0.05}))
		})
	}
}

// tellMany observes facts on topics under a prefix, and returns a check that
// another daemon has them all.
func tellMany(d *daemontest.Daemon, prefix string, facts int) func(*daemontest.Daemon) bool {
	told := map[string][]byte{}
	for i := range facts {
		topic := fmt.Sprint(prefix, i)
		told[topic] = d.Tell(topic, 16)
	}
	return func(other *daemontest.Daemon) bool {
		for topic, payload := range told {
			if !other.Believes(topic, payload) {
				return false
			}
		}
		return true
	}
}

func robotsShareAChannel(fleet daemontest.Fleet, air *ptyradio.Air) {
	var robots []*daemontest.Daemon
	var checks []func(*daemontest.Daemon) bool
	var modems []*ptyradio.Modem
	for i := range *crowd {
		modems = append(modems, air.Attach().Plug())
		robots = append(robots, fleet.Start(byte(i+1), radio(modems[i])))
		checks = append(checks, tellMany(robots[i], fmt.Sprintf("r%03d/door/", i), 20))
	}
	daemontest.Until(fleet.T, "every fact to reach everyone", func() bool {
		return !slices.ContainsFunc(robots, func(robot *daemontest.Daemon) bool {
			return slices.ContainsFunc(checks, func(hasAll func(*daemontest.Daemon) bool) bool { return !hasAll(robot) })
		})
	})
	robots[0].Mail(robots[*crowd-1])

	modems[1].Unplug()
	robots[1].AwaitHealth("no_device")
	scan := robots[0].Tell("scan", 1024)
	modems[1].Plug()
	robots[1].Await("scan", scan)
}

func radioBacksUpUDP(fleet daemontest.Fleet, air *ptyradio.Air) {
	t, modem := fleet.T, air.Attach().Plug()
	var cut atomic.Bool
	wifi, lora := daemontest.Relay(t, &cut), radio(modem)
	lora.Topics, lora.MaxPayload, lora.LatestOnly = []string{"alarm/"}, 500, true
	a, b := fleet.Start(1, wifi, lora), fleet.Start(2, wifi, radio(air.Attach().Plug()))
	for link := range 2 {
		a.AwaitPeers(link, 1)
		b.AwaitPeers(link, 1)
	}

	before := modem.Stats().Air
	for i := range 20 {
		b.Await("alarm/map", a.Tell("alarm/map", 1000+i))
	}
	if onAir := modem.Stats().Air - before; onAir > 5000 {
		t.Errorf("the radio carried %d bytes while UDP was up", onAir)
	}

	cut.Store(true) // what follows is first sent into the dead link
	draft := func(topic string, size int) client.Draft {
		return client.Draft{Topic: []byte("alarm/" + topic), Payload: make([]byte, size)}
	}
	_, err := a.Write(t.Context(), draft("x/large", 501), draft("x/level", 1), draft("x/level", 2))
	testenv.Check(t, err)
	limited := func() (n int) {
		testenv.Check(t, b.List(t.Context(), client.Query{Topic: []byte("alarm/x/")}, func(batch client.Batch) error {
			n += len(batch.Facts)
			return nil
		}))
		return n
	}
	hasPose, hasAlarms := tellMany(a, "pose/", 1), tellMany(a, "alarm/", 20)
	daemontest.Until(t, "the alarms, by radio", func() bool { return hasAlarms(b) && b.Believes("alarm/x/level", []byte{0, 0}) })
	if hasPose(b) || limited() != 1 {
		t.Error("the radio carried another topic, a large payload or history")
	}
	cut.Store(false)
	daemontest.Until(t, "the rest, by UDP", func() bool { return hasPose(b) && limited() == 3 })
	if status, err := a.Status(t.Context()); err != nil || len(status.Robots) != 1 {
		t.Errorf("want one robot, got %+v, %v", status.Robots, err)
	}
}
