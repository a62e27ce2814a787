package sim

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/store"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// spinLimit is more polls than a sound node asks for without time passing.
const spinLimit = 1_000_000

const never = time.Duration(1<<63 - 1)

// program is what a host runs from one boot to the next power cut: a whole robot or a bare node.
type program interface {
	node() *tines.Node
	poll(now tines.Tick) error
	nextPoll(now tines.Tick) tines.Tick
	observe(now tines.Tick, topic, payload []byte) (tines.ID, error)
	send(now tines.Tick, to tines.NodeID, lifetime time.Duration, topic, payload []byte) (tines.ID, error)
}

// host is one robot's machine: its power, clock, disk and radio. It is the Transport
// on the medium, where a peer's Addr is its index.
type host struct {
	world   *World
	index   int
	program program            // nil while the power is off
	key     ed25519.PrivateKey // of a whole robot
	disk    *disk
	link    transport.Link // the Transport in its place, if keyed or on a shared channel
	// woken says that the link has asked for another poll.
	woken bool

	incarnation uint16
	boots       uint32
	bootedAt    time.Duration
	wakeAt      time.Duration

	inbox []transport.Event
	// counted is how far the stream has been entered in the ledger.
	counted tines.Cursor
	// sent has the keyed link's counters, and the node's of the boots before this one.
	sent Traffic
}

func (h *host) tick() tines.Tick { return tines.Tick((h.world.Now() - h.bootedAt) / time.Millisecond) }

func (h *host) preload(o *wire.Observation, _ int) error {
	_, err := h.disk.Put(&store.Record{Obs: *o})
	return errors.Join(err, h.disk.Sync(0))
}

func (h *host) boot(downtime Downtime) error {
	w := h.world
	var gap tines.Tick
	if h.boots > 0 {
		if downtime == KnownDowntime {
			gap = h.tick() - h.disk.syncedAt
		}
		if err := h.disk.reopen(h.disk.syncedAt + gap); err != nil {
			return err
		}
	}
	h.boots++
	h.bootedAt, h.wakeAt = w.Now(), never
	link, err := h.openLink()
	if err != nil {
		return err
	}
	if w.config.Whole {
		h.program, err = startWhole(h, link, &runLog{
			disk: h.disk, incarnation: h.incarnation, boots: h.boots, start: w.rng.Uint32N(1 << 31), keyBefore: h.disk.lastKey,
			downtime: time.Duration(gap) * time.Millisecond, downtimeKnown: downtime == KnownDowntime,
		})
	} else {
		h.program, err = startBare(h, link, downtime)
	}
	if err == nil {
		h.counted = h.program.node().LastCursor()
	}
	return err
}

func (h *host) openLink() (link tines.Transport, err error) {
	switch w := h.world; {
	case w.shared != nil && w.config.Whole:
		h.link, err = newKeyed(h, w.shared.linkFor(h))
	case w.shared != nil:
		h.link = w.shared.linkFor(h)
	case w.config.Whole:
		h.link, err = newKeyed(h, pairLink{h})
	default:
		return h, nil
	}
	return h.link, err
}

// linkHost is what a link needs of the host. A simulated one wakes it only within a Poll.
func (h *host) linkHost() transport.Host {
	return transport.Host{ID: h.world.ID(h.index), Now: h.tick, Wake: func() { h.woken = true }}
}

func (h *host) cutPower() {
	h.sent = h.traffic()
	h.program, h.inbox = nil, nil
}

func (h *host) traffic() Traffic {
	total := h.sent
	if h.program != nil {
		total.add(trafficOf(h.program.node().Stats()))
	}
	return total
}

func (h *host) observe(topic, payload []byte) (wire.ID, error) {
	if h.program == nil {
		return wire.ID{}, ErrOff
	}
	id, err := h.program.observe(h.tick(), topic, payload)
	if err == nil {
		h.world.made(h.index, id, &wire.Observation{Observer: h.program.node().ID(), Topic: topic, Payload: payload})
	}
	return id, err
}

func (h *host) belief(topic string) (time.Duration, bool) {
	if h.program == nil {
		return 0, false
	}
	believed, ok := h.program.node().BeliefExact(h.tick(), []byte(topic), tines.LatestWins)
	if !ok {
		return 0, false
	}
	f, ok := h.world.ledger.byID[believed.ID]
	return h.world.ledger.facts[f].born, ok
}

