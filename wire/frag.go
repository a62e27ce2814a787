package wire

// MaxFragments is the most pieces that one observation may be cut into.
const MaxFragments = 64

// FragOverhead is what a classic sender leaves beside a fragment's data.
const FragOverhead = 65

// Frag is one piece of an encoded observation that does not fit a frame.
type Frag struct {
	ID           ID
	Index, Count uint8
	Data         []byte
}

// Append appends the frame's body.
func (f *Frag) Append(b []byte) []byte {
	return appendBytes(append(append(b, f.ID[:]...), f.Index, f.Count), f.Data)
}

func (f *Frag) read(r *Reader) {
	*f = Frag{ID: r.ID(), Index: r.Byte(), Count: r.Byte(), Data: r.Bytes(MaxFrame)}
}
