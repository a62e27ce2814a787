package telemetry

import (
	"fmt"
	"math"
)

func jsonPose(r *rover) []byte {
	return fmt.Appendf(nil, `{"t": %.3f, "x": %.3f, "y": %.3f, "yaw": %.3f}`, r.unixSeconds(), r.x, r.y, r.yaw)
}

// nmeaFix is a satellite receiver's GGA and RMC sentences, in turn.
func nmeaFix(r *rover) []byte {
	const metresAMinute, knots = 1852.0, 3600 / 1852.0
	north := 22.5 + r.measure(r.y, 0.4)/metresAMinute
	east := 32.5 + r.measure(r.x, 0.4)/(metresAMinute*math.Cos(47.375*math.Pi/180))
	clock, place := r.stamp.Format("150405.00"), fmt.Sprintf("47%08.5f,N,008%08.5f,E", north, east)
	if r.samples%2 == 1 {
		return sentence(fmt.Sprintf("GNGGA,%s,%s,1,%02d,%.2f,%.1f,M,47.3,M,,", clock, place, 9+r.rng.IntN(4), r.measure(0.9, 0.08), r.measure(408, 0.7)))
	}
	course := math.Mod(450-r.yaw*180/math.Pi, 360)
	return sentence(fmt.Sprintf("GNRMC,%s,A,%s,%.3f,%.2f,%s,,,A", clock, place, r.measure(r.speed, 0.02)*knots, course, r.stamp.Format("020106")))
}

func sentence(body string) []byte {
	var sum byte
	for _, b := range []byte(body) {
		sum ^= b
	}
	return fmt.Appendf(nil, "$%s*%02X\r\n", body, sum)
}

// logLine is one of several nodes' messages, laid out as on a ROS 2 console.
func logLine(r *rover) []byte {
	line := func(level, node, format string, values ...any) []byte {
		return fmt.Appendf(nil, "[%s] [%d.%09d] [%s]: %s", level, r.stamp.Unix(), r.stamp.Nanosecond(), node, fmt.Sprintf(format, values...))
	}
	switch r.rng.IntN(10) {
	case 0, 1, 2:
		return line("INFO", "path_follower", "At (%.2f, %.2f), %.2f m from the path, speed %.2f m/s", r.x, r.y, math.Abs(r.measure(0, 0.1)), r.speed)
	case 3, 4:
		return line("INFO", "route_planner", "Planned %d waypoints to (%.2f, %.2f) in %.1f ms", 20+r.rng.IntN(400), r.measure(0, 10), r.measure(0, 10), 30*r.rng.ExpFloat64())
	case 5:
		return line("WARN", "lidar_driver", "Scan %d came %.3f s late and was dropped", 10*r.samples+r.rng.Uint64N(10), 0.1+0.2*r.rng.ExpFloat64())
	case 6:
		return line("INFO", "power_monitor", "Battery at %.2f V, drawing %.2f A", r.measure(r.volts, 0.03), r.measure(2.5, 0.4))
	case 7:
		return line("INFO", "task_runner", "Goal %016x%016x accepted", r.rng.Uint64(), r.rng.Uint64())
	case 8:
		return line("WARN", "localizer", "Only %d of 2000 particles fit the scan; widening the search", r.rng.IntN(300))
	}
	return line("ERROR", "motor_bridge", "No reply from wheel %d on can0 (status 0x%04x), retrying", r.rng.IntN(4), r.rng.IntN(1<<16))
}
