package robot

import (
	"github.com/tines/tines"
	"github.com/tines/tines/internal/rosfacts"
)

func (c *Config) priorities() []tines.Priority {
	// A robot's name and key should arrive before the facts that they explain.
	all := []tines.Priority{{Prefix: []byte(topicNode), Level: 1}, {Prefix: []byte(topicKey), Level: 1}}
	for _, r := range c.Priorities {
		all = append(all, tines.Priority{Prefix: []byte(r.Prefix), Level: r.Level})
	}
	// These come last, so that a rule of the config with the same prefix wins.
	for _, class := range []string{rosfacts.Types, rosfacts.Latest, rosfacts.Every} {
		for level := int8(-rosfacts.MaxLevel); level <= rosfacts.MaxLevel; level++ {
			all = append(all, tines.Priority{Prefix: []byte(rosfacts.Prefix(class, level)), Level: level})
		}
	}
	return all
}

func (c *Config) retention() []tines.Retention {
	all := []tines.Retention{
		{Prefix: []byte(topicBoot), KeepPerObserver: 16},
		{Prefix: []byte(topicNode), KeepPerObserver: 1},
		{Prefix: []byte(topicKey), KeepAll: true},
	}
	for _, r := range c.Retention {
		all = append(all, tines.Retention{
			Prefix: []byte(r.Prefix), Keep: r.Keep, KeepPerObserver: r.KeepPerObserver, MaxAge: Milliseconds(r.MaxAgeMS), KeepAll: r.KeepAll,
		})
	}
	return append(all,
		tines.Retention{Prefix: []byte(rosfacts.Types), KeepAll: true},
		tines.Retention{Prefix: []byte(rosfacts.Latest), KeepPerObserver: 1})
}
