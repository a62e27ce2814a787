package sim

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
)

// A run counts copies at the end of each of its Steps, and looks at beliefs in
// the middle of each of Moments equal parts.
const (
	Steps   = 120
	Moments = 12
)

// Variant is one way for a fleet to carry a scenario's facts and mail.
type Variant struct {
	Name     string
	Protocol Protocol
	// Copies is the mail budget, or 0 for the default.
	Copies uint8
	// Unlimited swaps the radio for one that is instant and loses nothing.
	Unlimited bool
	// Bare runs the Tines protocol on nodes with no robot around them. Classic is always bare.
	Bare bool
}

// config describes the world in which the variant plays a scenario.
func (v Variant) config(s *Scenario) Config {
	c := Config{
		Robots: len(s.Trace.Names), Radio: s.Radio, Seed: s.Seed, Protocol: v.Protocol, Contacts: s.Trace.Contacts,
		Whole: v.Protocol == Tines && !v.Bare, Capacity: func(int) int { return s.Capacity },
	}
	if v.Unlimited {
		c.Radio = Radio{MTU: s.Radio.MTU}
	}
	if !c.Whole {
		c.Node = func(_ int, c *tines.Config) { c.Copies = v.Copies }
		return c
	}
	c.Robot = func(_ int, c *robot.Config) {
		c.Copies = v.Copies
		if s.KeepLatest {
			c.Retention = []robot.RetentionRule{{Keep: 1}}
		}
	}
	return c
}

// The variants that reports compare. Classic's mail is the blind chain.
var (
	Default   = Variant{Name: "tines"}
	Flood     = Variant{Name: "flood", Copies: tines.Flood}
	Original  = Variant{Name: "classic", Protocol: Classic}
	Perfect   = Variant{Name: "ideal", Protocol: Ideal}
	Unlimited = Variant{Name: "unlimited", Protocol: Ideal, Unlimited: true}
)

// Result is what one run measured. Times are in seconds. The facts that robots write
// about themselves count only in Traffic.
type Result struct {
	Name  string `json:"name"`
	Facts int    `json:"facts"`
	// Copies counts facts that reached another robot, and Coverage is their
	// share of every fact reaching every robot.
	Copies   int     `json:"copies"`
	Coverage float64 `json:"coverage"`
	// Delay is the time from a fact's making to each of its copies.
	Delay Quantiles `json:"delay_s"`
	// Lateness is how much older a robot's belief is than the one that the
	// Unlimited variant left it, averaged over robots, topics and the Moments.
	// Knowing nothing counts as a belief from time 0. Only Compare sets it.
	Lateness float64     `json:"lateness_s"`
	Mail     *MailResult `json:"mail,omitempty"`
	Traffic  Traffic     `json:"air"`

	// CopiesByStep is Copies at the end of each of the Steps.
	CopiesByStep      []int     `json:"copies_by_step"`
	LatenessByMoment  []float64 `json:"lateness_s_by_moment"`
	DelayByPercentile []float64 `json:"delay_s_by_percentile"`

	beliefs []beliefs
}

// beliefs sums up what a fleet believes at one moment.
type beliefs struct {
	count int
	// born is the sum of the times at which the believed facts were made.
	born float64
}

// MailResult is what became of a scenario's mail.
type MailResult struct {
	Sent int `json:"sent"`
	// OnTime messages reached their recipient's application within their lifetime.
	OnTime int `json:"on_time"`
	// Confirmed messages are those whose sender had a receipt by the end.
	Confirmed int       `json:"confirmed"`
	Delay     Quantiles `json:"delay_s"`
}

// Quantiles summarises some times, in seconds.
type Quantiles struct {
	Median float64 `json:"median"`
	P90    float64 `json:"p90"`
	Max    float64 `json:"max"`
}

// percentiles returns the 0th to the 100th, all 0 if there is no sample.
func percentiles(seconds []float32) []float64 {
	slices.Sort(seconds)
	p := make([]float64, 101)
	for i := 0; i < len(p) && len(seconds) > 0; i++ {
		p[i] = math.Round(1000*float64(seconds[(len(seconds)-1)*i/100])) / 1000
	}
	return p
}

func quantilesOf(percentiles []float64) Quantiles {
	return Quantiles{percentiles[50], percentiles[90], percentiles[100]}
}

// Run plays a scenario to the end of its last contact. If stepped is not nil,
// it is called after each of the Steps.
func Run(ctx context.Context, s Scenario, v Variant, stepped func()) (*Result, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	w, err := NewWorld(v.config(&s))
	if err != nil {
		return nil, err
	}
	var delays []float32
	w.ledger.onCopy = func(f int) { delays = append(delays, float32((w.Now() - w.ledger.facts[f].born).Seconds())) }
	k := &work{Scenario: &s, world: w, end: s.Trace.End()}
	k.schedule()

	r := &Result{Name: v.Name}
	for step := 1; step <= Steps; step++ {
		until := k.end - k.end/Steps*time.Duration(Steps-step)
		if err := cmp.Or(w.RunWhile(until, func() bool { return ctx.Err() == nil }), ctx.Err()); err != nil {
			return nil, err
		}
		r.CopiesByStep = append(r.CopiesByStep, w.Copies())
		if step%(Steps/Moments) == Steps/Moments/2 {
			r.beliefs = append(r.beliefs, w.beliefs())
		}
		if stepped != nil {
			stepped()
		}
	}
	r.Facts, r.Copies, r.Traffic = len(w.ledger.facts), w.Copies(), w.Traffic()
	r.DelayByPercentile = percentiles(delays)
	r.Delay = quantilesOf(r.DelayByPercentile)
	r.Coverage = float64(r.Copies) / float64(max(r.Facts*(len(w.robots)-1), 1))
	if len(k.messages) > 0 {
		r.Mail = k.mailResult()
	}
	return r, nil
}

func (w *World) beliefs() (b beliefs) {
	topics := slices.Compact(slices.Sorted(slices.Values(w.ledger.topics)))
	for _, robot := range w.robots {
		for _, topic := range topics {
			if born, ok := robot.belief(topic); ok {
				b.count++
				b.born += born.Seconds()
			}
		}
	}
	return b
}

func (k *work) mailResult() *MailResult {
	w, r := k.world, &MailResult{Sent: len(k.messages)}
	firstOpened := map[tines.ID]time.Duration{}
	for _, o := range slices.Backward(w.Opened()) {
		firstOpened[o.ID] = o.At
	}
	var delays []float32
	for _, m := range k.messages {
		if at, ok := firstOpened[m.id]; ok && at-m.written <= k.Mail.Lifetime {
			delays = append(delays, float32((at - m.written).Seconds()))
		}
		if node := w.Node(m.from); node != nil {
			if sent, ok := node.Get(w.Tick(m.from), m.id); ok && sent.Mail == tines.MailDelivered {
				r.Confirmed++
			}
		}
	}
	r.OnTime, r.Delay = len(delays), quantilesOf(percentiles(delays))
	return r
}
