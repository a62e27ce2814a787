package bbr

import "github.com/tines/tines/wire"

const (
	// filterRounds is for how many rounds a sample counts.
	filterRounds = 10
	// A round lasts a round trip, and at least minRound ms.
	minRound = 5
	// standingQueue is the least delay, in ms, that shows a queue.
	standingQueue = 3
	// BunchTime is the time, in ms, within which acks count as one bunch. A sender should
	// ask for an ack at least this often.
	BunchTime = 5
)

// Snapshot is how delivery stood when a packet was sent.
type Snapshot struct {
	delivered                        int64
	sentAt, deliveredAt, firstSentAt wire.Tick
	// limited says that the sender lacked data, so a sample from it may be too low.
	limited bool
}

type roundKind uint8

const (
	noRound       roundKind = iota // none ended, or one in which the sender lacked data
	clearRound                     // the queue was empty at some time
	queuedRound                    // it never was
	overflowRound                  // it never was, and packets were lost
	lossyRound                     // a quarter of them were lost
)

// peak is the best of one round: the delivery rate, and the bytes acked in one bunch.
type peak struct{ rate, bunch int64 }

// meter measures delivery, as in draft-cheng-iccrg-delivery-rate-estimation.
type meter struct {
	// delivered counts the bytes acked, and deliveredAt is when the last were. firstSentAt
	// is when those were sent.
	delivered, lastDelivered int64
	deliveredAt, firstSentAt wire.Tick
	// Samples are limited until so much has been delivered.
	limitedUntil int64

	peaks [filterRounds]peak
	round uint8
	// The round began at roundAt, with so much delivered. arrived and lost count its packets.
	roundAt        wire.Tick
	roundDelivered int64
	arrived, lost  int
	leastRTT       wire.Tick
	bunchAt        wire.Tick
	bunchBytes     int64
}

func (m *meter) limited() bool { return m.delivered <= m.limitedUntil }

func (m *meter) onSent(now wire.Tick, idle, more bool, inFlight int64) Snapshot {
	if idle {
		m.deliveredAt, m.firstSentAt = now, now
	}
	if !more {
		m.limitedUntil = m.delivered + inFlight
	}
	return Snapshot{delivered: m.delivered, sentAt: now, deliveredAt: m.deliveredAt, firstSentAt: m.firstSentAt, limited: m.limited()}
}

func (m *meter) onArrived(size int) {
	m.delivered += int64(size)
	m.arrived++
}

// onAck takes a sample. It returns the bytes that the ack covered, and what kind of round it ended.
func (m *meter) onAck(now wire.Tick, last *Snapshot, minRTT wire.Tick) (arrived int64, ended roundKind) {
	arrived, m.lastDelivered = m.delivered-m.lastDelivered, m.delivered
	m.deliveredAt, m.firstSentAt = now, last.sentAt
	if now >= m.bunchAt+BunchTime {
		m.bunchAt, m.bunchBytes = now, 0
	}
	m.bunchBytes += arrived

	// Bytes cannot have arrived faster than they were sent, however the acks bunch up.
	interval := max(int64(now-last.deliveredAt), int64(last.sentAt-last.firstSentAt), int64(minRTT), 1)
	sample, p := peak{1000 * (m.delivered - last.delivered) / interval, m.bunchBytes}, &m.peaks[m.round]
	p.rate, p.bunch = max(p.rate, sample.rate), max(p.bunch, sample.bunch)

	m.leastRTT = min(m.leastRTT, now-last.sentAt)
	if last.delivered >= m.roundDelivered && now >= m.roundAt+minRound {
		ended = m.endRound(now, sample, last.limited, minRTT)
	}
	return arrived, ended
}

func (m *meter) endRound(now wire.Tick, latest peak, limited bool, minRTT wire.Tick) roundKind {
	kind, queued := clearRound, m.leastRTT > minRTT+standingQueue
	switch {
	// A small round can lose a quarter by chance, so without a queue it takes more.
	case 4*m.lost >= m.arrived+m.lost && (m.lost >= 8 || m.lost >= 4 && queued):
		kind = lossyRound
		clear(m.peaks[:])
		m.peaks[m.round] = latest
	case limited:
		kind = noRound
	case queued && m.lost > 0:
		kind = overflowRound
	case queued:
		kind = queuedRound
	}
	m.roundAt, m.roundDelivered, m.arrived, m.lost, m.leastRTT = now, m.delivered, 0, 0, wire.Never
	if kind == noRound {
		return kind
	}
	m.round = (m.round + 1) % filterRounds
	m.peaks[m.round] = peak{}
	return kind
}

// bandwidth returns the best recent delivery rate, in bytes a second.
func (m *meter) bandwidth() (rate int64) {
	for i := range m.peaks {
		rate = max(rate, m.peaks[i].rate)
	}
	return rate
}

// bunch returns the most bytes that were recently acked at about one time.
func (m *meter) bunch() (bytes int64) {
	for i := range m.peaks {
		bytes = max(bytes, m.peaks[i].bunch)
	}
	return bytes
}
