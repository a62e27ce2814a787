package secure

import (
	"fmt"
	"maps"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// trouble is a reason why a neighbour is not a peer.
type trouble uint8

const (
	wrongKey trouble = iota
	openPeer
	ownID
	wrongID
)

var problems = [...]transport.Problem{
	wrongKey: {
		Code: "wrong_key",
		Text: "heard a node whose fleet key is not among ours",
		Next: "if it is one of ours, give both the same key (files from one `tines fleet` folder, or one key file) and restart",
	},
	openPeer: {
		Code: "open_peer",
		Text: "heard a classic node, or one whose link is open",
		Next: `give it the fleet key; a classic node can only be met on a link with "open": true`,
	},
	ownID: transport.OwnIDProblem(),
	wrongID: {
		Code: "wrong_id",
		Text: "a member of the fleet announced one node id and proved another",
		Next: "restart the robot whose node id was changed",
	},
}

const (
	// troubleMemory is how long a problem is shown after it was last seen.
	troubleMemory = 5 * 60 * 1000
	maxSightings  = 64 // of each trouble
)

func (l *Link) notice(t trouble, at transport.Addr) {
	if l.sightings[t] == nil || len(l.sightings[t]) == maxSightings {
		l.sightings[t] = map[transport.Addr]wire.Tick{}
	}
	l.sightings[t][at] = l.host.Now()
}

// absolve forgets the troubles of an address where a member has turned up. It
// may just have tried a newer key first.
func (l *Link) absolve(at transport.Addr) {
	for _, seen := range l.sightings {
		delete(seen, at)
	}
}

// Health adds to the inner link's problems the neighbours that were refused.
func (l *Link) Health() []transport.Problem {
	health, now := l.inner.Health(), l.host.Now()
	for t, seen := range l.sightings {
		maps.DeleteFunc(seen, func(addr transport.Addr, last wire.Tick) bool {
			at := l.paths[addr]
			return now-last > troubleMemory || at != nil && at.peer != nil
		})
		if len(seen) > 0 {
			health = append(health, problems[t])
		}
	}
	return health
}

// Notes adds the neighbours that answer no handshake. They may be strangers, or a recording.
func (l *Link) Notes() []string {
	notes, silent := transport.Notes(l.inner), 0
	for _, d := range l.dials {
		if d.tries > maxBackoff*len(l.keys) {
			silent++
		}
	}
	if silent > 0 {
		notes = append(notes, fmt.Sprintf("%d heard, with no answer to a handshake; a robot of this fleet may not hear this one", silent))
	}
	return notes
}
