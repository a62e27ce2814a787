package fast

const (
	minTimeout = 25
	// maxTimeout holds unless two frames take longer. A round trip beyond it is
	// a crowd's doing, and says little of the next.
	maxTimeout = 30_000
)

// rttStats estimates the round trip, as in RFC 6298.
type rttStats struct {
	// smoothed and variation are in eighths of a ms. Until measured, they are a guess.
	smoothed, variation int64
	measured            bool
	// frameTime is the link's own estimate for a full frame, or 0.
	frameTime Tick
	// crowding is how much longer an answer may take for the node's other peers, in ms.
	crowding uint8
}

func (r *rttStats) reset(rate, mtu int) {
	guess, frameTime := int64(160), int64(0)
	if rate > 0 {
		frameTime = 1 + 1000*int64(mtu)/int64(rate)
		guess = 10 + frameTime*5/4
	}
	*r = rttStats{smoothed: 8 * guess, variation: 3 * guess, frameTime: Tick(frameTime)}
}

// setCrowd allows for the bursts in which one fact goes to every peer, and each of them answers.
func (r *rttStats) setCrowd(peers int) { r.crowding = uint8(min(2*max(peers-1, 0), 175)) }

func (r *rttStats) sample(elapsed Tick) {
	rtt := 8 * int64(min(elapsed, r.longest()))
	if !r.measured {
		r.smoothed, r.variation, r.measured = rtt, rtt/2, true
		return
	}
	r.variation += (max(rtt-r.smoothed, r.smoothed-rtt) - r.variation) / 4
	r.smoothed += (rtt - r.smoothed) / 8
}

func (r *rttStats) roundTrip() Tick { return Tick(r.smoothed / 8) }

// timeout is how long an answer may take.
func (r *rttStats) timeout() Tick {
	return min(Tick(max(r.smoothed+max(4*r.variation, r.smoothed/4), 8*(minTimeout+int64(r.crowding)))/8), r.longest())
}

func (r *rttStats) longest() Tick { return max(maxTimeout, 2*r.frameTime) }

// usual is the longest round trip that the link's own pace explains.
func (r *rttStats) usual() Tick {
	if r.frameTime == 0 {
		return maxAirTime
	}
	return 1000 + 16*r.frameTime
}

// framePace is about the time that a frame takes.
func (r *rttStats) framePace() Tick {
	if r.frameTime > 0 {
		return r.frameTime
	}
	return r.roundTrip()
}
