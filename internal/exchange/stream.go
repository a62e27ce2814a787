package exchange

import (
	"math/bits"

	"github.com/tines/tines/internal/classic"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// stream is the one observation that is crossing to a peer in pieces.
type stream struct {
	form        form
	size, chunk int
	count       uint8
	// unsent and unacked have a bit for each piece.
	unsent, unacked uint64
	number          uint8
	// fact is what it carries, and ticket its place in the queue unless it is mail.
	fact    index.Ref
	ticket  Slot
	id      wire.ID
	refused bool
	buffer  *streamBuffer
}

// form is what it takes, beside its record, to encode an observation the same again.
type form struct {
	ageMS   uint64
	at      Tick
	packing packet.Packing
	copies  uint8
	after   uint64
}

// streamBuffer holds a stream's bytes. Where RAM is fixed all peers share one, and
// a stream that finds it taken fills it again from the store.
type streamBuffer struct {
	owner *stream
	bytes [packet.MaxItem]byte
}

func (s *stream) active() bool { return s.unacked != 0 }

// start cuts what has been encoded into chunks, and reports whether it can.
func (s *stream) start(chunk int, fact index.Ref) bool {
	s.chunk, s.count, s.fact, s.ticket = chunk, uint8(classic.Cut(s.size, chunk)), fact, 0
	s.unsent = 1<<s.count - 1
	s.unacked, s.refused = s.unsent, false
	s.number++
	return s.active()
}

// encodeStream puts o in the stream's buffer, and returns its length.
func (p *peer) encodeStream(o *wire.Observation, how form) int {
	x, s := p.x, &p.stream
	b := s.buffer.bytes[:0]
	switch {
	case p.mode == modeClassic:
		b = o.Append(b)
	case o.Addressed:
		b = x.mailItem(o, how).Append(packet.StampOf(how.at).Append(b))
	default:
		x.packer.Reset()
		b, _ = x.packer.Append(packet.StampOf(how.at).Append(b), cap(b), o, how.packing)
	}
	how.ageMS = o.AgeMS
	s.form, s.size, s.buffer.owner = how, len(b), s
	return s.size
}

// piece returns a piece of the stream. If its bytes are neither in the buffer nor
// any longer in the store, it ends the stream and returns nil.
func (p *peer) piece(i int) []byte {
	l, s := p.x.ledger, &p.stream
	if s.buffer.owner != s && l.Live(s.fact) {
		if o := l.Load(p.x.now, s.fact.Slot); o != nil {
			o.AgeMS = s.form.ageMS
			p.encodeStream(o, s.form)
		}
	}
	if s.buffer.owner == s {
		return classic.Fragment(s.buffer.bytes[:s.size], s.chunk, i)
	}
	s.unsent, s.unacked = 0, 0
	if s.ticket != 0 && p.mode != modeClassic {
		p.queue.release(s.ticket)
		p.retryRound()
	}
	p.x.draft.streamEnded = true
	return nil
}

// streamFact starts sending a fact in pieces if no packet could hold it whole.
// It returns false if it had to give the fact up.
func (p *peer) streamFact(o *wire.Observation, how packet.Packing, source Slot) bool {
	s := &p.stream
	if p.encodeStream(o, form{packing: how, at: p.x.now}) <= p.mtu-bareHeader {
		return true
	}
	how.FullName = true
	size := p.encodeStream(o, form{packing: how, at: p.x.now})
	t := p.queue.pop(source)
	if !s.start(p.chunk(size), p.queue.tickets.At(t).fact) {
		p.queue.release(t)
		return false
	}
	s.ticket = t
	return true
}

// chunk returns the size of even pieces, which leave room for a brief ack if that
// costs no extra piece.
func (p *peer) chunk(size int) int {
	count := classic.Cut(size, p.mtu-pieceHeader)
	return (size + count - 1) / max(count, 1)
}

func (p *peer) appendPiece(b []byte) []byte {
	s, d := &p.stream, &p.x.draft
	i := bits.TrailingZeros64(s.unsent)
	data := p.piece(i)
	if data == nil {
		return b
	}
	// The stream has a stamp of its own, so a packet with no other age needs none.
	limit := p.mtu
	if !d.ages && !d.header.Stamped {
		limit += packet.StampLen
	}
	if len(b)+packet.PieceOverhead+len(data) > limit {
		d.crowded = true
		return b
	}
	s.unsent &^= 1 << i
	d.piece, d.stream = uint8(i)+1, s.number
	if s.ticket != 0 {
		d.factBytes += packet.PieceOverhead + len(data)
	} else {
		d.mailBytes += packet.PieceOverhead + len(data)
	}
	return packet.Piece{Number: s.number, Index: uint8(i), Count: s.count, Data: data}.Append(b)
}

// hearPiece joins a piece to its stream, and takes the item once it is whole.
func (p *peer) hearPiece(piece packet.Piece) bool {
	x := p.x
	age := int8(p.inStream - piece.Number)
	if p.streaming && age >= 0 && age < 16 && (age > 0 || p.joined) {
		return age > 0 || p.joinedStored // a repeat
	}
	p.inStream, p.streaming, p.joined = piece.Number, true, false
	p.activeAt, p.dataPackets = x.now, p.dataPackets+1
	whole, done := p.partial.Add(&wire.Frag{ID: wire.ID{piece.Number}, Index: piece.Index, Count: piece.Count, Data: piece.Data})
	if !done {
		return true
	}
	p.joined, p.joinedStored = true, false
	r := wire.NewReader(whole)
	stamp, stamped := packet.ReadStamp(&r)
	if !stamped || !packet.ValidItems(r.Rest(), &x.item, &x.unpacker) {
		x.drop(p.addr, Malformed, 0)
		return false
	}
	waited, ok := p.transit.measure(x.now, stamp, p.usualRoundTrip())
	if !ok {
		p.retryRound()
		return false
	}
	p.joinedStored = x.item.Read(&r) && p.hearItem(&x.item, waited, false)
	return p.joinedStored
}
