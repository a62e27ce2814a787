package sim_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/wire"
	"pgregory.net/rapid"
)

// week outlasts any run, and the day that an unknown downtime is taken to be.
const week = 7 * 24 * time.Hour

// post is a fleet with mail on its way.
type post struct {
	fleet
	*sim.World
	capacity []int
	letters  []letter
	reboots  []int
}

type letter struct {
	id       tines.ID
	from, to int
}

func drawPost(t *rapid.T, f fleet) *post {
	p := &post{fleet: f, reboots: make([]int, f.Robots)}
	p.capacity = rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 1, 3, 8}), f.Robots, f.Robots).Draw(t, "capacity")
	copies := rapid.SampledFrom([]uint8{1, 2, 0, tines.Flood}).Draw(t, "copies")
	f.Capacity = func(robot int) int { return p.capacity[robot] }
	f.Node = func(robot int, c *tines.Config) { c.Classic, c.Copies = p.classic[robot], copies }
	p.World = newWorld(t, f.Config)
	for range rapid.IntRange(1, 6).Draw(t, "letters") {
		from, to := f.drawPair(t)
		payload := f.drawPayload(t)
		p.At(drawTime(t, contactsEnd/2), func() {
			id, err := p.Send(from, to, week, []byte("task"), payload)
			checkUnlessFull(t, err)
			if err == nil {
				p.letters = append(p.letters, letter{id, from, to})
			}
		})
	}
	for _, next := range f.drawWrites(t) {
		p.At(next.At, func() {
			_, err := p.Observe(next.Robot, []byte(next.Topic), next.Payload)
			checkUnlessFull(t, err)
		})
	}
	return p
}

func checkUnlessFull(t *rapid.T, err error) {
	if !errors.Is(err, tines.ErrFull) {
		check(t, err)
	}
}

// drawMishaps adds trims and power cuts, most of them in the thick of a contact.
func (p *post) drawMishaps(t *rapid.T) {
	for range rapid.IntRange(1, 10).Draw(t, "mishaps") {
		c := rapid.SampledFrom(p.Contacts).Draw(t, "during")
		at, robot := c.Start+drawTime(t, c.End-c.Start), rapid.SampledFrom([]int{c.A, c.B}).Draw(t, "victim")
		if rapid.Bool().Draw(t, "reboot") {
			downtime := rapid.SampledFrom([]sim.Downtime{sim.KnownDowntime, sim.UnknownDowntime}).Draw(t, "downtime")
			p.At(at, func() {
				p.PowerOff(robot)
				p.PowerOn(robot, downtime)
				p.reboots[robot]++
			})
			continue
		}
		policy := rapid.SampledFrom([]tines.TrimPolicy{{KeepPerTopic: 1}, {MaxCount: 1}, {MaxAge: time.Millisecond}}).Draw(t, "trim")
		p.At(at, func() {
			_, err := p.World.Node(robot).Trim(p.Tick(robot), policy)
			check(t, err)
			p.Poll(robot)
		})
	}
}

// play checks after every event that each message is with its recipient or a custodian.
func (p *post) play(t *rapid.T) {
	check(t, p.RunWhile(contactsEnd, func() bool {
		for _, l := range p.letters {
			held := p.World.Node(l.to).Has(l.id)
			for robot := range p.Robots {
				held = held || inCustody(p.World, robot, l.id)
			}
			if !held {
				t.Fatalf("at %v, nobody holds the message from %d to %d", p.Now(), l.from, l.to)
			}
		}
		return true
	}))
}

// deliver has each recipient with room meet everyone, and checks who got what.
func (p *post) deliver(t *rapid.T) {
	for _, l := range p.letters {
		for round := 0; p.capacity[l.to] == 0 && timesOpened(p.World, l.to, l.id) == 0; round++ {
			if round == 200 {
				t.Fatalf("the message from %d to %d never arrives", l.from, l.to)
			}
			if carrier := round % p.Robots; carrier != l.to {
				meet(t, p.World, carrier, l.to, 10*time.Second)
			}
		}
	}
	for _, l := range p.letters {
		for robot := range p.Robots {
			// A power cut can undo an arrival that was not yet synced or acknowledged.
			if n := timesOpened(p.World, robot, l.id); robot != l.to && n > 0 || n > 1+p.reboots[robot] {
				t.Fatalf("robot %d opened the message for %d, %d times", robot, l.to, n)
			}
		}
		sent, ok := p.World.Node(l.from).Get(p.Tick(l.from), l.id)
		if ok && sent.Mail == tines.MailDelivered && timesOpened(p.World, l.to, l.id) == 0 {
			t.Fatalf("robot %d was told of a delivery that did not happen", l.from)
		}
	}
}

