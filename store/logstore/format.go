package logstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

// Format is the version of the file layout, which docs/storage.md specifies.
const Format = 1

const (
	magic     = "tineslog"
	headerLen = len(magic) + 2 + 2 + 4 + 4 + 4
	// The header is rewritten in place, so it has two copies, a disk page apart.
	headerStride = 4096
	dataStart    = 2 * headerStride

	frameLen  = 4 + 1 + 2 // checksum, kind, length of the body
	maxBody   = wire.MaxObservation + 64
	maxRecord = frameLen + maxBody
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errNoHeader = errors.New("both copies of the header are damaged")
)

type header struct {
	incarnation uint16
	boot        uint32
	salt        uint32
}

func newHeader(rng *rand.Rand) header {
	// Incarnation 0 is left to nodes that have no log.
	return header{incarnation: 1 + uint16(rng.IntN(wire.MaxIncarnation)), salt: rng.Uint32()}
}

// base is below every key of this log. Keys are written relative to it.
func (h header) base() store.Key { return store.Key(h.incarnation) << wire.LaneShift }

func (h header) bytes() []byte {
	b := le.AppendUint16([]byte(magic), Format)
	b = le.AppendUint16(b, h.incarnation)
	b = le.AppendUint32(b, h.boot)
	b = le.AppendUint32(b, h.salt)
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// page is one copy of the header, with its padding.
func (h header) page() []byte { return append(h.bytes(), make([]byte, headerStride-headerLen)...) }

// parseHeader reads one copy, from at least headerLen bytes.
func parseHeader(b []byte) (header, error) {
	switch {
	case !bytes.HasPrefix(b, []byte(magic)):
		return header{}, ErrNotALog
	case crc32.Checksum(b[:headerLen-4], castagnoli) != le.Uint32(b[headerLen-4:]):
		return header{}, errNoHeader
	case le.Uint16(b[8:]) != Format:
		return header{}, fmt.Errorf("%w: it has format %d, and this version reads format %d", ErrFormat, le.Uint16(b[8:]), Format)
	}
	return header{incarnation: le.Uint16(b[10:]), boot: le.Uint32(b[12:]), salt: le.Uint32(b[16:])}, nil
}

type kind uint8

const (
	kindPut kind = 0xb1 + iota
	kindMark
	kindDelete
	kindClock
)

// beginRecord appends a frame, which seal completes once the body follows it.
func beginRecord(b []byte, k kind) []byte { return append(b, 0, 0, 0, 0, byte(k), 0, 0) }

// checksum depends on the log's secret salt and the record's place, so a payload
// never passes for a record, even one copied from this very file.
func (h header) checksum(record []byte, offset int64) uint32 {
	return crc32.Update(h.salt^uint32(offset), castagnoli, record[4:])
}

func (h header) seal(record []byte, offset int64) {
	le.PutUint16(record[5:], uint16(len(record)-frameLen))
	le.PutUint32(record, h.checksum(record, offset))
}

// recordAt returns the intact record that b starts with, or nil.
func (h header) recordAt(b []byte, offset int64) []byte {
	record := frameAt(b)
	if record == nil || h.checksum(record, offset) != le.Uint32(record) {
		return nil
	}
	return record
}

// frameAt is recordAt without the checksum.
func frameAt(b []byte) []byte {
	if len(b) < frameLen || kind(b[4]) < kindPut || kind(b[4]) > kindClock {
		return nil
	}
	n := recordLen(b)
	if n > maxRecord || n > len(b) {
		return nil
	}
	return b[:n]
}

func recordLen(b []byte) int { return frameLen + int(le.Uint16(b[5:])) }

// change is a put, mark or delete record. Its marks are in log time.
type change struct {
	kind  kind
	key   store.Key // less the base
	marks store.Marks
	obs   []byte
}

func (c *change) append(b []byte) []byte {
	b = binary.AppendUvarint(beginRecord(b, c.kind), uint64(c.key))
	if c.kind == kindDelete {
		return b
	}
	return append(appendMarks(b, c.marks), c.obs...)
}

func appendMarks(b []byte, m store.Marks) []byte {
	b = binary.AppendVarint(b, m.At)
	b = binary.AppendUvarint(b, uint64(m.Era))
	b = binary.AppendUvarint(b, uint64(m.Flags))
	return append(b, m.Copies)
}

func marksLen(m store.Marks) int {
	var b [32]byte
	return len(appendMarks(b[:0], m))
}

func (c *change) parse(record []byte) bool {
	r := wire.NewReader(record[frameLen:])
	c.kind, c.key = kind(record[4]), store.Key(r.Upto(1<<62))
	if c.kind != kindDelete {
		c.marks = store.Marks{At: r.Varint(), Era: r.Uvarint32(), Flags: uint16(r.Upto(0xffff)), Copies: r.Byte()}
	}
	c.obs = r.Take(r.Len())
	return r.OK()
}

// clockRecord is what each clock read at one moment, in milliseconds.
type clockRecord struct {
	boot   uint32
	time   int64 // log time, which runs on from one run to the next
	kernel [16]byte
	uptime int64
	wall   int64 // 0 unless trusted
}

func (m *clockRecord) append(b []byte) []byte {
	b = binary.AppendUvarint(beginRecord(b, kindClock), uint64(m.boot))
	b = append(binary.AppendVarint(b, m.time), m.kernel[:]...)
	return binary.AppendVarint(binary.AppendVarint(b, m.uptime), m.wall)
}

func (m *clockRecord) parse(record []byte) bool {
	r := wire.NewReader(record[frameLen:])
	parsed := clockRecord{boot: r.Uvarint32(), time: r.Varint(), kernel: r.ID(), uptime: r.Varint(), wall: r.Varint()}
	if r.OK() {
		*m = parsed
	}
	return r.OK()
}
