package robot

import (
	"bytes"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// quota shares out the log's reserve while the disk is full. Trimming frees nothing then,
// so what counts is what each topic has taken since, and not what it holds.
type quota struct {
	// reserve is the room that there was at first, and room what was last left of it.
	reserve, room int64
	// taken is by topic, and members counts the topics and families in each family.
	taken   map[string]int64
	members map[string]int64
}

// allows reports whether a record may take some of the room, and if so counts it.
func (a *quota) allows(r *store.Record, room int64) bool {
	// A compaction has won room back.
	if a.taken == nil || room > a.room+a.reserve/4 {
		*a = quota{reserve: room, taken: map[string]int64{}, members: map[string]int64{}}
	}
	a.room = room
	name, kept := r.Obs.Topic, a.reserve/4
	switch {
	case r.Marks.IsNote() || IsOwn(name) || r.Obs.Kind() != wire.KindData:
		return true
	case r.Obs.Addressed: // mail is a family apart, with more of the room
		name, kept = append([]byte(OwnPrefix), name...), a.reserve/16
	}
	topic, families := string(name), familiesOf(name)
	taken := a.taken[topic] + int64(r.Obs.Len())
	// The load is what would be taken if every family, and every member of each, took as much.
	load := taken
	for _, family := range families {
		load = min(load*max(a.members[family], 1), room)
	}
	if load > room/2 || room < kept {
		return false
	}
	for i, isNew := len(families)-1, a.taken[topic] == 0; i >= 0 && isNew; i-- {
		isNew = a.members[families[i]] == 0
		a.members[families[i]]++
	}
	a.taken[topic] = taken
	return true
}

// familiesOf returns a name for each family of a topic, from the outermost.
func familiesOf(topic []byte) []string {
	families := []string{"all"}
	for i, c := range topic {
		if c == '/' {
			families = append(families, string(topic[:i+1]))
		}
	}
	if !bytes.Contains(topic, []byte("/")) {
		families = append(families, "no slash")
	}
	return families
}
