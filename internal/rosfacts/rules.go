package rosfacts

import "github.com/tines/tines/robot"

// Rules gives each topic the priority that it names, and keeps what its class calls for.
func Rules() robot.Rules {
	rules := robot.Rules{Retention: []robot.RetentionRule{{Prefix: Types, KeepAll: true}, {Prefix: Latest, KeepPerObserver: 1}}}
	for _, class := range []string{Types, Latest, Every} {
		for level := int8(-MaxLevel); level <= MaxLevel; level++ {
			rules.Priorities = append(rules.Priorities, robot.PriorityRule{Prefix: Prefix(class, level), Level: level})
		}
	}
	return rules
}
