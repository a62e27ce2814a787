package main

import (
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

// linked is a service that runs as a process, with an open link on loopback.
type linked struct {
	*client.Client
	t    *testing.T
	addr string
	stop func()
}

func serveLinked(t *testing.T, settings string, peers ...string) linked {
	probe := must.Get(net.ListenPacket("udp", "127.0.0.1:0"))
	probe.Close()
	h, addr := newHost(t, ""), probe.LocalAddr().String()
	link := fmt.Sprintf(`{"kind": "udp", "open": true, "listen": %q, "peers": %q}`, addr, peers)
	must.Do(os.WriteFile(h.path("config.json"), []byte(`{"sync_interval_ms": 20, "links": [`+link+`], `+settings+`}`), 0o600))
	process, c := h.serve(), client.New(h.path("tines/sock"))
	t.Cleanup(func() { c.Close() })
	return linked{c, t, addr, func() {
		must.Do(process.Process.Signal(syscall.SIGTERM))
		must.Do(process.Wait())
	}}
}

func (l linked) write(topic string, count int) {
	for i := range count {
		must.Get(l.WriteNoSync(l.t.Context(), client.Draft{Topic: []byte(topic), Payload: fmt.Append(nil, i)}))
	}
}

// await returns the topics of the facts under a topic, as they arrived, once there are just so many.
func (l linked) await(under string, count int) (topics []string) {
	l.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); len(topics) != count; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.t.Fatalf("%d facts under %s, want %d", len(topics), under, count)
		}
		topics = nil
		must.Do(l.List(l.t.Context(), client.Query{Topic: []byte(under)}, func(batch client.Batch) error {
			for _, f := range batch.Facts {
				topics = append(topics, string(f.Topic))
			}
			return nil
		}))
	}
	return topics
}

func TestACarrierWithNoSettingsFollowsTheRulesOfROSTopics(t *testing.T) {
	source := serveLinked(t, `"retention": [{"prefix": "ros2/latest/", "keep": 3}]`)
	source.write("ros2/latest/0/odom", 5)
	source.write("ros2/every/9/alarm", 500)
	source.write("ros2/every/0/report", 500)
	source.await("ros2/latest", 3) // its own rule beats the default

	carrier := serveLinked(t, "", source.addr)
	carrier.await("ros2/every", 1000)
	carrier.await("ros2/latest", 1)
	source.stop()

	arrivals := serveLinked(t, "", carrier.addr).await("ros2/every", 1000)
	// The rest of the first frame may be anything of the same robot.
	if slices.Contains(arrivals[750:], "ros2/every/9/alarm") {
		t.Error("an alarm came after half of the reports")
	}
}
