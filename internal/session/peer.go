package session

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Peer is what lasts through a contact, whichever session runs in it.
type Peer struct {
	*Env
	Addr transport.Addr
	// ID counts only once Known, which is from the peer's first frame.
	ID      wire.NodeID
	Known   bool
	Profile transport.Profile
	MTU     int
	// Wake is when the session is next advanced.
	Wake Tick

	Mail custody.Queue
	// CutBuffer and Joiner hold the one observation that is crossing in fragments, each way.
	CutBuffer *fragment.Buffer
	Joiner    fragment.Joiner
}

// Drop counts a frame of the peer's, or a part of one, that could not be used.
func (p *Peer) Drop(reason DropReason) { p.Env.Drop(p.Addr, &p.ID, reason, 0) }

// Passes reports whether the link's filter lets an observation through.
func (p *Peer) Passes(o *wire.Observation) bool {
	filter := &p.Profile.Filter
	return (filter.MaxPayload == 0 || len(o.Payload) <= filter.MaxPayload) && p.passesTopic(o.Topic)
}

// Carries is Passes for a broadcast, as far as the index can tell without reading it.
func (p *Peer) Carries(e *index.Entry) bool {
	filter := &p.Profile.Filter
	return (e.Latest || !filter.LatestOnly) && (len(filter.Prefixes) == 0 || p.passesTopic(p.Ledger.Index.Topic(e.Topic).Name))
}

func (p *Peer) passesTopic(topic []byte) bool {
	for _, prefix := range p.Profile.Filter.Prefixes {
		if index.HasPrefix(topic, prefix) {
			return true
		}
	}
	return len(p.Profile.Filter.Prefixes) == 0
}

// LoadMessage takes the peer's share out of a message's copy budget, and returns the message
// and that share. It returns nil, and the mail queue moves on, if the message cannot go now.
func (p *Peer) LoadMessage(s Slot, share custody.Share) (o *wire.Observation, copies uint8) {
	entry := p.Ledger.Mail.At(s).Entry
	if o = p.Ledger.Load(p.Now, entry); o != nil && o.Kind() == wire.KindData && !p.Passes(o) {
		p.Mail.Skip(s)
		return nil, 0
	}
	copies, debited := p.Mail.Debit(s, share)
	if o = p.Ledger.Load(p.Now, entry); o == nil || !debited {
		p.Mail.Postpone(s)
		return nil, 0
	}
	if p.Mail.AwaitSync(s) {
		return nil, 0
	}
	return o, copies
}
