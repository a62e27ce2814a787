package client

import (
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// Status is the service's account of itself and its fleet. Counters start at 0
// with each run.
type Status struct {
	ID      wire.NodeID `json:"id"`
	NextSeq uint64      `json:"next_seq"`
	Stored  int         `json:"stored"`

	Name    string `json:"name"`
	Version string `json:"version"`
	// PublicKey is what other robots list under "signers".
	PublicKey    Hex    `json:"public_key"`
	Boots        uint32 `json:"boots"`
	UptimeMS     uint64 `json:"uptime_ms"`
	ClockTrusted bool   `json:"clock_trusted"`
	// Cursor is the end of the stream of facts.
	Cursor Cursor `json:"cursor"`

	// Problems are the service's own. Each link has its list too.
	Problems []Problem `json:"problems"`
	Links    []Link    `json:"links"`
	Robots   []Robot   `json:"robots"`
	// Mail counts the messages held, by state.
	Mail    map[State]int     `json:"mail"`
	Store   StoreStatus       `json:"store"`
	Traffic Traffic           `json:"traffic"`
	Drops   map[string]uint64 `json:"drops"`
}

// AllProblems returns the problems of the service and of its links.
func (s *Status) AllProblems() []Problem {
	all := append([]Problem(nil), s.Problems...)
	for _, l := range s.Links {
		all = append(all, l.Problems...)
	}
	return all
}

// Problem is a fault, and the step that cures it. [transport.Problem] has its fields.
type Problem = transport.Problem

// Link is the health of one link.
type Link struct {
	Name     string    `json:"name"`
	Kind     string    `json:"kind"`
	Open     bool      `json:"open"`
	Peers    int       `json:"peers"`
	Problems []Problem `json:"problems"`
	// Notes explain a silence that may be no fault, such as a listed peer's.
	Notes []string `json:"notes,omitzero"`
}

// Robot is another node that this one has met or heard of.
type Robot struct {
	ID wire.NodeID `json:"id"`
	About
	// Replaced says that another robot has taken over its name.
	Replaced bool `json:"replaced,omitzero"`
	// Met is the last contact with it, Heard its youngest fact here, and Reported
	// when it said what About holds. Each is nil for never.
	Met      *Ago `json:"met"`
	Heard    *Ago `json:"heard"`
	Reported *Ago `json:"reported"`
	// Peer is set while it is in range.
	Peer *Peer `json:"peer"`
}

// About is what a robot tells the fleet of itself.
type About struct {
	Name    string `json:"name,omitzero"`
	Version string `json:"version,omitzero"`
	Boots   uint32 `json:"boots,omitzero"`
	// Faults are the codes of its problems.
	Faults []string `json:"faults,omitzero"`
}

// Ago is a time in the past. If Uncertain, it was at least this long ago.
type Ago struct {
	MS        uint64 `json:"ms"`
	Uncertain bool   `json:"uncertain,omitzero"`
}

// Peer is the state of the exchange with a robot in range.
type Peer struct {
	Link    string `json:"link"`
	Classic bool   `json:"classic,omitzero"`
	InSync  bool   `json:"in_sync"`
	// ToSend is the facts queued for it, and Holds the broadcasts that it said it has.
	ToSend int    `json:"to_send"`
	Holds  uint64 `json:"holds"`
}

// StoreStatus is the size of the store, and what the bound has cost.
type StoreStatus struct {
	MaxFacts     int    `json:"max_facts"`
	MaxBytes     int64  `json:"max_bytes"`
	FileBytes    int64  `json:"file_bytes"`
	LiveBytes    int64  `json:"live_bytes"`
	BytesWritten uint64 `json:"bytes_written"`
	Syncs        uint64 `json:"syncs"`
	Compactions  uint64 `json:"compactions"`
	Trimmed      uint64 `json:"trimmed"`
	Refused      uint64 `json:"refused"`
	// Topics splits Trimmed and Refused, for the first 256 topics affected.
	Topics []TopicLosses `json:"topics"`
}

// TopicLosses counts the facts of one topic that were trimmed or refused.
type TopicLosses struct {
	Topic   Hex    `json:"topic"`
	Trimmed uint64 `json:"trimmed"`
	Refused uint64 `json:"refused"`
}

// Traffic counts what crossed the links. BytesSent leaves out what a link adds.
type Traffic struct {
	FramesSent     uint64 `json:"frames_sent"`
	FramesReceived uint64 `json:"frames_received"`
	BytesSent      uint64 `json:"bytes_sent"`
	FactsStored    uint64 `json:"facts_stored"`
	Duplicates     uint64 `json:"duplicates"`
}
