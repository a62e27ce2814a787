package sim

import "github.com/tines/tines"

// Traffic is what a fleet has put on the air, over all its boots.
type Traffic struct {
	// Frames and Air count finished transmissions, Air in bytes with the radio's overhead.
	Frames uint64 `json:"frames"`
	Air    uint64 `json:"bytes"`
	// The bytes that nodes handed to their radios, by purpose, and what the radios added.
	FindBytes     uint64 `json:"find_bytes"`
	FactBytes     uint64 `json:"fact_bytes"`
	MailBytes     uint64 `json:"mail_bytes"`
	OtherBytes    uint64 `json:"other_bytes"`
	OverheadBytes uint64 `json:"overhead_bytes"`
	// What whole robots' keyed links added: the messages of handshakes, repeats included,
	// and the rest, which is a few bytes a frame and the pings that check a silent peer.
	HandshakeFrames uint64 `json:"handshake_frames"`
	HandshakeBytes  uint64 `json:"handshake_bytes"`
	EncryptionBytes uint64 `json:"encryption_bytes"`
	// OwnFactAir is the part of Air that carried robots' facts about themselves: their
	// packed bytes, and their share of the headers, encryption and Radio.Overhead.
	OwnFactAir uint64 `json:"own_fact_bytes"`
	// Duplicates counts facts that came to a robot that had them.
	Duplicates uint64 `json:"duplicates"`
	// MailTransfers counts messages sent to a peer; NoticeTransfers, receipts and cancellations.
	MailTransfers   uint64 `json:"mail_transfers"`
	NoticeTransfers uint64 `json:"notice_transfers"`
}

func trafficOf(s tines.Stats) Traffic {
	return Traffic{
		FindBytes: s.FindBytes, FactBytes: s.FactBytes, MailBytes: s.MailBytes, OtherBytes: s.OtherBytes, OwnFactAir: s.SystemBytes,
		Duplicates: s.Duplicates, MailTransfers: s.MailTransfers, NoticeTransfers: s.NoticeTransfers,
	}
}

// add sums the counters that hosts keep.
func (t *Traffic) add(o Traffic) {
	t.FindBytes += o.FindBytes
	t.FactBytes += o.FactBytes
	t.MailBytes += o.MailBytes
	t.OtherBytes += o.OtherBytes
	t.HandshakeFrames += o.HandshakeFrames
	t.HandshakeBytes += o.HandshakeBytes
	t.EncryptionBytes += o.EncryptionBytes
	t.OwnFactAir += o.OwnFactAir
	t.Duplicates += o.Duplicates
	t.MailTransfers += o.MailTransfers
	t.NoticeTransfers += o.NoticeTransfers
}

// Traffic returns the totals so far.
func (w *World) Traffic() Traffic {
	m := &w.medium
	total := Traffic{Frames: m.frames, Air: m.bytes, OverheadBytes: m.frames * uint64(m.radio.Overhead)}
	if w.config.Protocol == Ideal {
		total.FactBytes = total.Air - total.OverheadBytes
		return total
	}
	for robot := range w.robots {
		total.add(w.host(robot).traffic())
	}
	if w.shared != nil {
		w.shared.count(&total)
	}
	// So far it is only what the nodes sent.
	ofNodes := total.FindBytes + total.FactBytes + total.MailBytes + total.OtherBytes
	withOverhead := total.Air - min(total.Air, total.HandshakeBytes+total.HandshakeFrames*uint64(m.radio.Overhead))
	total.OwnFactAir = uint64(float64(total.OwnFactAir) * float64(withOverhead) / float64(max(ofNodes, 1)))
	return total
}
