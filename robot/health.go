package robot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
)

const (
	// A fault that leaves no lasting state is reported for this long after it was last seen.
	faultMemory = 60_000 // ticks
	twinMemory  = 2 * cardRenewal
)

// health is the evidence from which problems are named.
type health struct {
	twin, fault, untrusted sighting
	faultErr               error
	hidden                 int
	downtimeUnknown        bool
	// now is the time of the present Poll.
	now tines.Tick
	// current is the problems, links' too, at the last review.
	current []client.Problem
}

type sighting struct {
	at   tines.Tick
	seen bool
}

func (s *sighting) note(now tines.Tick) { *s = sighting{now, true} }

func (s sighting) within(now, span tines.Tick) bool { return s.seen && now < s.at+span }

// noteFault takes an error from the node. A full store is told by other means.
func (r *Robot) noteFault(now tines.Tick, err error) {
	if err != nil && !errors.Is(err, tines.ErrFull) {
		r.health.fault.note(now)
		r.health.faultErr = err
	}
}

func (r *Robot) problems(now tines.Tick) (all []client.Problem) {
	add := func(when bool, code, text, next string) {
		if when {
			all = append(all, client.Problem{Code: code, Text: text, Next: next})
		}
	}
	h, report, fault := &r.health, r.log.Report(), r.log.Stats().Fault
	if fault == nil && h.fault.within(now, faultMemory) {
		fault = h.faultErr
	}
	diskFull := errors.Is(fault, tines.ErrFull)
	add(diskFull, "disk_full", fmt.Sprintf("the disk is full, so new facts are refused (%v)", fault),
		"free some space; the service then carries on by itself")
	add(fault != nil && !diskFull, "disk_fault", fmt.Sprint(fault),
		"check the disk (dmesg, df), then run `tines log check "+r.host.LogPath+"`")
	add(report.DamagedBytes > 0, "log_damaged", fmt.Sprintf("%d damaged bytes of the log were skipped at start", report.DamagedBytes),
		"peers refill what they hold, and the next compaction drops the damage; replace the disk if the figure grows")
	add(report.SetAside != "", "log_replaced", "the log's header was unreadable, so the file was moved to "+report.SetAside,
		"peers refill what they hold; check the disk, then delete that file")

	held, bound := r.node.Len(), r.cfg.MaxFacts
	const cure = "add retention rules for the busiest topics, or raise max_facts"
	add(held >= bound, "store_full", fmt.Sprintf("the store is at its bound of %d facts: old history is trimmed, or else new facts are refused", bound), cure)
	add(held < bound && held >= bound-bound/10, "store_nearly_full", fmt.Sprintf("the store holds %d facts, near its bound of %d", held, bound), cure)

	add(h.twin.within(now, twinMemory), "twin_id", "another running node has this one's id, as after cloning a disk or copying one config twice",
		"on one of the two: stop the service, delete its log and the .identity file beside it, give it a config of its own (no shared node_id or signing_key), and start it")
	namesakes := slices.DeleteFunc(r.namesakes(now, r.cfg.Name), func(m *member) bool { return m.replaced })
	add(len(namesakes) > 1, "name_shared", fmt.Sprintf("%d robots are named %q, so the name cannot be used", len(namesakes), r.cfg.Name),
		"set \"name\" in the config, or run `tines take-name` on a robot that replaces another")
	add(h.untrusted.within(now, faultMemory), "bad_signature", "a peer sent facts that no listed signer signed, and they were refused",
		`if they are genuine, give every robot the same "signers"`)
	add(h.hidden > 0, "unsigned_facts", fmt.Sprintf("%d stored facts are hidden, because no listed signer signed them", h.hidden),
		`if they are genuine, list their signer under "signers"`)
	return all
}

// reviewProblems logs each problem as it comes and goes.
func (r *Robot) reviewProblems(now tines.Tick) {
	current := r.problems(now)
	for _, l := range r.links() {
		for _, p := range l.Problems {
			p.Text = l.Name + ": " + p.Text
			current = append(current, p)
		}
	}
	lacks := func(list []client.Problem, p client.Problem) bool {
		return !slices.ContainsFunc(list, func(q client.Problem) bool { return q.Code == p.Code })
	}
	for _, p := range current {
		if lacks(r.health.current, p) {
			r.host.Logger.Warn(p.Text, "code", p.Code, "next", p.Next)
		}
	}
	for _, p := range r.health.current {
		if lacks(current, p) {
			r.host.Logger.Info("problem cleared", "code", p.Code)
		}
	}
	r.health.current = current
}

func (h *health) faults() (codes []string) {
	for _, p := range h.current {
		codes = append(codes, p.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