func (h *host) linkChanged(peer int, up bool) {
	if h.world.shared != nil {
		return // its beacons will tell
	}
	kind := transport.Lost
	if up {
		kind = transport.Contact
	}
	h.inbox = append(h.inbox, transport.Event{Kind: kind, Addr: transport.Addr(peer)})
}

func (h *host) talk() {
	if h.program == nil {
		return
	}
	w, now := h.world, h.tick()
	for range spinLimit {
		h.woken = false
		if err := h.program.poll(now); err != nil {
			w.fail(h.index, err)
			return
		}
		h.countArrivals(now)
		if next := h.nextPoll(now); next > now && len(h.inbox) == 0 && !h.woken {
			h.sleepUntil(next)
			return
		}
	}
	w.fail(h.index, errors.New("the node asks to be polled without end"))
}

func (h *host) nextPoll(now tines.Tick) tines.Tick {
	if h.link != nil {
		return min(h.program.nextPoll(now), h.link.NextPoll())
	}
	return h.program.nextPoll(now)
}

func (h *host) sleepUntil(next tines.Tick) {
	if next > tines.Tick((never-h.bootedAt)/time.Millisecond) {
		return
	}
	at := h.bootedAt + time.Duration(next)*time.Millisecond
	if at >= h.wakeAt {
		return
	}
	h.wakeAt = at
	h.world.clock.at(at, func() {
		if h.wakeAt != at || h.program == nil {
			return
		}
		h.wakeAt = never
		if next := h.nextPoll(h.tick()); next > h.tick() {
			h.sleepUntil(next)
		} else {
			h.talk()
		}
	})
}

// countArrivals passes over what the ledger does not list, such as robots' own facts.
func (h *host) countArrivals(now tines.Tick) {
	ledger, node := &h.world.ledger, h.program.node()
	for arrived := range unread(node, node.Next, now, &h.counted) {
		if f, ok := ledger.byID[arrived.ID]; ok {
			ledger.arrive(h.index, f)
		}
	}
}

// unread yields what next finds after a cursor, and moves the cursor on.
func unread(node *tines.Node, next func(tines.Tick, tines.Cursor) (tines.Fact, bool), now tines.Tick, cursor *tines.Cursor) iter.Seq[tines.Fact] {
	return func(yield func(tines.Fact) bool) {
		for *cursor < node.LastCursor() {
			f, ok := next(now, *cursor)
			if !ok {
				*cursor = node.LastCursor()
				return
			}
			*cursor = f.Cursor
			if !yield(f) {
				return
			}
		}
	}
}

// open notes that the robot's application was handed a message.
func (h *host) open(id tines.ID) {
	h.world.opened = append(h.world.opened, Opened{id, h.index, h.world.Now()})
}

// Poll implements transport.Transport.
func (h *host) Poll() (transport.Event, bool) {
	if len(h.inbox) == 0 {
		return transport.Event{}, false
	}
	e := h.inbox[0]
	h.inbox = append(h.inbox[:0], h.inbox[1:]...)
	return e, true
}

// Ready implements transport.Pacer.
func (h *host) Ready(to transport.Addr) bool {
	return !errors.Is(h.world.medium.claim(route{h.index, int(to)}), transport.ErrBusy)
}

// Send implements transport.Transport.
func (h *host) Send(to transport.Addr, frame []byte) error {
	w, r := h.world, route{h.index, int(to)}
	if len(frame) > h.MTU(to) {
		w.fail(h.index, fmt.Errorf("the node sent %d bytes, above the MTU", len(frame)))
		return transport.ErrTooLarge
	}
	if err := w.medium.claim(r); err != nil {
		return err
	}
	frame = bytes.Clone(frame)
	dropped := w.config.Tap != nil && !w.config.Tap(Frame{w.Now(), r.from, r.to, frame})
	w.medium.transmit(r, len(frame), func() {
		if !dropped {
			w.host(r.to).hear(r.from, frame)
		}
	})
	return nil
}

func (h *host) hear(from int, frame []byte) {
	h.inbox = append(h.inbox, transport.Event{Kind: transport.Frame, Addr: transport.Addr(from), Frame: frame})
}

// MTU implements transport.Transport.
func (h *host) MTU(transport.Addr) int { return h.world.medium.radio.MTU }
