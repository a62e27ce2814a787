package bbr

import (
	"testing"

	"github.com/tines/tines/wire"
)

func TestOneTickOfShortSamplesIsNotBelieved(t *testing.T) {
	var f minRTTFilter
	for _, s := range []struct{ now, rtt, want wire.Tick }{
		{1, 20, 20}, {2, 200, 200}, {3, 210, 200}, {4, 50, 200}, {4, 40, 200}, {5, 205, 200},
		{6, 100, 200}, {7, 101, 101}, {8 + rttLifetime, 300, 300},
	} {
		f.sample(s.now, s.rtt)
		if f.least != s.want {
			t.Errorf("at %d: got %d, want %d", s.now, f.least, s.want)
		}
	}
}
