package exchange

import (
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// maxMailRetry is the longest wait before mail is offered again.
const maxMailRetry = 60_000

func (p *peer) reply(prefix uint64, verdict packet.Verdict) {
	var after ledger.Mark
	if verdict != packet.Want {
		after = p.x.ledger.Changed()
	}
	p.outbox.add(packet.Reply{Prefix: prefix, Verdict: verdict}.Append(p.x.scratch[:0]), after)
}

func (p *peer) hearReply(reply packet.Reply) {
	p.desk.Hear(reply)
	if reply.Verdict == packet.Took || reply.Verdict == packet.Have || reply.Verdict == packet.Pass {
		p.mailTries = 0
	}
	if !p.desk.Owes() {
		p.x.reviewMail()
	}
}

func (p *peer) armMail() {
	wait := max(2*p.flight.timeout(), 100)
	if p.mode == modeClassic {
		wait = summaryEvery
	}
	p.mailAt = p.x.now + min(wait<<min(p.mailTries, 10), maxMailRetry)
}

// retryMail repeats the offers that have gone unanswered for too long.
func (p *peer) retryMail() {
	switch {
	case !p.desk.Waiting():
		p.mailAt = wire.Never
	case p.mailAt == wire.Never || p.stream.active() && p.stream.ticket == 0:
		p.armMail()
	case p.x.now >= p.mailAt:
		if p.desk.Retry() {
			p.mailTries = min(p.mailTries, 254) + 1
		}
		p.armMail()
	}
}

// loadLetter debits a letter's budget and returns the letter, ready to send. It
// returns nil, and the desk moves on, if the letter cannot go.
func (p *peer) loadLetter(s Slot) (o *wire.Observation, copies uint8) {
	x, l := p.x, p.x.ledger
	entry := l.Letter(s).Entry
	if o = l.Load(x.now, entry); o != nil && o.Kind() == wire.KindData && !p.passes(o) {
		p.desk.Skip(s)
		return nil, 0
	}
	copies, ok := p.desk.Debit(s)
	if o = l.Load(x.now, entry); o == nil || !ok {
		p.desk.Postpone(s)
		return nil, 0
	}
	if p.desk.AwaitSync(s) {
		return nil, 0
	}
	return o, copies
}

// withholdMail follows a failed sync. The frame's mail waits for the next retry,
// so that it holds up no facts.
func (p *peer) withholdMail() {
	d := &p.x.draft
	p.rollBack()
	for _, s := range d.letters[:d.letterCount] {
		p.desk.Postpone(s)
	}
	if p.stream.ticket == 0 {
		p.stream.unsent, p.stream.unacked = 0, 0
	}
	p.wake = p.x.now + busyRetry
}

// appendMail adds offers and messages, for the peer itself or in transit.
func (p *peer) appendMail(b []byte, direct bool) []byte {
	x, l, d := p.x, p.x.ledger, &p.x.draft
	for d.letterCount < len(d.letters) && len(b)+packet.MaxOffer <= p.mtu {
		s, body := p.desk.Next(x.now, direct)
		if s == 0 || body && (!p.desk.MayDebit() || p.followsStream(s)) {
			break
		}
		if !body {
			b = p.desk.Offer(x.now, s).Append(b)
		} else if o, copies := p.loadLetter(s); o == nil {
			continue
		} else {
			how := form{packing: packet.Packing{Doubt: l.Doubt(l.Letter(s).Entry)}, copies: copies, after: p.desk.After(s), at: x.now}
			if size := x.mailItem(o, how).Len(); len(b)+size > p.mtu {
				d.crowded = true
				if stampedHeader+size > p.mtu && !p.stream.active() {
					p.streamLetter(s, p.encodeStream(o, how))
				}
				break
			}
			b = x.item.Mail.Append(b)
		}
		d.ages = true
		p.desk.Sent(s, body)
		d.letters[d.letterCount] = s
		d.letterCount++
	}
	return b
}

// followsStream reports whether an order comes after the one that is crossing in pieces,
// and so would arrive too early.
func (p *peer) followsStream(s Slot) bool {
	l := p.x.ledger
	return p.stream.active() && l.Live(p.stream.fact) && p.desk.After(s) == l.At(p.stream.fact.Slot).ID.Prefix()
}

func (x *Exchange) mailItem(o *wire.Observation, how form) *packet.Mail {
	x.item.Mail = packet.Mail{Obs: *o, Copies: how.copies, Doubt: how.packing.Doubt, After: how.after}
	return &x.item.Mail
}

func (p *peer) streamLetter(s Slot, size int) {
	l := p.x.ledger
	if p.stream.start(p.chunk(size), l.Ref(l.Letter(s).Entry)) {
		p.desk.Sent(s, true)
	} else {
		p.desk.Skip(s)
	}
}

// reviewMail has every desk look again at the mail that it put off.
func (x *Exchange) reviewMail() {
	for _, p := range x.peers {
		p.desk.Resume()
		p.wake = 0
	}
}

// Synced lets go on what waited for the host's sync.
func (x *Exchange) Synced() {
	for _, p := range x.peers {
		p.desk.Synced()
		p.wake = 0
	}
}

// Expecting is the custody.Expecting.
func (x *Exchange) Expecting(to *wire.NodeID) bool {
	for _, p := range x.peers {
		if p.known && p.id.Is(to) && p.mailTries < 4 && p.desk.Owes() || !p.known && x.now < p.lastHeard+4*p.flight.timeout() {
			return true
		}
	}
	return false
}
