package ros2

import (
	"sync"
	"time"
)

// audiences keeps track of who subscribes to what.
type audiences struct {
	settle time.Duration

	mu      sync.Mutex
	byTopic map[audienceKey]*audience
	keys    map[Handle]audienceKey
}

// audienceKey is what DDS matches by.
type audienceKey struct{ topic, typeName string }

type audience struct {
	since  time.Time
	hashes map[Handle]string
}

func (a *audiences) add(e Endpoint) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byTopic == nil {
		a.byTopic, a.keys = map[audienceKey]*audience{}, map[Handle]audienceKey{}
	}
	key := audienceKey{e.Topic, e.Type.Name}
	if a.byTopic[key] == nil {
		a.byTopic[key] = &audience{since: time.Now(), hashes: map[Handle]string{}}
	}
	a.byTopic[key].hashes[e.Handle], a.keys[e.Handle] = e.Type.Hash, key
}

func (a *audiences) remove(h Handle) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if key, ok := a.keys[h]; ok {
		delete(a.keys, h)
		delete(a.byTopic[key].hashes, h)
		if len(a.byTopic[key].hashes) == 0 {
			delete(a.byTopic, key)
		}
	}
}

// of returns since when a topic has had subscribers without a break, or the zero
// time, and whether one of them has another definition of the type.
func (a *audiences) of(topic string, t Type) (since time.Time, clash bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	found := a.byTopic[audienceKey{topic, t.Name}]
	if found == nil {
		return since, false
	}
	for _, hash := range found.hashes {
		clash = clash || hash != t.Hash && hash != "" && t.Hash != ""
	}
	return found.since, clash
}

// listening reports whether a message published now would be understood by someone.
func (a *audiences) listening(topic string, t Type) bool {
	since, clash := a.of(topic, t)
	return !since.IsZero() && !clash && time.Since(since) >= a.settle
}
