package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
)

// message is mail that the scenario wrote.
type message struct {
	id      tines.ID
	from    int
	written time.Duration
}

// work drives a world through a scenario.
type work struct {
	*Scenario
	world    *World
	end      time.Duration
	messages []message
}

// random returns a source of its own for each purpose and robot.
func (k *work) random(purpose, robot int) *rand.Rand {
	return rand.New(rand.NewPCG(k.Seed, uint64(purpose)<<32|uint64(robot)))
}

// RandomBytes draws a payload.
func RandomBytes(rng *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return b
}

func (k *work) schedule() {
	hasNodes := k.world.config.Protocol != Ideal
	for robot := range k.Trace.Names {
		if k.Facts.Every > 0 {
			k.scheduleFacts(robot, k.random(1, robot))
		}
		if hasNodes {
			k.schedulePowerCuts(robot, k.random(2, robot))
		}
	}
	if hasNodes {
		k.scheduleMail(k.random(3, 0))
	}
	if hasNodes && !k.world.config.Whole && (k.KeepLatest || k.PowerCuts > 0) {
		k.tendBareNodes()
	}
}

func (k *work) scheduleFacts(robot int, rng *rand.Rand) {
	w, every, name := k.world, k.Facts.Every, k.Facts.Topic
	if name == nil {
		name = VariedTopic
	}
	payload := k.payloads(robot, rng)
	var observe func()
	observe = func() {
		n := rng.IntN(k.Facts.Topics)
		_, err := w.Observe(robot, []byte(name(robot, n)), payload(n))
		k.wrote(robot, err)
		w.At(w.Now()+every*3/4+time.Duration(rng.Int64N(int64(every/2))), observe)
	}
	w.At(time.Duration(rng.Int64N(int64(every))), observe)
}

// payloads returns what gives the next payload on a robot's nth topic.
func (k *work) payloads(robot int, rng *rand.Rand) func(n int) []byte {
	if k.Facts.Payloads == nil {
		return func(int) []byte { return RandomBytes(rng, k.Facts.Payload) }
	}
	sources := map[int]func() []byte{}
	return func(n int) []byte {
		if sources[n] == nil {
			sources[n] = k.Facts.Payloads(robot, n, rng.Uint64())
		}
		return sources[n]()
	}
}

// wrote lets a robot that is off or full miss a write, as a real one would.
func (k *work) wrote(robot int, err error) {
	if !errors.Is(err, ErrOff) && !errors.Is(err, tines.ErrFull) {
		k.world.fail(robot, err)
	}
}

func (k *work) scheduleMail(rng *rand.Rand) {
	w, robots := k.world, len(k.Trace.Names)
	for range k.Mail.Count {
		c := k.Trace.Contacts[rng.IntN(len(k.Trace.Contacts))]
		from := [2]int{c.A, c.B}[rng.IntN(2)]
		to := (from + 1 + rng.IntN(robots-1)) % robots
		payload := RandomBytes(rng, k.Mail.Payload)
		w.At(c.Start-time.Millisecond, func() {
			id, err := w.Send(from, to, k.Mail.Lifetime, fmt.Appendf(nil, "r%03d/task/00", to), payload)
			k.wrote(from, err)
			if err == nil {
				k.messages = append(k.messages, message{id, from, w.Now()})
			}
		})
	}
}

func (k *work) schedulePowerCuts(robot int, rng *rand.Rand) {
	w := k.world
	for range k.PowerCuts {
		off := time.Duration(rng.Int64N(int64(k.end)))
		w.At(off, func() { w.PowerOff(robot) })
		w.At(min(off+time.Duration(rng.Int64N(int64(10*time.Minute))), k.end), func() { w.PowerOn(robot, UnknownDowntime) })
	}
}

// tendBareNodes makes the calls that a bare node leaves to its application.
func (k *work) tendBareNodes() {
	w := k.world
	for robot := range k.Trace.Names {
		node := w.Node(robot)
		if node == nil {
			continue
		}
		if k.KeepLatest {
			trimmed, err := node.Trim(w.Tick(robot), tines.TrimPolicy{KeepPerTopic: 1})
			w.fail(robot, err)
			if trimmed > 0 {
				w.Poll(robot)
			}
		}
		if k.PowerCuts > 0 {
			k.wrote(robot, node.Sync(w.Tick(robot)))
		}
	}
	w.At(w.Now()+time.Minute, k.tendBareNodes)
}
