package fast

import (
	"math/bits"

	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

type cutState uint8

const (
	notCutting cutState = iota
	cuttingFact
	cuttingMail
)

// fragmenter sends one observation at a time that no packet can hold, as Pieces.
type fragmenter struct {
	*path
	facts  *factSender
	cutter fragment.Cutter
	form   form
	// unsent and unacked have a bit for each piece.
	unsent, unacked uint64
	// entry is what is being sent, and queued its place in the fact queue unless it is mail.
	entry  index.Ref
	queued Slot
	state  cutState
	// number counts what has been cut.
	number uint8
	// result is the worst that the peer has said of a piece.
	result verdict
}

// form is what it takes, beside its record, to encode an observation the same again.
type form struct {
	ageMS   uint64
	at      Tick
	after   uint64
	packing packing
	copies  uint8
}

func (f *fragmenter) init(p *path, facts *factSender) {
	f.path, f.facts, f.cutter.Buffer = p, facts, p.CutBuffer
}

func (f *fragmenter) reset() { f.state, f.unsent, f.unacked = notCutting, 0, 0 }

// giveUp drops pieces that were cut for a larger MTU. A fact is queued again, and mail waits for its retry.
func (f *fragmenter) giveUp() {
	if f.state == cuttingFact {
		f.facts.queue.push(f.queued)
	}
	f.reset()
}

func (f *fragmenter) hasData() bool { return f.unsent != 0 }

// stale reports whether the pieces have stood for so many hours that their stamp would soon
// read as recent.
func (f *fragmenter) stale() bool {
	return f.state != notCutting && f.Now > f.form.at+packet.StampWrap/4
}

// encode fills the cutter with a stamp and an item. The packer must have been reset, and given any base.
func (f *fragmenter) encode(o *wire.Observation, how form) {
	b := packet.StampOf(how.at).Append(f.cutter.Space())
	if o.Addressed {
		b = f.group.mailItem(o, how).Append(b)
	} else {
		b, _ = f.group.packer.Append(b, cap(b), o, &how.packing.Packing)
	}
	f.cutter.Fill(b)
	f.form = how
	f.form.ageMS = o.AgeMS
}

// startFact starts on the first fact of a source, unless an emptier packet could hold it whole.
func (f *fragmenter) startFact(entry Slot, how *packing, source Slot) {
	f.group.packer.Reset()
	o := f.facts.load(entry, how)
	if o == nil {
		return // the next packet gives it up
	}
	f.encode(o, form{packing: *how, at: f.Now})
	if bareHeader+f.cutter.Len() <= f.mtu.size {
		return
	}
	queue := &f.facts.queue
	f.queued = queue.pop(source)
	if !f.start(cuttingFact, queue.pool.At(f.queued).fact) {
		queue.release(f.queued)
		f.Wake = 0
	}
}

// start cuts what has been encoded, and reports whether it can. The pieces are even, which
// leaves room for a brief ack if that costs no extra piece.
func (f *fragmenter) start(state cutState, entry index.Ref) bool {
	size := f.cutter.Len()
	count := fragment.Count(size, f.mtu.size-bareHeader-packet.PieceOverhead)
	if count == 0 || !f.cutter.Cut((size+count-1)/count) {
		return false
	}
	f.state, f.entry, f.result = state, entry, allStored
	f.unsent = 1<<f.cutter.Count - 1
	f.unacked = f.unsent
	f.number++
	return true
}

// refill reports whether the bytes are at hand, after fetching them again if another peer took the buffer.
func (f *fragmenter) refill() bool {
	if !f.cutter.Filled() && f.Ledger.Index.Live(f.entry) {
		f.group.packer.Reset()
		if o := f.facts.load(f.entry.Slot, &f.form.packing); o != nil {
			o.AgeMS = f.form.ageMS
			f.encode(o, f.form)
		}
	}
	return f.cutter.Filled()
}

// append adds the first piece that is due, which ends the packet.
func (f *fragmenter) append(out *builder) {
	if !f.hasData() {
		return
	}
	if !f.refill() {
		if f.state == cuttingFact {
			f.facts.queue.release(f.queued)
			out.unreadable = true
		}
		f.reset()
		f.Wake = 0
		return
	}
	i := bits.TrailingZeros64(f.unsent)
	piece := packet.Piece{Number: f.number, Index: uint8(i), Count: f.cutter.Count, Data: f.cutter.Fragment(i)}
	piece.Final = f.pipelined() && piece.Index+1 == piece.Count
	size := packet.PieceOverhead + len(piece.Data)
	// The pieces have a stamp of their own, so they can use the room kept for the packet's.
	if !out.stamped {
		size -= packet.StampLen
	}
	if !out.fits(size) {
		out.crowded = true
		return
	}
	cost := &out.cost.Fact
	if f.state == cuttingMail {
		cost = &out.cost.Mail
	}
	out.grow(piece.Append(out.bytes), cost)
	out.sent.piece, out.sent.cut = piece.Index+1, f.number
	out.sent.relies = f.form.packing.relies
	f.unsent &^= 1 << i
	if piece.Final {
		f.facts.queue.pool.At(f.queued).next, out.sent.facts = 0, f.queued
		f.reset()
	}
}

// pipelined reports whether the next fact may follow this one's pieces at once. The fact then
// counts as part of the last piece's packet, and is sent again whole if any piece is lost.
// With so few pieces that costs less than a round trip for each fact.
func (f *fragmenter) pipelined() bool { return f.state == cuttingFact && f.mtu.size >= baseMTU }

// bitOf returns the bit of a packet's piece, or 0 if it has none of what is being sent now.
func (f *fragmenter) bitOf(p *sentPacket) uint64 {
	if p.piece == 0 || p.cut != f.number || f.state == notCutting {
		return 0
	}
	return 1 << (p.piece - 1)
}

func (f *fragmenter) onLost(p *sentPacket) { f.unsent |= f.bitOf(p) }

func (f *fragmenter) onAcked(p *sentPacket) {
	bit := f.bitOf(p)
	if bit == 0 {
		return
	}
	f.result = max(f.result, f.facts.verdictOn(p))
	f.unacked &^= bit
	if f.unacked != 0 {
		return
	}
	if f.state == cuttingFact {
		f.facts.settle(f.queued, f.result)
	}
	f.reset()
}

type joinState uint8

const (
	notJoining joinState = iota
	joining
	joined
)

// reassembler follows which of the peer's observations is being joined.
type reassembler struct {
	state  joinState
	number uint8
	// facts is what became of it, once joined.
	facts verdict
}

// repeats reports whether a piece belongs to something that is done with, and if so
// what to say of it.
func (r *reassembler) repeats(piece packet.Piece) (repeat bool, facts verdict) {
	const remembered = 16
	switch behind := r.number - piece.Number; {
	case r.state == notJoining || behind >= remembered:
		return false, allStored
	case behind > 0:
		return true, allStored
	}
	return r.state == joined, r.facts
}

// incomplete reports whether an item was the final piece of something that has not been joined.
func (r *reassembler) incomplete(it *packet.Item) bool {
	return it.Kind == packet.KindPiece && it.Piece.Final && (r.state == joining || r.number != it.Piece.Number)
}

// add returns the whole once every piece has come.
func (r *reassembler) add(joiner *fragment.Joiner, piece packet.Piece) (whole []byte, done bool) {
	r.state, r.number = joining, piece.Number
	whole, done = joiner.Add(&wire.Frag{ID: wire.ID{piece.Number}, Index: piece.Index, Count: piece.Count, Data: piece.Data})
	if done {
		r.state, r.facts = joined, someRefused
	}
	return whole, done
}
