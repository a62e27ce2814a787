package fast

import (
	"testing"

	"github.com/tines/tines/internal/bbr"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

func newPacer(rate, mtu int) *pacer {
	p := &pacer{bbr: new(bbr.Controller)}
	p.reset(&session.Sizes{Window: table.Size{Max: 256}}, rate, mtu)
	return p
}

func TestOnlyAPathThatMayBeRoutedIsMeasured(t *testing.T) {
	equal(t, newPacer(0, 1400).mode, pathPaced)
	equal(t, newPacer(0, testMTU).mode, linkPaced)
	equal(t, newPacer(1200, 1400).mode, linkPaced)
}

func TestAFixedWindowGrowsWithAcksAndShrinksWithSilence(t *testing.T) {
	p := newPacer(0, testMTU)
	equal(t, p.sendAt(firstWindow), wire.Never)
	for range 100 {
		p.onAcked(&sentPacket{})
	}
	equal(t, p.window, packet.AckWindow)
	for range 100 {
		p.onSilence()
	}
	equal(t, p.window, minWindow)
}

func TestAnAckIsAskedForBeforeAnyPause(t *testing.T) {
	p := newPacer(0, testMTU)
	equal(t, p.onSent(0, &sentPacket{}, true, 1, 100), false)
	equal(t, p.onSent(0, &sentPacket{}, false, 2, 100), true)
	equal(t, p.onSent(0, &sentPacket{}, true, firstWindow, 100), true)
}
