package msg

import (
	"strings"
	"time"
)

// The names that DDS knows the types by.
const (
	StringType      = "std_msgs::msg::dds_::String_"
	BytesType       = "std_msgs::msg::dds_::UInt8MultiArray_"
	DiagnosticsType = "diagnostic_msgs::msg::dds_::DiagnosticArray_"
	NodeType        = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"
)

// String encodes a std_msgs/String.
func String(s string) []byte {
	e := newEncoder(5 + len(s))
	e.string(s)
	return e
}

// ParseString decodes a std_msgs/String.
func ParseString(b []byte) (string, error) {
	d := newDecoder(b)
	s := strings.TrimSuffix(string(d.bytes()), "\x00")
	return s, d.err
}

// Bytes encodes a std_msgs/UInt8MultiArray with an empty layout.
func Bytes(data []byte) []byte {
	e := newEncoder(12 + len(data))
	e.count(0)
	e.uint32(0)
	e.count(len(data))
	return append(e, data...)
}

// ParseBytes returns the data of a std_msgs/UInt8MultiArray, whatever its layout.
func ParseBytes(b []byte) ([]byte, error) {
	d := newDecoder(b)
	for n := d.uint32(); n > 0 && d.err == nil; n-- {
		d.bytes()  // label
		d.uint32() // size
		d.uint32() // stride
	}
	d.uint32() // data_offset
	data := d.bytes()
	return data, d.err
}

// Level is the severity of a Status.
type Level byte

// The levels.
const (
	OK Level = iota
	Warn
	Error
)

// Status is a diagnostic_msgs/DiagnosticStatus.
type Status struct {
	Level         Level
	Name, Message string
	Values        []Value
}

// Value is a diagnostic_msgs/KeyValue.
type Value struct{ Key, Value string }

// Diagnostics encodes a diagnostic_msgs/DiagnosticArray.
func Diagnostics(at time.Time, hardware string, all []Status) []byte {
	e := newEncoder(256 * len(all))
	e.uint32(uint32(at.Unix()))
	e.uint32(uint32(at.Nanosecond()))
	e.string("")
	e.count(len(all))
	for _, s := range all {
		e = append(e, byte(s.Level))
		e.string(s.Name)
		e.string(s.Message)
		e.string(hardware)
		e.count(len(s.Values))
		for _, v := range s.Values {
			e.string(v.Key)
			e.string(v.Value)
		}
	}
	return e
}

// GUID identifies a DDS participant, reader or writer.
type GUID [16]byte

// Node is a participant that holds one node, in the root namespace.
type Node struct {
	Participant      GUID
	Name             string
	Readers, Writers []GUID
}

// Encode gives the announcement that lists the node. gidSize is 24 or 16, by distribution.
func (n *Node) Encode(gidSize int) []byte {
	e := newEncoder(64 + gidSize*(len(n.Readers)+len(n.Writers)))
	gid := func(g GUID) { e = append(append(e, g[:]...), make([]byte, gidSize-len(g))...) }
	gid(n.Participant)
	e.count(1)
	e.string("/")
	e.string(n.Name)
	for _, list := range [][]GUID{n.Readers, n.Writers} {
		e.count(len(list))
		for _, g := range list {
			gid(g)
		}
	}
	return e
}
