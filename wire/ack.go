package wire

// MaxAckIDs is the most ids in one Ack frame.
const MaxAckIDs = 90

// Ack lists observations that the sender has stored.
type Ack struct {
	// IDs is the ids end to end.
	IDs []byte
}

// AckCapacity returns how many ids fit in a frame of mtu bytes.
func AckCapacity(mtu int) int { return min(MaxAckIDs, (mtu-HeaderLen-1)/len(ID{})) }

// Len returns the number of ids.
func (a *Ack) Len() int { return len(a.IDs) / len(ID{}) }

// At returns id number i.
func (a *Ack) At(i int) ID { return ID(a.IDs[i*len(ID{}):]) }

// Append appends the frame's body.
func (a *Ack) Append(b []byte) []byte { return append(append(b, byte(a.Len())), a.IDs...) }

func (a *Ack) read(r *Reader) { a.IDs = r.Take(int(r.Upto(MaxAckIDs)) * len(ID{})) }
