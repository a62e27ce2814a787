package telemetry

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"
)

func TestStreamsRepeatForTheirSeedAlone(t *testing.T) {
	for _, kind := range slices.Concat(Tuned, Untuned, []Kind{Random(16)}) {
		one, again, other := kind.Stream(1, time.Second), kind.Stream(1, time.Second), kind.Stream(2, time.Second)
		var last []byte
		for range 100 {
			payload := one()
			if !bytes.Equal(payload, again()) || bytes.Equal(payload, other()) || bytes.Equal(payload, last) {
				t.Fatalf("%s: %q after %q", kind.Name, payload, last)
			}
			last = payload
		}
	}
}

func TestEveryPoseIsOfOneSlowRobot(t *testing.T) {
	texts, stampeds, odometries := JSON.Stream(1, time.Second), PoseStamped.Stream(1, time.Second), Odometry.Stream(1, time.Second)
	double := func(m []byte, at int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(m[at:])) }
	var pose, last struct{ T, X, Y, Yaw float64 }
	for i := range 1000 {
		if err := json.Unmarshal(texts(), &pose); err != nil {
			t.Fatal(err)
		}
		step := math.Hypot(pose.X-last.X, pose.Y-last.Y)
		if i > 0 && (math.Abs(step-0.3) > 0.15 || math.Abs(pose.T-last.T-1) > 0.004) {
			t.Fatalf("from %+v to %+v", last, pose)
		}
		last = pose
		stamped, odometry := stampeds(), odometries()
		if len(stamped) != 76 || len(odometry) != 724 {
			t.Fatalf("%d and %d bytes", len(stamped), len(odometry))
		}
		yaw := 2 * math.Atan2(double(stamped, 60), double(stamped, 68))
		if math.Abs(double(stamped, 20)-pose.X) > 0.001 || math.Abs(yaw-pose.Yaw) > 0.001 || math.Abs(double(odometry, 388)-0.3) > 0.15 {
			t.Fatalf("%+v is %x, and %x", pose, stamped, odometry)
		}
	}
}

// The bytes wanted are those of a real robot's track (UTIAS MRCLAM 6), by zlib.
func TestPosesDeflateNoBetterThanARealRobots(t *testing.T) {
	for i, want := range [][2]float64{{14, 26}, {42, 49}, {66, 76}} {
		for j, period := range []time.Duration{200 * time.Millisecond, 5 * time.Second} {
			got := deflatedAgainstLast(t, Tuned[i].Stream(1, period))
			t.Logf("%s every %v: %.1f bytes", Tuned[i].Name, period, got)
			if got < 0.9*want[j] || got > 1.25*want[j]+10 {
				t.Errorf("want about %v", want[j])
			}
		}
	}
}

func deflatedAgainstLast(t *testing.T, next func() []byte) float64 {
	const payloads, closingBlock = 100, 4 // Go ends a stream with an empty block, and zlib does not
	var out bytes.Buffer
	last := next()
	for range payloads {
		w, err := flate.NewWriterDict(&out, flate.BestCompression, last)
		if err != nil {
			t.Fatal(err)
		}
		last = next()
		_, _ = w.Write(last)
		_ = w.Close()
	}
	return float64(out.Len())/payloads - closingBlock
}

func TestSentenceHasItsChecksum(t *testing.T) {
	const body = "GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,"
	if got := string(sentence(body)); got != "$"+body+"*47\r\n" {
		t.Error(got)
	}
}
