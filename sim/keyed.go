package sim

import (
	"math/rand/v2"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/wire"
)

// keyed is a whole robot's link: the service's encryption over a simulated radio.
// It counts what goes in, and its radio counts what comes out.
type keyed struct {
	*secure.Link
	host *host
}

func newKeyed(h *host, radio transport.Link) (transport.Link, error) {
	var inner transport.Link = counted{radio, &h.sent}
	if gate, ok := radio.(transport.Gate); ok {
		inner = countedGate{counted{radio, &h.sent}, gate}
	}
	w := h.world
	seed := [32]byte(RandomBytes(w.keys, 32))
	link, err := secure.NewWithRandom(h.linkHost(), inner, []secure.Key{w.fleetKey}, rand.NewChaCha8(seed))
	return keyed{link, h}, err
}

func (k keyed) Send(to transport.Addr, frame []byte) error {
	if err := k.Link.Send(to, frame); err != nil {
		return err
	}
	k.host.sent.EncryptionBytes -= uint64(len(frame)) // the radio has counted it sealed
	return nil
}

// counted is a radio under a keyed link.
type counted struct {
	transport.Link
	sent *Traffic
}

func (c counted) Ready(to transport.Addr) bool { return transport.Ready(c.Link, to) }

func (c counted) Send(to transport.Addr, message []byte) error {
	const kindData = 0xC0 // see docs/link-formats.md
	if err := c.Link.Send(to, message); err != nil {
		return err
	}
	if message[0]&kindData == kindData {
		c.sent.EncryptionBytes += uint64(len(message))
	} else {
		c.sent.HandshakeFrames++
		c.sent.HandshakeBytes += uint64(len(message))
	}
	return nil
}

type countedGate struct {
	counted
	transport.Gate
}

// pairLink makes a Link of a host's radio on the medium.
type pairLink struct{ *host }

// Profile gives the rate, as the serial and Bluetooth links do. Unlike them it is not
// Quiet, since the medium charges for no beacons.
func (l pairLink) Profile(transport.Addr) transport.Profile {
	return transport.Profile{Rate: l.world.medium.radio.Rate}
}

func (pairLink) Identify(transport.Addr) (id wire.NodeID, known bool) { return id, false }
func (pairLink) NextPoll() wire.Tick                                  { return wire.Never }
func (pairLink) Health() []transport.Problem                          { return nil }
func (pairLink) Close() error                                         { return nil }
