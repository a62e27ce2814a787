package main

import (
	"slices"

	"github.com/tines/tines"
)

// hooks is a robot's Trust and Auditor. Its signature only stands in for a real one.
type hooks struct {
	forger                    bool
	notices, trimmed, refused int
	signature                 [8]byte
}

func (h *hooks) Sign(o *tines.Observation, must bool) {
	if must || slices.Equal(o.Topic, signed) {
		h.signature[0] = o.Observer[0]
		if h.forger {
			h.signature[0]++
		}
		o.Signature = tines.Signature{Version: 128, Algo: 2, Bytes: h.signature[:]}
	}
}

func (h *hooks) Verify(o *tines.Observation) bool {
	return h.forger || !slices.Equal(o.Topic, signed) || genuine(o)
}

func (h *hooks) VerifyNotice(notice, _ *tines.Observation) bool {
	h.notices++
	return genuine(notice)
}

func genuine(o *tines.Observation) bool {
	return len(o.Signature.Bytes) > 0 && o.Signature.Bytes[0] == o.Observer[0]
}

func (h *hooks) Trimmed([]byte) { h.trimmed++ }
func (h *hooks) Refused([]byte) { h.refused++ }

// longest is a Policy of the application's own.
type longest struct{}

func (longest) Prefer(_ tines.NodeID, candidate, best *tines.Fact) bool {
	return len(candidate.Payload) > len(best.Payload)
}

// counter is a Folder.
type counter int

func (c *counter) Step(*tines.Fact) { *c++ }
