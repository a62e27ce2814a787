package transport

import "github.com/tines/tines/wire"

// Host is what a Link needs of the program that runs it.
type Host struct {
	// ID is the node that the link serves.
	ID wire.NodeID
	// Now reads the clock that the node runs on, real or virtual.
	Now func() wire.Tick
	// Wake asks for a poll soon, because a frame came or Busy cleared. It may be
	// called from any goroutine, so it must not block.
	Wake func()
}

// Link is a Transport with timers and resources of its own. Its methods are all
// called from one goroutine, and its timers run inside Poll. When Send returns
// ErrBusy, no part of the frame leaves, then or later. After that, or after a
// Pacer has said that it is not ready, the link calls Wake once it has room.
type Link interface {
	Transport
	Profiler
	// Identify says which node the link takes to be at an address. An open link
	// knows by the time it raises Contact, or else the next frame tells.
	Identify(Addr) (wire.NodeID, bool)
	// NextPoll says when Poll is next due if nothing calls Wake.
	NextPoll() wire.Tick
	// Health lists what is wrong now. Having nobody in range is not a problem.
	Health() []Problem
	// Close returns once the link's goroutines have ended. After it, Send
	// returns ErrUnreachable and Poll returns nothing.
	Close() error
}

// Problem is a fault that an operator can act on.
type Problem struct {
	// Code is a stable name for scripts, such as "wrong_key".
	Code string `json:"code"`
	Text string `json:"text"`
	// Next is the step that cures it.
	Next string `json:"next"`
}

// Noter is a Link that can explain a silence which may be no fault.
type Noter interface {
	// Notes returns sentences for an operator.
	Notes() []string
}

// Notes asks a Noter. Any other link has none.
func Notes(l Link) []string {
	if noter, ok := l.(Noter); ok {
		return noter.Notes()
	}
	return nil
}

// Gate is a Link that spends little on strangers, given a wrapper that can tell
// them from members of the fleet.
type Gate interface {
	// Restrict makes every address a stranger until it is admitted. Frames are
	// opaque from then on. It is called before the first Poll.
	Restrict(Badge)
	// Admit says that a member is at an address, until that is Lost.
	Admit(Addr)
}

// BadgeLen is the length of a badge.
const BadgeLen = 4

// Badge marks the beacons of a fleet, so that a slow radio need not try a
// handshake with everyone it hears. A badge can be replayed, and admits nobody.
type Badge interface {
	// AppendBadge appends the badge of the beacons sent from an address.
	AppendBadge(dst []byte, from Addr) []byte
	// CheckBadge judges a badge. An empty one stands for an open link's beacon.
	CheckBadge(badge []byte, from Addr) bool
}

// OwnIDProblem is what any link reports on meeting a node with our own id.
func OwnIDProblem() Problem {
	return Problem{
		Code: "own_id",
		Text: "another running node has this node's id",
		Next: "give the copied robot an identity of its own: stop it, remove its state folder, and give it its own file from `tines fleet`, or one with no node_id or signing_key",
	}
}

// KeyedPeerProblem is what an open link reports on hearing a keyed one.
func KeyedPeerProblem() Problem {
	return Problem{
		Code: "keyed_peer",
		Text: "heard a node whose link is keyed, and this one is open",
		Next: `to meet it, remove "open" from this link and copy its fleet key here`,
	}
}
