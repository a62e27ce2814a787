package telemetry

import (
	"math"
	"math/rand/v2"
	"time"
)

const (
	cruise = 0.3 // m/s
	// yard is how far the rover strays, in metres, before it turns for home.
	yard = 25
	// maxJitter is the most that a sample comes late by.
	maxJitter = 2 * time.Millisecond
)

// rover is a wheeled robot that wanders on a plane and never stands still.
type rover struct {
	rng     *rand.Rand
	samples uint64
	// due is when the last sample was to be taken, and stamp when it was.
	due, stamp time.Time

	x, y, yaw float64
	// speed and turn are in m/s and rad/s.
	speed, turn float64
	volts       float64
}

func newRover(seed uint64) *rover {
	rng := rand.New(rand.NewPCG(seed, 0))
	year := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	return &rover{
		rng: rng, due: year.Add(time.Duration(rng.Int64N(int64(365 * 24 * time.Hour)))),
		x: yard * (rng.Float64() - 0.5), y: yard * (rng.Float64() - 0.5), yaw: 2 * math.Pi * (rng.Float64() - 0.5),
		speed: cruise, volts: 24 + rng.Float64(),
	}
}

// advance drives on to the next sample. A long period takes coarser steps, so that
// a sample's cost is bounded.
func (r *rover) advance(period time.Duration) {
	steps := min(1+int(period/(100*time.Millisecond)), 100)
	for range steps {
		r.drive(period.Seconds() / float64(steps))
	}
	r.samples++
	r.due = r.due.Add(period)
	r.stamp = r.due.Add(time.Duration(r.rng.Int64N(int64(min(maxJitter, period/2)) + 1)))
}

func (r *rover) drive(seconds float64) {
	var steer float64
	if math.Hypot(r.x, r.y) > yard {
		steer = 0.3 * math.Remainder(math.Atan2(-r.y, -r.x)-r.yaw, 2*math.Pi)
	}
	r.speed = r.drift(r.speed, cruise, 0.03, seconds/2)
	r.turn = r.drift(r.turn, steer, 0.25, seconds/3)
	r.volts = r.drift(r.volts, 24, 0.5, seconds/3600)
	r.yaw = math.Remainder(r.yaw+r.turn*seconds, 2*math.Pi)
	r.x += r.speed * seconds * math.Cos(r.yaw)
	r.y += r.speed * seconds * math.Sin(r.yaw)
}

// drift moves an Ornstein-Uhlenbeck process on by so many of its time constants.
func (r *rover) drift(value, mean, deviation, elapsed float64) float64 {
	kept := math.Exp(-elapsed)
	return mean + (value-mean)*kept + deviation*math.Sqrt(1-kept*kept)*r.rng.NormFloat64()
}

// measure adds a sensor's noise.
func (r *rover) measure(value, deviation float64) float64 {
	return value + deviation*r.rng.NormFloat64()
}

func (r *rover) unixSeconds() float64 { return float64(r.stamp.UnixNano()) / 1e9 }
