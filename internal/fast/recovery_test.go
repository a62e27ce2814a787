package fast

import (
	"strings"
	"testing"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

func newWindow(limit, packets int) *sendWindow {
	w := &sendWindow{next: 65530} // the numbers wrap
	w.init(new(rttStats), table.Size{Max: limit})
	w.rtt.reset(0, testMTU)
	w.reset(limit, 0)
	for i := range packets {
		w.add(0, &sentPacket{size: uint16(i)})
	}
	return w
}

func (w *sendWindow) states() (states string) {
	for n := w.oldest; n != w.next; n++ {
		states += string(" .arl"[w.at(n).state])
	}
	return states
}

func TestThreeLaterPacketsShowALoss(t *testing.T) {
	w := newWindow(64, 8)
	w.hear(40, &packet.Acks{Last: w.oldest + 6, Got: 0b1010101, Refused: 0b100})
	equal(t, w.states(), "alalr.a.")
	equal(t, w.rtt.roundTrip(), 40)
	equal(t, w.hear(40, &packet.Acks{Last: w.next, Got: 1}), nil)
}

func TestSilenceDrawsProbesEverLessOften(t *testing.T) {
	w := newWindow(64, 1)
	var waits []Tick
	for range 10 {
		equal(t, w.unansweredSince(), wire.Never)
		now := w.deadline()
		waits = append(waits, now-w.sentAt)
		equal(t, w.expire(now-1, false), false)
		equal(t, w.expire(now, false), true)
		w.add(now, &sentPacket{})
	}
	equal(t, waits[4], 4*waits[0])
	equal(t, w.unansweredSince(), waits[0])
	equal(t, strings.Trim(w.states(), "."), "") // only an ack shows what was lost
}

func TestAFullWindowMakesRoomForItsProbe(t *testing.T) {
	w := newWindow(4, 4)
	w.expire(w.deadline(), false)
	equal(t, w.states(), "l...")
}

func TestAGrowingWindowKeepsItsPackets(t *testing.T) {
	w := newWindow(256, 200)
	for i := range uint16(200) {
		equal(t, w.at(w.oldest+i).size, i)
	}
}
