// Package telemetry makes payloads like those that robots write, for tests and
// benchmarks. A stream is the same each time for its seed.
package telemetry

import (
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// Kind is one sort of payload.
type Kind struct {
	Name string
	// Stream returns a func that gives one robot's next payload, in a new slice.
	// The robot is sampled once a period.
	Stream func(seed uint64, period time.Duration) func() []byte
}

// The poses that the targets are set on.
var (
	JSON        = sampled("JSON pose", jsonPose)
	PoseStamped = sampled("PoseStamped", poseStamped)
	Odometry    = sampled("Odometry", odometry)

	Tuned = []Kind{JSON, PoseStamped, Odometry}
)

// Untuned kinds show whether a gain carries over. Do not tune on them.
var Untuned = []Kind{
	sampled("protobuf", protobufStatus), sampled("CBOR", cborStatus), sampled("NMEA", nmeaFix), sampled("log lines", logLine),
}

// Random is payloads of n bytes that nothing can compress.
func Random(n int) Kind {
	return Kind{"random", func(seed uint64, _ time.Duration) func() []byte {
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], seed)
		source := rand.NewChaCha8(key)
		return func() []byte {
			payload := make([]byte, n)
			_, _ = source.Read(payload) // it never fails
			return payload
		}
	}}
}

func sampled(name string, encode func(*rover) []byte) Kind {
	return Kind{name, func(seed uint64, period time.Duration) func() []byte {
		r := newRover(seed)
		return func() []byte {
			r.advance(period)
			return encode(r)
		}
	}}
}
