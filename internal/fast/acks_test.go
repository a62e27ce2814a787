package fast

import (
	"testing"

	"github.com/tines/tines/internal/packet"
)

func TestNewsIsAckedFourTimes(t *testing.T) {
	var a ackTracker
	a.add(65535, someRefused)
	for n := range uint16(4) {
		a.add(n, allStored)
		equal(t, a.brief(), packet.Acks{Last: n, Got: 4<<n - 1, Refused: 2 << n})
		a.onSent()
		equal(t, a.brief(), packet.Acks{})
	}
	a.add(5, allStored)
	equal(t, a.brief(), packet.Acks{Last: 5, Got: 0b11101})
}

func TestAnAckIsOverdueBeforeItsMaskRunsOut(t *testing.T) {
	a := ackTracker{due: true}
	for n := range uint16(packet.AckWindow / 2) {
		equal(t, a.overdue(), false)
		a.add(n, allStored)
	}
	equal(t, a.overdue(), true)
}
