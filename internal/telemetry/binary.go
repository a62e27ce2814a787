package telemetry

import (
	"encoding/binary"
	"math"
)

// protobufStatus encodes this message:
//
//	message Status {
//	  google.protobuf.Timestamp stamp = 1;
//	  uint64 sample = 2;
//	  string frame = 3;
//	  Pose pose = 4;  // double x = 1, y = 2, yaw = 3
//	  float speed = 5;
//	  float volts = 6;
//	}
func protobufStatus(r *rover) []byte {
	stamp := protobuf{}.varint(1, uint64(r.stamp.Unix())).varint(2, uint64(r.stamp.Nanosecond()))
	pose := protobuf{}.double(1, r.x).double(2, r.y).double(3, r.yaw)
	status := protobuf{}.bytes(1, stamp).varint(2, r.samples).bytes(3, []byte("map")).bytes(4, pose)
	return status.float(5, r.speed).float(6, r.measure(r.volts, 0.03))
}

// protobuf is a message whose field numbers are below 16.
type protobuf []byte

func (m protobuf) varint(field byte, v uint64) protobuf {
	return binary.AppendUvarint(append(m, field<<3), v)
}

func (m protobuf) double(field byte, v float64) protobuf {
	return binary.LittleEndian.AppendUint64(append(m, field<<3|1), math.Float64bits(v))
}

func (m protobuf) bytes(field byte, v []byte) protobuf {
	return append(binary.AppendUvarint(append(m, field<<3|2), uint64(len(v))), v...)
}

func (m protobuf) float(field byte, v float64) protobuf {
	return binary.LittleEndian.AppendUint32(append(m, field<<3|5), math.Float32bits(float32(v)))
}

// The first bytes of CBOR items (RFC 8949). A short text or map adds its length.
const (
	cborUint64  = 0x1b
	cborText    = 0x60
	cborMap     = 0xa0
	cborFloat64 = 0xfb
)

// cborStatus is a map with text keys: the time in ms, a mode and five doubles.
func cborStatus(r *rover) []byte {
	mode := "cruising"
	if math.Abs(r.turn) > 0.3 {
		mode = "turning"
	}
	m := cbor{cborMap + 7}.text("t").number(cborUint64, uint64(r.stamp.UnixMilli())).text("mode").text(mode)
	m = m.entry("x", r.x).entry("y", r.y).entry("yaw", r.yaw)
	return m.entry("speed", r.speed).entry("volts", math.Round(100*r.measure(r.volts, 0.03))/100)
}

type cbor []byte

func (m cbor) text(s string) cbor { return append(append(m, cborText+byte(len(s))), s...) }

func (m cbor) number(first byte, bits uint64) cbor {
	return binary.BigEndian.AppendUint64(append(m, first), bits)
}

func (m cbor) entry(key string, v float64) cbor {
	return m.text(key).number(cborFloat64, math.Float64bits(v))
}
