package main

import (
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/wire"
)

var (
	alarm, pose, large = []byte("alarm"), []byte("pose/x"), []byte("map")
	order, signed      = []byte("order"), []byte("signed")

	// What is handed to the core by reference is static, as it would be in firmware.
	topic   [2]byte
	peers   [robots]tines.Peer
	counted counter
	coded   [24]tines.ID
	relayed = wire.Frame{Tag: wire.TagObs, From: tines.NodeID{3}}
	frame   [mtu]byte
)

func (f *fleet) observe(i int, topic []byte, size int) tines.ID {
	r := &f.robots[i]
	f.scramble()
	id, err := r.Observe(r.now, topic, f.payload[:size])
	check(err)
	return id
}

func (f *fleet) send(i, to int, topic []byte, size int) tines.ID {
	r := &f.robots[i]
	id, err := r.ObserveTo(r.now, f.robots[to].ID(), time.Hour, topic, f.payload[:size])
	check(err)
	return id
}

func (f *fleet) get(i int, id tines.ID) tines.Fact {
	r := &f.robots[i]
	fact, ok := r.Get(r.now, id)
	expect(ok, "an observation to be held")
	return fact
}

// drain takes a robot's events, and counts those of one kind.
func (r *robot) drain(kind tines.EventKind) (n int) {
	for event, ok := r.NextEvent(); ok; event, ok = r.NextEvent() {
		if event.Kind == kind {
			n++
		}
	}
	return n
}

func broadcasts(f *fleet) {
	a, b := &f.robots[0], &f.robots[1]
	first := a.NextSeq()
	for i := range 12 {
		f.observe(i%2, pose, i)
	}
	big := f.observe(0, large, tines.MaxPayload)
	_, err := b.Write(b.now, tines.Draft{Topic: alarm, ObservedAt: 1 << 40})
	check(err)
	f.link(0, 1, true)
	f.run(30 * time.Second)
	expect(a.Len() == 14 && b.Len() == 14 && a.NextSeq() == first+7, "equal stores")
	expect(slices.Equal(f.get(1, big).Payload, f.payload[:]), "the large payload whole")
	expect(a.AppendPeers(peers[:0])[0].InSync && a.drain(tines.Delivered) > 0, "a settled peer")
	f.link(0, 1, false)

	var cursor tines.Cursor
	for fact, ok := b.Next(b.now, 0); ok; fact, ok = b.Next(b.now, cursor) {
		cursor = fact.Cursor
	}
	expect(cursor == b.LastCursor(), "the stream to reach its end")
}

func beliefs(f *fleet) {
	a := &f.robots[0]
	fact, ok := a.Belief(a.now, nil, longest{})
	expect(ok && len(fact.Payload) == tines.MaxPayload, "the longest payload")
	fact, ok = a.BeliefExact(a.now, pose, tines.SelfFirst)
	expect(ok && fact.Observer == a.ID(), "the robot's own pose")
	_, ok = a.Belief(a.now, pose[:4], tines.LatestWins)
	a.Fold(a.now, pose[:4], &counted)
	a.FoldExact(a.now, alarm, &counted)
	a.FoldLatest(a.now, pose, &counted)
	expect(ok && counted == 12+1+2, "every fact folded")
}

func mail(f *fleet) {
	id := f.send(0, 2, order, tines.MaxPayload)
	f.meet(0, 1)
	expect(f.get(1, id).Mail == tines.MailCarried, "mail with its carrier")
	f.meet(1, 2)
	c := &f.robots[2]
	fact, ok := c.NextMail(c.now, 0)
	expect(ok && fact.ID == id && fact.Mail == tines.MailReady, "mail in the inbox")
	f.meet(1, 0)
	expect(f.get(0, id).Mail.String() == "delivered", "a receipt")

	id = f.send(1, 0, order, 8)
	f.meet(1, 0)
	check(f.robots[0].Opened(id))
	expect(fact.Opened && f.get(0, id).Opened, "mail opened, at once or by the application")
}

func cancellation(f *fleet) {
	a, id := &f.robots[0], f.send(0, 2, order, 8)
	f.meet(0, 1)
	check(a.Cancel(a.now, id))
	f.meet(0, 2)
	f.meet(1, 2)
	expect(f.get(0, id).Mail == tines.MailCancelled && !f.robots[2].Has(id), "a cancellation in time")
}

