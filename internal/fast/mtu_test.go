package fast

import "testing"

func TestTheSearchEndsJustBelowThePathsMTU(t *testing.T) {
	for path := baseMTU; path <= 1400; path += 37 {
		var m mtuSearch
		m.reset(1400)
		send := func(now Tick, path int) {
			for range 50 {
				p := sentPacket{size: uint16(m.limit(now))}
				m.onSent(&p)
				if int(p.size) <= path {
					m.onAcked(now, &p)
				} else {
					m.onLost(now, &p)
				}
				m.fallBack()
			}
		}
		send(0, path)
		equal(t, m.size <= path && m.size > path-closeEnough, true)
		send(raiseEvery, 1400)
		equal(t, m.state, wholeMTU)
	}
}

func TestOneBurstOfLossesIsNoBlackHole(t *testing.T) {
	var m mtuSearch
	m.reset(1400)
	for range 10 {
		for range 30 {
			m.onLost(0, &sentPacket{size: 1400})
		}
		equal(t, m.fallBack(), false)
		m.onAcked(0, &sentPacket{size: 1400})
	}
}
