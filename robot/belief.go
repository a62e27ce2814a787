package robot

import (
	"cmp"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// Belief returns what the robot believes, or nil.
func (r *Robot) Belief(now tines.Tick, pause Pause, q client.Question) (*client.Fact, error) {
	r.readNodeInfos(now)
	s := search{robot: r, now: now, pause: pause, policy: tines.LatestWins}
	if q.SelfFirst {
		s.policy = tines.SelfFirst
	}
	s.consider(r.node.BeliefExact(now, q.Topic, s.policy))
	switch {
	case q.Exact:
	case q.Prefix || isFolder(q.Topic):
		s.below(q.Topic)
	default:
		s.below(append(slices.Clip(q.Topic), '/'))
	}
	if s.err != nil || !s.found {
		return nil, s.err
	}
	return &s.shown, nil
}

// search finds the best fact of many topics, a part at a time.
type search struct {
	robot  *Robot
	now    tines.Tick
	pause  Pause
	policy tines.Policy
	// best has lost its topic and payload, which shown keeps.
	best  tines.Fact
	shown client.Fact
	found bool
	err   error
}

func (s *search) consider(f tines.Fact, found bool) {
	r := s.robot
	if found && (!s.found || s.policy.Prefer(r.cfg.ID, &f, &s.best)) {
		s.best, s.shown, s.found = f, r.present(&f), true
	}
	s.err = cmp.Or(s.err, r.readFault(s.now))
}

func (s *search) below(prefix []byte) {
	node, policy := s.robot.node, s.policy
	for from := []byte(nil); s.err == nil; {
		f, found, next := node.BeliefPart(s.now, prefix, from, policy)
		hidden := found && IsOwn(f.Topic) && !IsOwn(prefix)
		// The node has a short cut for its stock policies, so they get the first try.
		if hidden && policy == s.policy {
			policy = ownFactsLast{s.policy}
			continue
		}
		s.consider(f, found && !hidden)
		if next == nil {
			return
		}
		from = append([]byte{}, next...)
		s.now = s.pause()
		// The best so far has aged, and may have gone.
		if current, held := node.Get(s.now, s.best.ID); held {
			s.best = current
		}
	}
}

// ownFactsLast keeps the robots' own facts from answering for a prefix that covers them.
type ownFactsLast struct{ tines.Policy }

func (p ownFactsLast) Prefer(self tines.NodeID, candidate, best *tines.Fact) bool {
	return !IsOwn(candidate.Topic) && (IsOwn(best.Topic) || p.Policy.Prefer(self, candidate, best))
}

// Message returns a piece of mail, in any state.
func (r *Robot) Message(now tines.Tick, id tines.ID) (*client.Fact, error) {
	r.readNodeInfos(now)
	if f, ok := r.node.Get(now, id); ok && mailStates[f.Mail] != "" {
		return new(r.present(&f)), nil
	}
	if err := r.readFault(now); err != nil {
		return nil, err
	}
	return nil, refusal(client.NotFound, "no message %s is stored here", id)
}