func trust(f *fleet) {
	id := f.send(0, 1, signed, 8)
	f.robots[2].hooks.forger = true
	forged := f.observe(2, signed, 8)
	f.meet(0, 1)
	f.meet(0, 2)
	check(f.robots[0].ReviewNotices(f.robots[0].now))
	expect(f.get(0, id).Mail == tines.MailDelivered && f.robots[0].hooks.notices > 0, "a signed receipt")
	expect(!f.robots[0].Has(forged), "a forgery refused")
}

func trimming(f *fleet) {
	b := &f.robots[1]
	retained, err := b.Retain(b.now)
	check(err)
	trimmed, err := b.Trim(b.now, tines.TrimPolicy{KeepPerObserver: 2, KeepPerTopic: 3, MaxAge: time.Hour, MaxCount: 40})
	check(err)
	check(b.Checkpoint(b.now))
	held := b.Len()
	f.meet(0, 1)
	expect(retained == 6 && trimmed >= 3 && b.hooks.trimmed >= 9 && b.Len() <= held, "trimmed facts to stay away")
}

func downtime(f *fleet) {
	id := f.observe(0, alarm, 1)
	f.meet(0, 1)
	f.reboot(0)
	expect(f.get(0, id).Uncertain, "doubt after a power cut")
	f.meet(0, 1)
	expect(!f.get(0, id).Uncertain, "the gap learnt from a peer")
	f.reboot(0)
	f.robots[0].SetDowntime(f.robots[0].now, time.Minute)
	expect(!f.get(0, id).Uncertain, "the gap given by the host")
}

func classic(f *fleet) {
	const old = robots - 1
	theirs, ours := f.observe(old, large, tines.MaxPayload), f.observe(0, large, tines.MaxPayload)
	in, out := f.send(old, 0, order, 300), f.send(0, old, order, 8)
	f.link(0, old, true)
	f.run(time.Minute)
	expect(f.robots[0].AppendPeers(peers[:0])[0].Classic, "a classic contact")
	f.link(0, old, false)
	expect(f.robots[0].Has(theirs) && f.robots[old].Has(ours), "fragments both ways")
	expect(f.robots[0].Has(in) && f.robots[old].Has(out), "classic mail both ways")
}

// coding sends text whose numbers change and grow, in two shapes on each of two topics.
func coding(f *fleet) {
	f.renew()
	a, b := &f.robots[0], &f.robots[1]
	ids := coded[:]
	var plain uint64
	f.link(0, 1, true)
	for i := range ids {
		text := append(f.payload[:0], shapes[i/2%2]...)
		for range 3 + i/8 {
			text = append(text, '0'+byte(f.random(10)))
		}
		text = append(text, shapes[i/2%2]...)
		id, err := a.Observe(a.now, [...][]byte{pose, large}[i%2], text)
		check(err)
		ids[i], plain = id, plain+uint64(len(text))
		if i%6 == 5 {
			f.run(10 * time.Second)
		}
	}
	for _, id := range ids {
		expect(b.Has(id), "every payload to be decoded")
	}
	expect(a.Stats().FactBytes < plain/2, "payloads to shrink")
	f.renew()
}

var shapes = [...]string{`{"frame": "map", "heading": "north-west", "x": `, "the left wheel slipped by this many mm: "}

// crowd sends large payloads to every peer at once, so that their pieces take turns.
func crowd(f *fleet) {
	facts := [...]tines.ID{f.observe(1, large, 1000), f.observe(1, large, 900)}
	letters := [...]tines.ID{f.send(1, 0, order, 800), f.send(1, 2, order, 700)}
	for i := range robots {
		f.link(1, i, true)
	}
	f.run(time.Minute)
	for _, i := range [...]int{0, 2, robots - 1} {
		expect(f.robots[i].Has(facts[0]) && f.robots[i].Has(facts[1]), "every peer to get the pieces whole")
	}
	expect(f.robots[0].Has(letters[0]) && f.robots[2].Has(letters[1]), "each recipient to get its own")

	// A fact that is trimmed halfway across must not hold up the next.
	b := &f.robots[1]
	f.observe(1, large, 1000)
	f.run(4 * stepMS * time.Millisecond)
	last := f.observe(1, large, 1000)
	_, err := b.Trim(b.now, tines.TrimPolicy{KeepPerObserver: 1})
	check(err)
	f.run(time.Minute)
	expect(f.robots[0].Has(last) && f.robots[2].Has(last), "the exchange to go on")
	for i := range robots {
		f.link(1, i, false)
	}
}

