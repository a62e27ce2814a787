package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/wire"
)

// Limits on a Scenario, which keep a run within a laptop's memory.
const (
	// MaxCopies bounds the facts made times the robots that could hold them.
	MaxCopies   = 50_000_000
	MaxMessages = 100_000
	// MaxPayloadBytes bounds the payloads of all those copies.
	MaxPayloadBytes = 4 << 30
)

// Scenario is a fleet, its radio and its work. The work depends on the seed
// alone, so runs under different protocols compare like with like.
type Scenario struct {
	Trace *trace.Trace
	Radio Radio
	Seed  uint64
	Facts Facts
	Mail  Mail
	// Capacity is a robot's MaxFacts, or the most records that a bare node's store
	// holds. At 0 they have their defaults.
	Capacity int
	// KeepLatest gives robots a retention rule that keeps only each topic's latest
	// fact. Bare nodes are trimmed to that once a minute.
	KeepLatest bool
	// PowerCuts is how many times each robot loses power, for up to ten minutes
	// that it cannot measure. Bare nodes are then synced once a minute.
	PowerCuts int
}

// Facts is what each robot observes: one of its topics, at random, at intervals
// of Every give or take a quarter. Robots are not in step.
type Facts struct {
	Every   time.Duration
	Topics  int
	Payload int
	// Topic names a robot's nth topic. The default is [VariedTopic].
	Topic func(robot, n int) string
	// Payloads returns the source of the payloads on a robot's nth topic. The seed differs
	// for each. The default is Payload random bytes; with a source, Payload is only the
	// size that Check allows for.
	Payloads func(robot, n int, seed uint64) func() []byte
}

var topicWords = [...]string{"door", "batt", "pose", "dust", "temp"}

// VariedTopic returns a 12-byte topic such as "r007/batt/01", whose middle word goes with n.
func VariedTopic(robot, n int) string {
	return fmt.Sprintf("r%03d/%s/%02d", robot, topicWords[n%len(topicWords)], n)
}

// DoorTopic returns a 12-byte topic such as "r007/door/05".
func DoorTopic(robot, n int) string { return fmt.Sprintf("r%03d/door/%02d", robot, n) }

// Mail is Count messages, each written just before one of its sender's
// contacts, for a random other robot.
type Mail struct {
	Count    int
	Lifetime time.Duration
	Payload  int
}

// Check reports why the scenario cannot be run, or nil.
func (s *Scenario) Check() error {
	if s.Trace == nil || len(s.Trace.Contacts) == 0 {
		return errors.New("no robots ever meet")
	}
	var copies float64
	robots := float64(len(s.Trace.Names))
	if s.Facts.Every > 0 {
		copies = float64(s.Trace.End()) / float64(s.Facts.Every) * robots * robots
	}
	switch {
	case min(s.Facts.Payload, s.Mail.Payload) < 0 || max(s.Facts.Payload, s.Mail.Payload) > wire.MaxPayload:
		return fmt.Errorf("a payload must be from 0 to %d bytes", wire.MaxPayload)
	case s.Facts.Every != 0 && (s.Facts.Every < time.Millisecond || s.Facts.Every > trace.MaxSpan):
		return errors.New("the time between facts must be from 1 ms to 10 years, or 0 for no facts")
	case s.Facts.Every > 0 && s.Facts.Topics < 1:
		return errors.New("a robot needs at least one topic")
	case copies > MaxCopies || copies*float64(s.Facts.Payload) > MaxPayloadBytes:
		return fmt.Errorf("the fleet could hold %.0f million copies of facts, past the limit of %d million or %d GiB of payload: observe less often, or run a shorter time",
			copies/1e6, MaxCopies/1_000_000, MaxPayloadBytes>>30)
	case s.Mail.Count < 0 || s.Mail.Count > MaxMessages:
		return fmt.Errorf("the number of messages must be from 0 to %d", MaxMessages)
	case s.Mail.Count > 0 && s.Mail.Lifetime < time.Millisecond:
		return errors.New("mail must live at least 1 ms")
	case s.Capacity < 0 || s.Capacity > 1_000_000:
		return errors.New("a store's capacity must be from 0 to 1,000,000 records")
	case s.PowerCuts < 0 || s.PowerCuts > 1000:
		return errors.New("power cuts must number from 0 to 1,000")
	}
	return s.Radio.check()
}
