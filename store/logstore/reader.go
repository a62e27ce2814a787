package logstore

import (
	"errors"
	"io"
)

const (
	sectorSize = 512
	readTries  = 4
)

// reader reads around damage. Bad sectors, and bytes that the file has lost from
// its end, come as zeros, so the checksums decide which records they cost. Any
// error that it returns may pass, and is no reason to give anything up.
type reader struct {
	file       File
	size       int64
	badSectors int
}

func (r *reader) ReadAt(b []byte, offset int64) (int, error) {
	if r.try(b, offset) == nil {
		return len(b), nil
	}
	for done := 0; done < len(b); {
		at := offset + int64(done)
		n := min(len(b)-done, int(sectorSize-at%sectorSize))
		if err := r.readSector(b[done:done+n], at); err != nil {
			return done, err
		}
		done += n
	}
	return len(b), nil
}

func (r *reader) try(b []byte, offset int64) error {
	n, err := r.file.ReadAt(b, offset)
	if errors.Is(err, io.EOF) {
		clear(b[n:])
		return nil
	}
	return err
}

// readSector takes a sector for bad only if it fails every time, and another
// part of the file reads after each failure.
func (r *reader) readSector(b []byte, offset int64) (err error) {
	bad := true
	for range readTries {
		if err = r.try(b, offset); err == nil {
			return nil
		}
		bad = bad && r.anythingReads()
	}
	if !bad {
		return err
	}
	clear(b)
	r.badSectors++
	return nil
}

func (r *reader) anythingReads() bool {
	var b [1]byte
	for _, offset := range []int64{0, headerStride, dataStart - 1, dataStart, r.size / 2, r.size - 1} {
		if n, _ := r.file.ReadAt(b[:], offset); n == 1 {
			return true
		}
	}
	return false
}
