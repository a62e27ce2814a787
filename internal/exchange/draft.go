package exchange

import (
	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/packet"
)

// draft is the frame that has been composed and not yet sent.
type draft struct {
	cargo
	header      packet.Header
	letters     [16]Slot
	letterCount int
	// The bytes of items, by purpose.
	findBytes, factBytes, mailBytes int
	// ages says that it holds an age, and so needs a stamp.
	ages, ping                    bool
	transit, told, history, probe bool
	// crowded says that something did not fit. If an ack is all that is in its way,
	// the ack goes alone.
	crowded bool
	// streamEnded says that a stream was given up, so something else may go now.
	streamEnded bool
	classic     classicDraft
}

func (d *draft) reset() { *d = draft{} }

func (t *Traffic) count(d *draft, size int) {
	t.FramesSent++
	t.FindBytes += uint64(d.findBytes)
	t.FactBytes += uint64(d.factBytes)
	t.MailBytes += uint64(d.mailBytes)
	rest := uint64(size - d.findBytes - d.factBytes - d.mailBytes)
	switch most := max(d.findBytes, d.factBytes, d.mailBytes); most {
	case 0:
		t.OtherBytes += rest
	case d.findBytes:
		t.FindBytes += rest
	case d.factBytes:
		t.FactBytes += rest
	default:
		t.MailBytes += rest
	}
}

// Traffic counts frames, and the bytes sent by purpose.
type Traffic struct {
	FramesSent, FramesReceived, Dropped         uint64
	FindBytes, FactBytes, MailBytes, OtherBytes uint64
	custody.Transfers
}
