//go:build cyclone

package rig

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkRosToRos times Strings from a program on one robot to a program on another,
// through both bridges, both services and their encrypted link, for four seconds.
func BenchmarkRosToRos(b *testing.B) {
	for _, c := range []struct {
		mode string
		rate int
	}{{"latest", 100}, {"every", 100}, {"every", 5000}, {"every", 15000}} {
		b.Run(fmt.Sprintf("%s/%d", c.mode, c.rate), func(b *testing.B) {
			s := newSite(b)
			from, to := s.robot("a", fmt.Sprintf(`{"share": [{"topic": "/t", "mode": %q}]}`, c.mode)), s.robot("b", "{}")
			s.meet(from, to)
			listener := to.node("sub rt/tines/a/t string rd")
			talker := from.node("pub rt/t string rd", "wait rt/t", "send rt/t hello")
			listener.await("^got ")
			count, before := 4*c.rate, len(listener.output())
			talker.do(fmt.Sprintf("burst rt/t %d %d", count, c.rate))
			time.Sleep(4 * time.Second)
			s.eventually("the last message", func() bool {
				lines := listener.output()[before:]
				return len(lines) >= count || c.mode == "latest" && strings.Contains(lines[len(lines)-1], fmt.Sprint(" ", count-1, " "))
			})
			var delays []float64
			var first, last int64
			seen := map[int]bool{}
			for _, line := range listener.output()[before:] {
				var index int
				var sent int64
				_, err := fmt.Sscanf(line, "got rt/tines/a/t %d %d @%d", &index, &sent, &last)
				s.check(err)
				if seen[index] {
					b.Fatalf("message %d came twice", index)
				} else if index == 0 {
					first = sent
				}
				seen[index], delays = true, append(delays, float64(last-sent)/1e6)
			}
			slices.Sort(delays)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(delays[len(delays)/2], "median-ms")
			b.ReportMetric(delays[len(delays)*99/100], "p99-ms")
			b.ReportMetric(float64(len(delays))/(float64(last-first)/1e9), "msgs/s")
		})
	}
}
