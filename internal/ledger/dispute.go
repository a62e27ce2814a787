package ledger

import (
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// disputes is the topics on which a doubtful age may decide what is believed. Two nodes
// that hold the same facts would never compare their ages otherwise.
type disputes struct {
	// doubted says that some age has been in doubt in this run.
	doubted bool
	topics  table.Set
	// cursor and turn go round the topics, and round the rivals on each.
	cursor Slot
	turn   int
	// News counts the changes after which a peer is worth asking again.
	News uint32
}

// disputeScan is how many topics one call looks at.
const disputeScan = 64

// dispute has a topic looked at, if it has several series.
func (a *Ages) dispute(topic Slot, news bool) {
	d := &a.disputes
	if !d.doubted || a.index.OnlySeries(a.index.Topic(topic)) != 0 {
		return
	}
	d.topics.Add(topic)
	if news {
		d.cursor = topic - 1
		d.News++
	}
}

// Disputes returns how many topics may be in dispute, and a number that changes with any news of them.
func (a *Ages) Disputes() (topics int, news uint32) {
	return a.disputes.topics.Len(), a.disputes.News
}

// NextDispute returns the fact that is believed on some topic, and another that may be
// younger. It returns zeros if it found none this time.
func (a *Ages) NextDispute() (believed, rival Slot) {
	d := &a.disputes
	for i := 0; i < disputeScan && d.topics.Len() > 0; i++ {
		d.cursor = d.topics.After(d.cursor)
		if d.cursor == 0 {
			d.turn++
			continue
		}
		believed, rival = a.disputeOn(d.cursor)
		if rival != 0 {
			return believed, rival
		}
		d.topics.Remove(d.cursor)
	}
	return 0, 0
}

func (a *Ages) disputeOn(topic Slot) (believed, rival Slot) {
	facts := a.index.Topic(topic).Facts.Tree
	for s := a.index.NextSeries(facts, 0); s != 0; s = a.index.NextSeries(facts, s) {
		if believed == 0 || a.LikelyBorn(s) > a.LikelyBorn(believed) {
			believed = s
		}
	}
	// Each rival in turn: the one whose hash is least this time.
	var least uint64
	for s := a.index.NextSeries(facts, 0); s != 0; s = a.index.NextSeries(facts, s) {
		hash := wire.Mix(uint64(a.disputes.turn)<<32 | uint64(s))
		if s != believed && a.mayBeYounger(s, believed) && (rival == 0 || hash < least) {
			rival, least = s, hash
		}
	}
	return believed, rival
}

// mayBeYounger reports whether doubt leaves it open that s was written after other.
func (a *Ages) mayBeYounger(s, other Slot) bool {
	doubt := a.Doubt(other)
	return doubt == packet.Unbounded || doubt+a.Doubt(s) != 0 && a.index.Born(a.index.At(s)) > a.index.Born(a.index.At(other))-doubt.MS()
}
