package fast

import (
	"github.com/tines/tines/internal/bbr"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

const (
	// A fixed window starts at firstWindow packets, and timeouts can bring it down to minWindow.
	firstWindow, minWindow = 32, 4
	// ackEvery bounds the time for which a lost packet goes unnoticed, in ms.
	ackEvery = 3000
	// slowestRouted is the least rate, in bytes a second, of a link that may lead through routers.
	slowestRouted = 16_000
)

type pacingMode uint8

const (
	// linkPaced is for a radio that is itself the bottleneck, and for fixed tables. The link
	// says when it is ready, and a small window bounds what a loss can cost.
	linkPaced pacingMode = iota
	// pathPaced is for a path that may have queues which the link cannot see.
	pathPaced
)

// pacer decides when the next packet may go, and whether it should ask for an ack.
type pacer struct {
	mode pacingMode
	// bbr is nil where tables are fixed.
	bbr *bbr.Controller
	// window is how many packets may be in flight, and maxWindow how many ever can.
	window, maxWindow int
	// unasked counts the packets sent since unaskedAt without asking for an ack.
	unasked   int
	unaskedAt Tick
}

func (p *pacer) reset(sizes *session.Sizes, rate, mtu int) {
	*p = pacer{bbr: p.bbr, window: min(sizes.Window.Max, firstWindow), maxWindow: min(sizes.Window.Max, packet.AckWindow)}
	if p.bbr != nil && mtu > baseMTU && (rate == 0 || rate >= slowestRouted) {
		p.mode, p.window, p.maxWindow = pathPaced, sizes.Window.Max, sizes.Window.Max
		p.bbr.Reset(mtu)
	}
}

// sendAt returns when another packet may join those in flight, or Never if that takes an ack.
func (p *pacer) sendAt(inFlight int) Tick {
	switch {
	case inFlight >= p.window:
		return wire.Never
	case p.mode == pathPaced:
		return p.bbr.SendAt()
	}
	return 0
}

// onSent notes a packet, and reports whether it should ask for an ack. more says that another
// is sure to follow, inFlight counts this one too, and a pause longer than timeout would draw a probe.
func (p *pacer) onSent(now Tick, sent *sentPacket, more bool, inFlight int, timeout Tick) (askAck bool) {
	every, within := max(p.window/4, 2), Tick(ackEvery)
	if p.mode == pathPaced {
		sent.delivery = p.bbr.OnSent(now, int(sent.size), more)
		every, within = min(max(p.bbr.Window()/4, 2), packet.AckWindow/4), bbr.BunchTime
	}
	if p.unasked == 0 {
		p.unaskedAt = now
	}
	p.unasked++
	return !more || p.unasked >= every || now >= p.unaskedAt+within || p.sendAt(inFlight) > now+timeout/2
}

func (p *pacer) onAskedAck() { p.unasked = 0 }

func (p *pacer) onAcked(sent *sentPacket) {
	p.window = min(p.window+1, p.maxWindow)
	if p.mode == pathPaced {
		p.bbr.OnArrived(int(sent.size))
	}
}

func (p *pacer) onLost(sent *sentPacket) {
	if p.mode == pathPaced {
		p.bbr.OnLost(int(sent.size))
	}
}

// onAck follows onAcked and onLost for all that one ack showed. last is the last that it covered.
func (p *pacer) onAck(now Tick, last *sentPacket) {
	if p.mode == pathPaced {
		p.bbr.OnAck(now, &last.delivery)
	}
}

// onSilence follows each probe after the first few.
func (p *pacer) onSilence() {
	if p.mode == linkPaced {
		p.window = max(p.window/2, min(minWindow, p.maxWindow))
	}
}

// restart follows losses that were not congestion's doing.
func (p *pacer) restart() {
	if p.mode == pathPaced {
		p.bbr.Restart()
	}
}
