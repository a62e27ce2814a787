package ledger

import (
	"bytes"
	"math"

	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// At a bound only history goes, and only for the sake of a topic whose load is no greater.
// What would not become history may take room only while its load is at most headroom times
// the room that is left to it. So chatter is refused while a seventeenth of the store is
// still free, and a small family is not refused until nothing is.
const headroom = 16

// free returns the weight that fits within the bounds, for records of so many bytes.
func (l *Ledger) free(size int) int64 {
	records := int64(math.MaxInt32)
	if l.cfg.MaxFacts > 0 {
		records = int64(l.cfg.MaxFacts - l.index.Len())
	}
	if l.cfg.MaxBytes > 0 {
		records = min(records, (l.cfg.MaxBytes-l.index.Bytes())/int64(size))
	}
	return max(records, 0) * l.index.Weigh(size)
}

// makeRoom evicts what it may for o, and reports whether o is then within the bounds.
func (l *Ledger) makeRoom(now wire.Tick, o *wire.Observation) bool {
	size := index.BytesOf(o)
	facts, mail := l.index.Weight()
	if l.free(size)*headroom <= facts+mail && !l.mayTakeRoom(o, size) {
		return false
	}
	// A store that is over its bound, which may have been lowered, comes down by degrees.
	const mostAtOnce = 64
	for evicted := 0; l.free(size) == 0 && evicted < mostAtOnce; evicted++ {
		if !l.evict(now, o) {
			return false
		}
	}
	return true
}

func (l *Ledger) mayTakeRoom(o *wire.Observation, size int) bool {
	if o.Kind() != wire.KindData || l.supersededBy(o) != 0 {
		return true
	}
	facts, mail := l.index.Weight()
	load, weight := l.loadOf(o), l.index.Weigh(size)
	_, history := l.victimFor(o)
	spare := l.free(size) + int64(history+l.Mail.spent.Len())*weight
	return min(load, facts+mail) <= headroom*spare
}

// supersededBy returns the fact that o would turn into history which may be evicted, or 0.
func (l *Ledger) supersededBy(o *wire.Observation) Slot {
	if o.Addressed {
		return 0
	}
	before, _ := l.index.Neighbours(o)
	if before == 0 || l.index.Topic(l.index.At(before).Topic).KeepAll {
		return 0
	}
	return before
}

func (l *Ledger) loadOf(o *wire.Observation) int64 {
	weight := l.index.Weigh(index.BytesOf(o))
	switch {
	case o.Kind() != wire.KindData:
		return 0
	case o.Addressed:
		return l.Mail.families.weightOf(mailFamily(o.Topic)) + weight
	default:
		return l.index.LoadWith(o.Topic, weight)
	}
}

// victimFor returns the topic whose history makes way for o, or 0, and about how much would.
func (l *Ledger) victimFor(o *wire.Observation) (topic Slot, history int) {
	topic, history = l.index.Largest()
	if topic != 0 && l.index.Load(topic)*2 >= l.loadOf(o) {
		return topic, history
	}
	if own := l.index.FindTopic(o.Topic); own != 0 && !o.Addressed && !l.index.Topic(own).KeepAll && l.index.Topic(own).History > 0 {
		return own, int(l.index.Topic(own).History)
	}
	return 0, 0
}

// evict frees a place for o, and reports whether it could.
func (l *Ledger) evict(now wire.Tick, o *wire.Observation) bool {
	var victim Slot
	switch topic, history := l.victimFor(o); {
	case history > l.Mail.spent.Len():
		victim = l.oldestOn(topic, true)
	case l.Mail.spent.Len() > 0:
		victim = l.Mail.At(l.Mail.spent.After(0)).Entry
	default:
		victim = l.supersededBy(o)
	}
	if victim != 0 {
		l.trim(now, victim)
	}
	return victim != 0
}

// refuse counts a peer's broadcast as seen until there is room, or it would be sent at every contact.
func (l *Ledger) refuse(o *wire.Observation) {
	at := packet.Range{Lo: wire.Pos(o.Seq), End: wire.Pos(o.Seq) + 1}
	source := l.index.AddTrimmed(&o.Observer, wire.Lane(o.Seq), at)
	if source == 0 {
		return
	}
	if refused := &l.index.Source(source).Refused; refused.End == 0 {
		*refused = at
	} else {
		*refused = packet.Range{Lo: min(refused.Lo, at.Lo), End: max(refused.End, at.End)}
	}
	l.refusedAt = max(l.refusedAt, l.index.Len())
}

// RetryRefused makes what was refused count as missing again.
func (l *Ledger) RetryRefused() {
	for _, s := range l.index.Sources(packet.AllSources()) {
		l.index.Unsee(s, l.index.Source(s).Refused)
		l.index.Source(s).Refused = packet.Range{}
	}
	l.refusedAt = 0
	l.RetryFull()
	l.Listener.Missing()
}

// mailFamilies weighs the orders under each first segment, in two counters that others
// may share. The lesser is near the truth for a small family beside a large one.
type mailFamilies [2][32]uint32

func mailFamily(topic []byte) uint16 {
	if slash := bytes.IndexByte(topic, '/'); slash >= 0 {
		topic = topic[:slash]
	}
	return uint16(index.HashTopic(topic))
}

func (f *mailFamilies) add(family uint16, weight int64) {
	f[0][family%32] += uint32(weight)
	f[1][family>>8%32] += uint32(weight)
}

func (f *mailFamilies) weightOf(family uint16) int64 {
	return int64(min(f[0][family%32], f[1][family>>8%32]))
}
