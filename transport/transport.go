// Package transport is the contract between a node and a link. Its subpackages
// are the links, and transporttest checks an implementation.
//
// This package is part of the core, so it does no I/O.
package transport

// Addr is a transport's handle for one peer. It says nothing of who the peer is.
type Addr uint64

// EventKind says what a link noticed.
type EventKind uint8

const (
	// Contact says that a peer is in range. Repeated for a peer already in
	// range, it says that the path changed, and the exchange starts afresh.
	Contact EventKind = iota + 1
	// Lost says that a peer is out of range.
	Lost
	// Frame is a datagram from a peer. One from a new address implies Contact.
	Frame
)

// Event is something that a link noticed.
type Event struct {
	Kind  EventKind
	Addr  Addr
	Frame []byte
}

// Transport moves datagrams, which may be lost, repeated or reordered, and says
// who is in range. The node calls it from one goroutine, and no call may block.
type Transport interface {
	// Poll returns the next event, if any. Frame is valid until the next Poll.
	Poll() (Event, bool)
	// Send keeps no reference to frame. After ErrBusy or ErrUnreachable the node
	// keeps the frame and tries again; after ErrTooLarge it gives the frame up.
	Send(to Addr, frame []byte) error
	// MTU returns the largest frame that Send takes. From 85 up, every
	// observation can cross; more than 1500 is not used.
	MTU(to Addr) int
}

// Pacer is a Transport that can say beforehand whether it has room for a frame. The node
// then chooses what to send at the last moment, so an alarm never waits behind a frame
// that it composed earlier.
type Pacer interface {
	// Ready reports whether a Send that follows at once would not return ErrBusy. The node
	// asks only when it has something to send.
	Ready(to Addr) bool
}

// Ready asks a Pacer, and takes any other transport to be ready.
func Ready(t Transport, to Addr) bool {
	pacer, ok := t.(Pacer)
	return !ok || pacer.Ready(to)
}

// Profiler is a Transport that knows more about the path to a peer. The node
// asks at each Contact.
type Profiler interface {
	Profile(to Addr) Profile
}

// Profile describes the path to a peer. The zero value suits any open link.
type Profile struct {
	// Rate is a rough number of bytes a second, or 0 if unknown. It only seeds
	// timers, which then follow what the node measures.
	Rate int
	// NoClassic says that no classic node can be at the other end.
	NoClassic bool
	// Quiet says that the link knows by itself who is alive, so a settled pair
	// need say nothing.
	Quiet  bool
	Filter Filter
}

// Filter limits what a path carries. The zero value passes everything.
type Filter struct {
	// Prefixes, if any, are the only topics sent.
	Prefixes [][]byte
	// MaxPayload, if above 0, is the largest payload sent.
	MaxPayload int
	// LatestOnly sends only each observer's latest fact on a topic. Mail passes.
	LatestOnly bool
}

// Error is a constant error, which costs a microcontroller no heap.
type Error uint8

// The errors of Send. They may be wrapped.
const (
	ErrBusy Error = iota + 1
	ErrUnreachable
	ErrTooLarge
)

func (e Error) Error() string {
	switch e {
	case ErrBusy:
		return "link is busy"
	case ErrTooLarge:
		return "frame exceeds the link's MTU"
	default:
		return "peer is unreachable"
	}
}
