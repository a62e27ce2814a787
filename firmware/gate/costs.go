package main

import (
	"runtime"

	"github.com/tines/tines"
)

// sizes is what a node's RAM depends on, apart from the bytes of its store.
type sizes struct{ facts, topics, observers, mail, peers, queue int }

func (s sizes) heap() int {
	runtime.ReadMemStats(&stats)
	before := stats.TotalAlloc
	_, err := tines.NewNode(tines.Config{
		Store: tines.NewFixedStore(s.facts, 0), MaxTopics: s.topics, MaxObservers: s.observers, MaxMail: s.mail,
		MaxPeers: s.peers, QueueLen: s.queue, Transport: narrowRadio{},
	})
	check(err)
	runtime.ReadMemStats(&stats)
	return int(stats.TotalAlloc - before)
}

// printCosts prints the bytes that one more of each takes, rounded down.
func printCosts() {
	small := sizes{facts: 64, topics: 8, observers: 8, mail: 8, peers: 4, queue: 8}
	s, base := small, small.heap()
	cost := func(name string, size *int, more int) {
		*size += more
		println("cost:", name, (s.heap()-base)/more)
		s = small
	}
	cost("fact", &s.facts, 448)
	cost("topic", &s.topics, 56)
	cost("observer", &s.observers, 56)
	cost("message", &s.mail, 56)
	cost("peer", &s.peers, 4)
	cost("queue", &s.queue, 56)
}
