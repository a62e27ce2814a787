package main

import (
	"net"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/service"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
)

// The first release noted all that it had seen as trimmed, the lost fact included.
func TestAFactLostFromAReleasedLogIsRefilled(t *testing.T) {
	d := released(t)
	probe := must.Get(net.ListenPacket("udp", "127.0.0.1:0"))
	address := probe.LocalAddr().String()
	probe.Close()
	start := func(name string, wifi udp.Config) *client.Client {
		wifi.Discover = new(false)
		return d.start("damaged/"+name, service.Config{Name: name, KeyPath: d.path("fleet/fleet.key"), Links: []links.Config{{UDP: &wifi}}})
	}
	door := func(c *client.Client) string {
		return string(must.Get(c.Belief(t.Context(), client.Question{Topic: []byte("door")})).Payload)
	}
	r1 := start("r1", udp.Config{Listen: address})
	same(t, "r1's door, alone", door(r1), "open")
	base := start("base", udp.Config{Listen: "127.0.0.1:0", Peers: []string{address}})
	same(t, "the base's door", door(base), "closed")
	for deadline := time.Now().Add(20 * time.Second); door(r1) != "closed"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("r1 still believes %q:\n%s", door(r1), statusText(new(must.Get(r1.Status(t.Context())))))
		}
	}
}
