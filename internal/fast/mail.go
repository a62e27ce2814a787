package fast

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

// mailSender puts the custody session's offers, messages and verdicts in packets. An ack of a
// packet settles none of them: each message has a state of its own in package custody, which
// moves on the peer's verdict or on a timer.
type mailSender struct {
	*path
	custody    custody.Session
	fragmenter *fragmenter
	control    *controlQueue
}

func (m *mailSender) init(p *path, fragmenter *fragmenter, control *controlQueue) {
	m.path, m.fragmenter, m.control = p, fragmenter, control
	m.custody = custody.Session{Queue: &p.Mail, Encounters: &p.Encounters}
}

func (m *mailSender) reset() {
	m.custody.Close()
	m.custody.Passed = false
}

func (m *mailSender) retryWait() Tick { return max(2*m.rtt.timeout(), 100) }

// advance repeats the offers that have gone unanswered for too long.
func (m *mailSender) advance() {
	m.custody.Advance(m.Now, m.retryWait(), m.fragmenter.state == cuttingMail)
}

// added follows a new message.
func (m *mailSender) added(message Slot) {
	if m.Ledger.Mail.At(message).Kind != wire.KindData {
		m.custody.Noticed(message)
		m.Wake = 0
	}
}

// append adds the offers and messages that are in a line.
func (m *mailSender) append(out *builder, line custody.List) {
	before := len(out.bytes)
	for more := true; more && out.fits(packet.MaxOffer); {
		switch s, body := m.custody.Next(line); {
		case s == 0:
			more = false
		case body:
			more = m.appendMessage(out, s)
		default:
			out.grow(m.custody.Offer(m.Now, s).Append(out.bytes), &out.cost.Mail)
		}
	}
	if len(out.bytes) > before {
		out.stamped, out.hasTransit = true, line == custody.Transit
		m.custody.Arm(m.Now, m.retryWait())
	}
}

// appendMessage reports whether another may follow.
func (m *mailSender) appendMessage(out *builder, s Slot) bool {
	if !m.custody.MayDebit() || m.followsFragments(s) {
		return false
	}
	o, copies := m.LoadMessage(s, custody.Half)
	if o == nil {
		return true
	}
	entry := m.Ledger.Mail.At(s).Entry
	how := form{copies: copies, after: m.custody.After(s), at: m.Now}
	how.packing.Doubt = m.Ledger.Ages.Doubt(entry)
	item := m.group.mailItem(o, how)
	if !out.fits(item.Len()) {
		out.crowded = true
		if bareHeader+packet.StampLen+item.Len() > m.mtu.size && m.fragmenter.state == notCutting {
			m.fragmenter.encode(o, how)
			m.startFragments(s)
		}
		return false
	}
	out.grow(item.Append(out.bytes), &out.cost.Mail)
	out.hasMessage = true
	m.sent(s)
	return true
}

func (m *mailSender) startFragments(s Slot) {
	switch {
	case !m.Ledger.Watermark.SyncMail(m.Now):
		m.custody.Postpone(s)
		m.Wake = 0
	case m.fragmenter.start(cuttingMail, m.Ledger.Index.Ref(m.Ledger.Mail.At(s).Entry)):
		m.sent(s)
	default:
		m.custody.Skip(s)
	}
}

func (m *mailSender) sent(s Slot) {
	m.custody.Sent(s)
	m.Traffic.Transfers.Count(m.Ledger.Mail.At(s).Kind)
}

// followsFragments reports whether an order comes after the one that is crossing in pieces,
// and so would arrive too early.
func (m *mailSender) followsFragments(s Slot) bool {
	x, f := m.Ledger.Index, m.fragmenter
	return f.state == cuttingMail && x.Live(f.entry) && m.custody.After(s) == x.At(f.entry.Slot).ID.Prefix()
}

func (g *Group) mailItem(o *wire.Observation, how form) *packet.Mail {
	g.item.Mail = packet.Mail{Obs: *o, Copies: how.copies, Doubt: how.packing.Doubt, After: how.after}
	return &g.item.Mail
}

// hear takes one of the peer's items about mail.
func (m *mailSender) hear(it *packet.Item, waited delay) {
	switch it.Kind {
	case packet.KindOffer:
		it.Offer.Doubt = waited.apply(&it.Offer.AgeMS, it.Offer.Doubt)
		m.reply(it.Offer.Prefix, m.custody.Consider(m.Now, &it.Offer))
	case packet.KindMail:
		it.Mail.Doubt = waited.apply(&it.Mail.Obs.AgeMS, it.Mail.Doubt)
		id, outcome, verdict := m.custody.Take(m.Now, &it.Mail)
		m.reply(id.Prefix(), verdict)
		if outcome == ledger.Untrusted {
			m.Drop(session.Untrusted)
		}
	case packet.KindReply:
		m.custody.Hear(it.Reply)
		if !m.custody.Owes() {
			m.ReviewMail()
		}
	case packet.KindMet:
		m.custody.Met(it.Met)
	}
}

// reply queues a verdict. What it says must be true after a power cut.
func (m *mailSender) reply(prefix uint64, verdict packet.Verdict) {
	var after ledger.Change
	if verdict != packet.Want {
		after = m.Ledger.Watermark.Changed()
	}
	m.control.add(packet.Reply{Prefix: prefix, Verdict: verdict}.Append(m.group.scratch[:0]), after)
}

// Met tells the peers whose last copies this node has declined that it has just met a node.
func (g *Group) Met(id *wire.NodeID) {
	for _, s := range g.sessions {
		if s.mail.custody.Passed {
			s.control.add(packet.Met{Recipient: packet.RecipientOf(id)}.Append(g.scratch[:0]), 0)
		}
	}
}
