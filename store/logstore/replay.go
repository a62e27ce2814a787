package logstore

// replay builds the directory, and returns the latest log time in any mark.
func (l *Log) replay(in *reader) (latestAt int64, err error) {
	size := in.size
	l.dir.slots = make([]slot, 0, min(size/128, 1<<22))
	l.lastKey = l.header.base()
	var c change
	l.file.synced, err = l.header.scan(in, &l.report, func(record []byte, offset int64) bool {
		if kind(record[4]) == kindClock {
			return l.clockRecord.parse(record)
		}
		if !c.parse(record) {
			return false
		}
		key := l.header.base() + c.key
		latestAt = max(latestAt, c.marks.At)
		if c.kind == kindPut {
			if key <= l.lastKey {
				return false
			}
			l.lastKey = key
			l.dir.add(slot{key: key, marks: c.marks, extent: extentOf(offset, len(record))})
		} else if s := l.dir.find(key); s != nil {
			l.apply(&c, s)
		}
		return true
	})
	if l.lastKey > l.header.base() {
		l.foundKey, l.durableKey = l.lastKey, l.lastKey
	}
	l.report.TornBytes = max(size-l.file.synced, 0)
	return latestAt, err
}

// scan visits each intact record, and returns where the last accepted one ends.
func (h header) scan(in *reader, report *Report, accept func(record []byte, offset int64) bool) (end int64, err error) {
	size := in.size
	buf := make([]byte, min(size, 256<<10))
	end = dataStart
	for offset := end; offset < size; {
		n, err := in.ReadAt(buf[:min(int64(len(buf)), size-offset)], offset)
		if err != nil {
			return 0, err
		}
		last := offset+int64(n) == size
		for b := buf[:n]; len(b) >= maxRecord || last && len(b) > 0; {
			step := 1
			if record := h.recordAt(b, offset); record != nil && accept(record, offset) {
				if offset > end {
					report.damage(end, offset-end)
				}
				step = len(record)
				end = offset + int64(step)
			}
			b, offset = b[step:], offset+int64(step)
		}
	}
	return end, nil
}
