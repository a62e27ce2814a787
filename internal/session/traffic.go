package session

import "github.com/tines/tines/internal/custody"

// Cost is the bytes in a frame that serve each purpose. System is a part of Fact.
type Cost struct{ Find, Fact, Mail, System int }

// Traffic counts frames, and the bytes sent by purpose.
type Traffic struct {
	FramesSent, FramesReceived, Dropped         uint64
	FindBytes, FactBytes, MailBytes, OtherBytes uint64
	SystemBytes                                 uint64
	custody.Transfers
}

// Count adds a frame that was sent. Its header goes to its main purpose.
func (t *Traffic) Count(cost Cost, size int) {
	t.FramesSent++
	t.FindBytes += uint64(cost.Find)
	t.FactBytes += uint64(cost.Fact)
	t.MailBytes += uint64(cost.Mail)
	if cost.System > 0 {
		t.SystemBytes += uint64(cost.System * size / (cost.Find + cost.Fact + cost.Mail))
	}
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
