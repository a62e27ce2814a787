package logstore

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
)

// saltSearch is how many bytes are searched for records that give the salt away.
const saltSearch = 1 << 20

// rescue decides what a file without a header is: new, a log that can still be
// read, a ruined one or something else. It is ours if a header's magic is left.
func (l *Log) rescue(in *reader, head []byte, ours bool, rng *rand.Rand) error {
	// A power cut can leave a new file as part of a header, then zeros.
	unwritten := bytes.HasPrefix([]byte(magic), bytes.TrimRight(head, "\x00"))
	erased := in.size >= dataStart && !slices.ContainsFunc(head, written)
	if !ours && !unwritten && !erased {
		if bytes.HasPrefix(head, []byte("TINESLOG")) {
			return fmt.Errorf("%w: it is a log of the Rust original; use a new log_path, and peers will refill it", ErrNotALog)
		}
		return ErrNotALog
	}
	l.header = newHeader(rng)
	first, err := firstWritten(in)
	switch {
	case errors.Is(err, io.EOF) && in.badSectors > 0:
		return errNoHeader
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	from := max(first-frameLen, dataStart) // a checksum may look erased
	b := make([]byte, min(in.size-from, saltSearch))
	if _, err := in.ReadAt(b, from); err != nil {
		return err
	}
	salt, found, sure := findSalt(b, from)
	switch {
	case sure:
		l.header.salt, l.report.Rescued = salt, true
		l.report.damage(0, dataStart)
		return nil
	case found || ours || in.badSectors > 0 || first < dataStart+maxRecord:
		return errNoHeader
	}
	return ErrNotALog
}

// written is false for the bytes that an erased disk or flash page holds.
func written(c byte) bool { return c != 0 && c != 0xff }

// firstWritten returns the offset of the first written byte after the headers, or io.EOF.
func firstWritten(in *reader) (int64, error) {
	rest := bufio.NewReader(io.NewSectionReader(in, dataStart, max(in.size-dataStart, 0)))
	for offset := int64(dataStart); ; offset++ {
		if c, err := rest.ReadByte(); err != nil || written(c) {
			return offset, err
		}
	}
}

// findSalt looks for records in a row that agree on a salt. A payload can imitate
// those, so it is sure only of a row that begins the file or is longer than any record.
func findSalt(b []byte, offset int64) (salt uint32, found, sure bool) {
	for ; len(b) > 0; b, offset = b[1:], offset+1 {
		first := frameAt(b)
		if first == nil {
			continue
		}
		h, row := header{salt: saltOf(first, offset)}, len(first)
		for row <= maxRecord {
			next := h.recordAt(b[row:], offset+int64(row))
			if next == nil {
				break
			}
			row += len(next)
		}
		if row == len(first) {
			continue
		}
		if offset == dataStart || row > maxRecord {
			return h.salt, true, true
		}
		found = true
	}
	return 0, found, false
}

// saltOf runs a record's checksum backwards, to the value that it began from.
func saltOf(record []byte, offset int64) uint32 {
	crc := ^le.Uint32(record)
	for _, c := range slices.Backward(record[4:]) {
		for range 8 {
			if crc>>31 == 1 {
				crc = (crc^crc32.Castagnoli)<<1 | 1
			} else {
				crc <<= 1
			}
		}
		crc ^= uint32(c)
	}
	return ^crc ^ uint32(offset)
}
