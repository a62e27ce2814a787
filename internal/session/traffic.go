package session

import "github.com/tines/tines/internal/custody"

// Cost is the bytes in a frame that serve each purpose.
type Cost struct{ Find, Fact, Mail int }

// Traffic counts frames, and the bytes sent by purpose.
type Traffic struct {
	FramesSent, FramesReceived, Dropped         uint64
	FindBytes, FactBytes, MailBytes, OtherBytes uint64
	custody.Transfers
}

// Count adds a frame that was sent. Its header goes to its main purpose.
func (t *Traffic) Count(cost Cost, size int) {
	t.FramesSent++
	t.FindBytes += uint64(cost.Find)
	t.FactBytes += uint64(cost.Fact)
	t.MailBytes += uint64(cost.Mail)
	header := uint64(size - cost.Find - cost.Fact - cost.Mail)
	switch max(cost.Find, cost.Fact, cost.Mail) {
	case 0:
		t.OtherBytes += header
	case cost.Find:
		t.FindBytes += header
	case cost.Fact:
		t.FactBytes += header
	default:
		t.MailBytes += header
	}
}
