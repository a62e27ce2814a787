package wire_test

import (
	"bytes"
	"testing"

	"github.com/tines/tines/wire"
)

func TestKnownID(t *testing.T) {
	o := wire.Observation{Observer: wire.NodeID(bytes.Repeat([]byte{1}, 16)), Seq: 7, Topic: []byte("t"), Payload: []byte("p")}
	equal(t, o.ID().String(), "4a330992f161bec9197b6e96116fa4a2")
}

// FuzzFrame checks that whatever decodes encodes again, to its predicted length,
// and decodes to the same.
func FuzzFrame(f *testing.F) {
	for _, tag := range []wire.Tag{wire.TagSummary, wire.TagObs, wire.TagFrag, wire.TagAck, wire.TagPacket} {
		f.Add((&wire.Frame{Tag: tag}).Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame, again wire.Frame
		if frame.Parse(data) != nil {
			return
		}
		encoded := frame.Append(nil)
		equal(t, again.Parse(encoded), nil)
		equal(t, string(again.Append(nil)), string(encoded))
		if frame.Tag == wire.TagObs {
			equal(t, len(encoded), wire.HeaderLen+frame.Obs.Len())
		}
	})
}
