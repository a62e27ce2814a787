package fast

const (
	// baseMTU is a frame that crosses any IP path: 576 bytes, less IP, UDP and encryption.
	baseMTU = 512
	// blackHoleAfter is how many acks of small packets must show large ones lost, with none
	// arriving in between. One burst that overflows a queue makes only one.
	blackHoleAfter = 3
	// A size is given up after probeTries, and the search ends within closeEnough bytes.
	probeTries, closeEnough = 3, 32
	// raiseEvery is how often the link's own MTU is tried again, in ms.
	raiseEvery = 30_000
)

type mtuState uint8

const (
	wholeMTU  mtuState = iota // nothing speaks against the link's MTU
	raising                   // probes try the link's MTU
	searching                 // probes try half way to the least size that failed
	foundMTU                  // until raiseAt
)

// mtuSearch finds the largest packet that crosses the path, with no help from ICMP, as in
// RFC 8899. A probe is an ordinary packet that is allowed to be larger, so a path with little
// to carry is not probed.
type mtuSearch struct {
	state mtuState
	// size is the largest that is taken to cross, ceiling the largest that may, and link the link's MTU.
	size, ceiling, link int
	// strikes counts such acks since a packet as large as the least that was lost arrived.
	// struck says that the ack being taken is one.
	strikes, leastLost int
	struck             bool
	// failures counts the probes lost in a row.
	failures int
	probing  bool
	raiseAt  Tick
}

func (m *mtuSearch) reset(link int) { *m = mtuSearch{size: link, ceiling: link, link: link} }

// limit returns how large the next packet may be.
func (m *mtuSearch) limit(now Tick) int {
	if m.state == foundMTU && now >= m.raiseAt {
		m.state, m.ceiling = raising, m.link
	}
	switch {
	case m.probing:
	case m.state == raising:
		return m.ceiling
	case m.state == searching:
		return (m.size + m.ceiling + 1) / 2
	}
	return m.size
}

func (m *mtuSearch) onSent(p *sentPacket) {
	p.mtuProbe = int(p.size) > m.size
	m.probing = m.probing || p.mtuProbe
}

func (m *mtuSearch) onAcked(now Tick, p *sentPacket) {
	if int(p.size) >= m.leastLost {
		m.strikes, m.struck = 0, false
	}
	if p.mtuProbe {
		m.probing, m.failures, m.size = false, 0, max(m.size, int(p.size))
		m.conclude(now)
	}
}

func (m *mtuSearch) onLost(now Tick, p *sentPacket) {
	switch size := int(p.size); {
	case p.mtuProbe:
		m.probing = false
		m.failures++
		if m.failures == probeTries {
			m.state, m.ceiling, m.failures = searching, size-1, 0
			m.conclude(now)
		}
	case size > baseMTU && size <= m.size:
		if m.strikes == 0 && !m.struck || size < m.leastLost {
			m.leastLost = size
		}
		m.struck = true
	}
}

func (m *mtuSearch) conclude(now Tick) {
	if m.size == m.link {
		m.state = wholeMTU
	} else if m.state == searching && m.ceiling-m.size < closeEnough {
		m.state, m.raiseAt = foundMTU, now+raiseEvery
	}
}

// fallBack follows an ack. If large packets have stopped arriving it goes down to the base,
// and reports true. Should it have been an outage, the first probe undoes that.
func (m *mtuSearch) fallBack() bool {
	if m.struck {
		m.struck = false
		m.strikes++
	}
	if m.strikes < blackHoleAfter {
		return false
	}
	m.state, m.size, m.ceiling, m.strikes, m.failures = raising, baseMTU, m.link, 0, 0
	return true
}