// ragged gives two robots more observers than they can follow, and then histories
// that are full of gaps.
func ragged(f *fleet) {
	for i := range 200 {
		relayed.Obs = tines.Observation{Observer: tines.NodeID{0, byte(i)}, Topic: pose}
		if i >= 120 {
			relayed.Obs.Observer[1], relayed.Obs.Seq = 0, uint64(i)<<36
		}
		r := &f.robots[i%2]
		r.radio.hear(tines.LinkFrame, 2, relayed.Append(frame[:0]))
		f.step()
		if i%40 == 39 {
			r.radio.hear(tines.LinkLost, 2, nil)
			f.meet(0, 1)
			_, err := r.Trim(r.now, tines.TrimPolicy{KeepPerTopic: 1})
			check(err)
		}
	}
	id := f.observe(1, alarm, 1)
	f.meet(0, 1)
	expect(f.robots[0].Has(id), "the exchange to go on")
}

func garbage(f *fleet) {
	a := &f.robots[0]
	for i := range 2000 {
		heard := a.radio.hear(tines.LinkFrame, 1+i%4, f.payload[f.random(800):][:f.random(mtu)])
		if len(heard) > 1 && i%8 > 0 {
			heard[0], heard[1] = wire.Version, byte([...]wire.Tag{wire.TagSummary, wire.TagObs, wire.TagFrag, wire.TagAck, wire.TagPacket}[i%5])
		}
		f.step()
	}
	for i := range robots {
		a.radio.hear(tines.LinkLost, i, nil)
	}
	f.step()
	expect(a.Stats().Dropped > 1000 && a.drain(tines.Dropped) > 0, "garbage dropped")
	expect(tines.Malformed.String() == "Malformed", "a name for the reason")
}

func fullStore(f *fleet) {
	c := &f.robots[2]
	_, err := c.Trim(c.now, tines.TrimPolicy{MaxCount: 1})
	check(err)
	for i := 0; err == nil && i <= capacity; i++ {
		topic = [...]byte{'t', byte(i)}
		_, err = c.Observe(c.now, topic[:], nil)
	}
	expect(causeOf(err) == tines.ErrFull && c.hooks.refused == 1, "a full store")
	_, ok := c.Belief(c.now, topic[:1], tines.LatestWins)
	expect(ok, "a belief among many topics")
	id := f.observe(1, order, 1)
	f.meet(1, 2)
	expect(!c.Has(id), "no room for a peer's fact")
	for i := range f.robots {
		r := &f.robots[i]
		_, err = r.Trim(r.now, tines.TrimPolicy{MaxCount: 20})
		check(err)
	}
}

// churn does everything at random, among up to four peers each, to reach the paths
// that no story does. A write may be refused, and a cancellation may be too late.
func churn(f *fleet) {
	f.loss, f.damage = 15, 1
	topics := [...][]byte{alarm, pose, pose, large, order, signed}
	var sent [robots]tines.ID
	for turn := range 1500 {
		i, j := f.random(robots), f.random(robots)
		r := &f.robots[i]
		draft := tines.Draft{Topic: topics[f.random(len(topics))], Payload: f.payload[:f.random(tines.MaxPayload+1)>>f.random(10)]}
		switch action := f.random(20); {
		case turn%300 == 0:
			f.reboot(i)
		case action < 5:
			f.link(i, j, f.random(3) > 0)
		case action < 15:
			_, _ = r.Write(r.now, draft)
		case action == 15 && turn%4 == 0:
			draft.Addressed, draft.To, draft.LifetimeMS = true, f.robots[j].ID(), uint64(f.random(200_000))
			draft.Copies = [...]uint8{0, 1, tines.Flood}[f.random(3)]
			sent[i], _ = r.Write(r.now, draft)
		case action == 16 && turn%4 == 0:
			_ = r.Cancel(r.now, sent[i])
		case action == 17:
			_, _ = r.Trim(r.now, tines.TrimPolicy{KeepPerTopic: f.random(8), MaxAge: time.Duration(f.random(9)) * time.Minute})
		case action == 18:
			_, _ = r.Retain(r.now)
			_ = r.Checkpoint(r.now)
		}
		f.run(time.Duration(f.random(4000)) * time.Millisecond)
	}
	for i := range f.robots {
		expect(f.robots[i].Stats().Stored > 0, "every robot to take part")
	}
}
