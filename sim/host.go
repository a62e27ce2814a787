package sim

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/store"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// spinLimit is more polls than a sound node asks for without time passing.
const spinLimit = 1_000_000

const never = time.Duration(1<<63 - 1)

// host runs one real node as a robot's service would, and is its Transport.
// A peer's Addr is its index.
type host struct {
	world *World
	index int
	node  *tines.Node // nil while the power is off
	disk  *disk
	link  transport.Link // on a shared channel, the Transport in its place

	incarnation uint16
	boots       uint32
	bootedAt    time.Duration
	wakeAt      time.Duration

	inbox  []transport.Event
	cursor tines.Cursor
	// earlier sums the counters of the boots before this one.
	earlier Traffic
}

func (h *host) tick() tines.Tick { return tines.Tick((h.world.Now() - h.bootedAt) / time.Millisecond) }

func (h *host) preload(o *wire.Observation, _ int) error {
	_, err := h.disk.Put(&store.Record{Obs: *o})
	return errors.Join(err, h.disk.Sync(0))
}

func (h *host) boot(downtime Downtime) (err error) {
	w := h.world
	if h.boots > 0 {
		elapsed := h.tick()
		if downtime == UnknownDowntime {
			elapsed = h.disk.syncedAt
		}
		if err := h.disk.reopen(elapsed); err != nil {
			return err
		}
	}
	h.boots++
	h.bootedAt, h.wakeAt = w.Now(), never
	config := tines.Config{
		ID: w.ID(h.index), FirstSeq: wire.FirstSeq(h.incarnation, h.boots), Store: h.disk, Transport: h,
		Classic: w.config.Protocol == Classic, DowntimeUnknown: downtime == UnknownDowntime,
	}
	if w.shared != nil {
		h.link = w.shared.linkFor(h)
		config.Transport = h.link
	}
	if w.config.Node != nil {
		w.config.Node(h.index, &config)
	}
	if h.node, err = tines.NewNode(config); err != nil {
		return err
	}
	h.cursor = h.node.LastCursor()
	return nil
}

func (h *host) cutPower() {
	h.earlier = h.traffic()
	h.node, h.inbox = nil, nil
}

func (h *host) traffic() Traffic {
	total := h.earlier
	if h.node != nil {
		total.add(trafficOf(h.node.Stats()))
	}
	return total
}

func (h *host) observe(topic, payload []byte) (wire.ID, error) {
	if h.node == nil {
		return wire.ID{}, ErrOff
	}
	id, err := h.node.Observe(h.tick(), topic, payload)
	if err == nil {
		h.world.made(h.index, id, &wire.Observation{Observer: h.node.ID(), Topic: topic, Payload: payload})
	}
	return id, err
}

func (h *host) belief(topic string) (time.Duration, bool) {
	if h.node == nil {
		return 0, false
	}
	believed, ok := h.node.BeliefExact(h.tick(), []byte(topic), tines.LatestWins)
	if !ok {
		return 0, false
	}
	f, ok := h.world.ledger.byID[believed.ID]
	return h.world.ledger.facts[f].born, ok
}

func (h *host) linkChanged(peer int, up bool) {
	if h.link != nil {
		return // its beacons will tell
	}
	kind := transport.Lost
	if up {
		kind = transport.Contact
	}
	h.inbox = append(h.inbox, transport.Event{Kind: kind, Addr: transport.Addr(peer)})
}

func (h *host) talk() {
	if h.node == nil {
		return
	}
	w, now := h.world, h.tick()
	for range spinLimit {
		// A full store is the scenario's doing, and the node carries on.
		if _, err := h.node.Poll(now); err != nil && !errors.Is(err, tines.ErrFull) {
			w.fail(h.index, err)
			return
		}
		h.readStream(now)
		if next := h.nextPoll(now); next > now && len(h.inbox) == 0 {
			h.sleepUntil(next)
			return
		}
	}
	w.fail(h.index, errors.New("the node asks to be polled without end"))
}

func (h *host) nextPoll(now tines.Tick) tines.Tick {
	if h.link != nil {
		return min(h.node.NextPoll(now), h.link.NextPoll())
	}
	return h.node.NextPoll(now)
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
		if h.wakeAt != at || h.node == nil {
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

// readStream is the robot's application: it notes arrivals and opens its mail.
func (h *host) readStream(now tines.Tick) {
	w := h.world
	for h.cursor < h.node.LastCursor() {
		arrived, ok := h.node.Next(now, h.cursor)
		if !ok {
			h.cursor = h.node.LastCursor()
			return
		}
		h.cursor = arrived.Cursor
		if arrived.Mail == tines.MailReady {
			w.opened = append(w.opened, Opened{arrived.ID, h.index, w.Now()})
			w.fail(h.index, h.node.Opened(arrived.ID))
		} else if f, ok := w.ledger.byID[arrived.ID]; ok {
			w.ledger.arrive(h.index, f)
		}
	}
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
