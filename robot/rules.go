package robot

import (
	"slices"

	"github.com/tines/tines"
)

// Rules says which topics are sent first, and how much of them is kept.
type Rules struct {
	Priorities []PriorityRule
	Retention  []RetentionRule
}

// Of two rules with one prefix the node follows the first, so the defaults come last.

func (c *Config) priorities() []tines.Priority {
	// A robot's name and key are rare, and so go early too, unless the fleet is large and writes little else.
	all := []tines.Priority{{Prefix: []byte(topicFaults), Level: 1}}
	for _, r := range slices.Concat(c.Priorities, c.Defaults.Priorities) {
		all = append(all, tines.Priority{Prefix: []byte(r.Prefix), Level: r.Level})
	}
	return all
}

func (c *Config) retention() []tines.Retention {
	all := []tines.Retention{
		{Prefix: []byte(topicBoot), KeepPerObserver: 16},
		{Prefix: []byte(topicNode), KeepPerObserver: 1},
		{Prefix: []byte(topicKey), KeepAll: true},
	}
	for _, r := range slices.Concat(c.Retention, c.Defaults.Retention) {
		all = append(all, tines.Retention{
			Prefix: []byte(r.Prefix), Keep: r.Keep, KeepPerObserver: r.KeepPerObserver, MaxAge: Milliseconds(r.MaxAgeMS), KeepAll: r.KeepAll,
		})
	}
	return all
}
