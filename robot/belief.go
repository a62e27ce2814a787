package robot

import (
	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

// Belief returns what the robot believes, or nil.
func (r *Robot) Belief(now tines.Tick, pause Pause, q client.Question) (*client.Fact, error) {
	r.readCards(now)
	var policy tines.Policy = tines.LatestWins
	if q.SelfFirst {
		policy = tines.SelfFirst
	}
	f, ok := r.node.BeliefExact(now, q.Topic, policy)
	if !q.Exact {
		f, ok = r.node.Belief(now, q.Topic, policy)
		if ok && !IsOwn(q.Topic) && IsOwn(f.Topic) {
			f, ok = r.node.Belief(now, q.Topic, ownFactsLast{policy})
			ok = ok && !IsOwn(f.Topic)
		}
	}
	if !ok {
		return nil, nil
	}
	found := r.present(&f)
	if found.State == client.Ready {
		r.noteFault(now, r.node.Opened(found.ID))
	}
	return &found, nil
}

// ownFactsLast keeps the robots' own facts from answering for a prefix that covers them.
type ownFactsLast struct{ tines.Policy }

func (p ownFactsLast) Prefer(self tines.NodeID, candidate, best *tines.Fact) bool {
	return !IsOwn(candidate.Topic) && (IsOwn(best.Topic) || p.Policy.Prefer(self, candidate, best))
}

// Message returns a piece of mail, in any state.
func (r *Robot) Message(now tines.Tick, id tines.ID) (*client.Fact, error) {
	r.readCards(now)
	if f, ok := r.node.Get(now, id); ok && mailStates[f.Mail] != "" {
		return new(r.present(&f)), nil
	}
	return nil, refusal(client.NotFound, "no message %s is stored here", id)
}
