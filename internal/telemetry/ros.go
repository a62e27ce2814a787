package telemetry

import (
	"encoding/binary"
	"math"
)

// poseStamped is a geometry_msgs/PoseStamped of 76 bytes.
func poseStamped(r *rover) []byte {
	m := stamped(r, "map")
	m.pose(r)
	return m
}

// odometry is a nav_msgs/Odometry of 724 bytes, from a differential drive.
func odometry(r *rover) []byte {
	m := stamped(r, "odom")
	m.text("base_link")
	m.pose(r)
	m.covariance()
	m.doubles(r.measure(r.speed, 0.005), 0, 0)
	m.doubles(0, 0, r.measure(r.turn, 0.01))
	m.covariance()
	return m
}

// cdr is a ROS 2 message in little-endian CDR.
type cdr []byte

// encapsulation names the encoding. Fields are aligned from its end.
const encapsulation = "\x00\x01\x00\x00"

// stamped starts a message with its std_msgs/Header.
func stamped(r *rover, frame string) cdr {
	m := cdr(encapsulation)
	m.word(uint32(r.stamp.Unix()))
	m.word(uint32(r.stamp.Nanosecond()))
	m.text(frame)
	return m
}

func (m *cdr) pose(r *rover) {
	m.doubles(r.x, r.y, 0)
	m.doubles(0, 0, math.Sin(r.yaw/2), math.Cos(r.yaw/2))
}

// covariance is fixed, as a wheel driver's is, and huge for what wheels cannot measure.
func (m *cdr) covariance() {
	for i, variance := range [6]float64{0.001, 0.001, 1e6, 1e6, 1e6, 0.03} {
		var row [6]float64
		row[i] = variance
		m.doubles(row[:]...)
	}
}

func (m *cdr) align(size int) {
	for (len(*m)-len(encapsulation))%size != 0 {
		*m = append(*m, 0)
	}
}

func (m *cdr) word(v uint32) {
	m.align(4)
	*m = binary.LittleEndian.AppendUint32(*m, v)
}

func (m *cdr) text(s string) {
	m.word(uint32(len(s) + 1))
	*m = append(append(*m, s...), 0)
}

func (m *cdr) doubles(values ...float64) {
	m.align(8)
	for _, v := range values {
		*m = binary.LittleEndian.AppendUint64(*m, math.Float64bits(v))
	}
}