func TestLiveMailAlwaysHasAHolder(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		p := drawPost(t, f)
		p.play(t)
		p.deliver(t)
	})
}

func TestMailSurvivesTrimsAndPowerCuts(t *testing.T) {
	forEachFleet(t, func(t *rapid.T, f fleet) {
		p := drawPost(t, f)
		p.drawMishaps(t)
		p.play(t)
		p.deliver(t)
	})
}

func forEachProtocol(t *testing.T, robots int, test func(*testing.T, *sim.World)) {
	for _, p := range []sim.Protocol{sim.Tines, sim.Classic} {
		t.Run(p.String(), func(t *testing.T) { test(t, newWorld(t, sim.Config{Robots: robots, Radio: lossless, Protocol: p})) })
	}
}

func TestMailIsRelayedToItsRecipient(t *testing.T) {
	forEachProtocol(t, 4, func(t *testing.T, w *sim.World) {
		id := send(t, w, 0, 3, time.Minute)
		for hop := range 3 {
			meet(t, w, hop, hop+1, 5*time.Second)
		}
		for robot := 1; robot <= 3; robot++ {
			_, believed := w.Node(robot).Belief(w.Tick(robot), []byte("task"), tines.LatestWins)
			if opened := timesOpened(w, robot, id) == 1; opened != (robot == 3) || believed != (robot == 3) {
				t.Errorf("robot %d: opened %v, believed %v", robot, opened, believed)
			}
		}
	})
}

func TestMailThatExpiresOnTheWayIsNeverStored(t *testing.T) {
	forEachProtocol(t, 3, func(t *testing.T, w *sim.World) {
		id := send(t, w, 0, 2, 8*time.Second)
		meet(t, w, 0, 1, 5*time.Second)
		if !inCustody(w, 1, id) {
			t.Fatal("the carrier did not take the message")
		}
		wait(t, w, 5*time.Second)
		meet(t, w, 1, 2, 5*time.Second)
		if w.Node(2).Has(id) || len(w.Opened()) > 0 {
			t.Error("expired mail arrived")
		}
	})
}

// An ack would hand custody back to a robot that no longer carries the message.
func TestReleasedDuplicateIsNotAcked(t *testing.T) {
	acks, offers := 0, 0
	w := newWorld(t, sim.Config{Robots: 3, Radio: lossless, Protocol: sim.Classic, Tap: func(f sim.Frame) bool {
		if tag := wire.Tag(f.Bytes[1]); f.From == 0 && tag == wire.TagAck {
			acks++
		} else if f.From == 1 && tag == wire.TagObs {
			offers++
		}
		return true
	}})
	id := send(t, w, 0, 2, time.Minute)
	meet(t, w, 0, 1, 5*time.Second)
	if inCustody(w, 0, id) || !inCustody(w, 1, id) {
		t.Fatal("custody did not move")
	}
	meet(t, w, 0, 1, 5*time.Second)
	if offers == 0 {
		t.Fatal("the message was not offered back")
	}
	if acks > 0 || !inCustody(w, 1, id) {
		t.Errorf("%d acks; still in custody: %v", acks, inCustody(w, 1, id))
	}
}

func TestFullRobotStillDeliversAfterAPowerCut(t *testing.T) {
	const capacity = 8
	w := newWorld(t, sim.Config{Robots: 2, Radio: lossless, Capacity: func(robot int) int { return []int{capacity, 0}[robot] }})
	id := send(t, w, 0, 1, week)
	for range capacity {
		if _, err := w.Observe(0, []byte("pose"), nil); !errors.Is(err, tines.ErrFull) {
			check(t, err)
		}
	}
	check(t, w.Node(0).Sync(w.Tick(0)))
	w.PowerOff(0)
	w.PowerOn(0, sim.UnknownDowntime)
	meet(t, w, 0, 1, time.Minute)
	if timesOpened(w, 1, id) != 1 {
		t.Error("the message did not arrive")
	}
}
