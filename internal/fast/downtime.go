package fast

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

const (
	// answerWithin is how long facts are held back for an answer about a gap, in ms.
	answerWithin = 30_000
	// Doubtful ages are compared at the start of a contact and after news, and then ever less often.
	firstCompareWait = 2000
	maxCompareWait   = 1_800_000
)

type downtimeState uint8

const (
	awaitingAnswers downtimeState = iota // facts and mail wait, since their ages may change
	answered                             // or given up on
	comparing                            // doubtful ages have been compared at least once
)

// downtimeQuestions asks the peer how long this node was off, and then about facts whose
// order is in doubt. It answers the peer's questions too. Its items go by the control queue,
// which repeats them if they are lost.
type downtimeQuestions struct {
	*path
	control *controlQueue
	state   downtimeState
	// open has a bit for each question about a gap that has had no answer.
	open     uint8
	giveUpAt Tick
	// The last comparison was at comparedAt, with the ledger's news as it was then.
	comparedAt, wait Tick
	news             uint32
}

func (d *downtimeQuestions) reset() { *d = downtimeQuestions{path: d.path, control: d.control} }

// ask opens the session's questions.
func (d *downtimeQuestions) ask() {
	d.state, d.open, d.giveUpAt = awaitingAnswers, d.askAboutGaps(), d.Now+max(answerWithin, 8*d.rtt.timeout())
}

// askAboutGaps returns a bit for each question.
func (d *downtimeQuestions) askAboutGaps() (asked uint8) {
	for _, ask := range d.Ledger.Ages.Questions(d.group.asks[:0]) {
		d.control.add(ask.Append(d.group.scratch[:0]), 0)
		asked |= 1 << ask.Number
	}
	return asked
}

func (d *downtimeQuestions) advance() {
	if d.state == awaitingAnswers && (d.open == 0 || d.Now >= d.giveUpAt) {
		d.state = answered
	}
}

func (d *downtimeQuestions) nextTimer() Tick {
	if d.state == awaitingAnswers {
		return d.giveUpAt
	}
	return wire.Never
}

func (d *downtimeQuestions) firstWait() Tick { return max(firstCompareWait, 4*d.rtt.timeout()) }

// compareAt returns when doubtful ages are next compared, given that the pair has been idle
// since activeAt.
func (d *downtimeQuestions) compareAt(activeAt Tick) Tick {
	switch topics, news := d.Ledger.Ages.Disputes(); {
	case topics == 0:
		return wire.Never
	case d.state != comparing:
		return activeAt + 1
	case news != d.news:
		return d.comparedAt + d.firstWait()
	}
	return d.comparedAt + d.wait
}

// compare tells the peer, and asks it, about facts whose order is in doubt.
func (d *downtimeQuestions) compare() {
	topics, news := d.Ledger.Ages.Disputes()
	if d.state == comparing {
		d.askAboutGaps() // the peer may have learnt its own by now
	}
	if d.state != comparing || news != d.news {
		d.wait = d.firstWait()
	}
	d.state, d.comparedAt, d.wait, d.news = comparing, d.Now, min(2*d.wait, maxCompareWait), news
	for range min(topics, d.MTU/50) {
		// The believed one goes first, since its age may bound the other's at the peer.
		if believed, rival := d.Ledger.Ages.NextDispute(); rival != 0 {
			d.compareAge(believed)
			d.compareAge(rival)
		}
	}
}

func (d *downtimeQuestions) compareAge(entry Slot) {
	x, doubt := d.Ledger.Index, d.Ledger.Ages.Doubt(entry)
	if doubt != packet.Unbounded {
		d.control.addAnswer(entry, 0)
	}
	if doubt != 0 {
		ask := packet.Ask{Source: x.Source(x.At(entry).Source).Tag, Pos: x.At(entry).Pos()}
		d.control.add(ask.Append(d.group.scratch[:0]), 0)
	}
}

func (d *downtimeQuestions) hearAsk(ask packet.Ask) {
	if entry := d.Ledger.Ages.Asked(ask); entry != 0 {
		d.control.addAnswer(entry, ask.Number)
	} else {
		d.control.add(packet.Answer{Number: ask.Number}.Append(d.group.scratch[:0]), 0)
	}
}

func (d *downtimeQuestions) hearAnswer(answer packet.Answer, waited delay) {
	d.open &^= 1 << answer.Number
	answer.Doubt = waited.apply(&answer.AgeMS, answer.Doubt)
	d.Ledger.Ages.Learn(d.Now, answer)
}
