package robot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/store"
)

const (
	// A fault that leaves no lasting state is reported for this long after it was last seen.
	faultMemory = 60_000 // ticks
	forkMemory  = 10 * 60_000
	// unansweredFor is long enough for a link to notice that a peer has simply left.
	unansweredFor = 20_000
)

// health is the evidence from which problems are named.
type health struct {
	ownID, fork, fault, untrusted lastSeen
	forks, damaged                uint64
	faultErr                      error
	downtimeUnknown               bool
	mismatches                    []mismatch
	// current is the problems, links' too, at the last review.
	current []client.Problem
}

// mismatch is a peer that shares no version of the packet format with this robot.
type mismatch struct {
	peer   tines.NodeID
	reason tines.DropReason
	lastSeen
}

func (h *health) noteMismatch(now tines.Tick, e tines.Event) {
	const listed = 8
	h.mismatches = slices.DeleteFunc(h.mismatches, func(m mismatch) bool { return m.peer == e.Peer })
	h.mismatches = append(h.mismatches[max(len(h.mismatches)-listed+1, 0):], mismatch{e.Peer, e.Reason, lastSeen{now, true}})
}

type lastSeen struct {
	at   tines.Tick
	seen bool
}

func (s *lastSeen) note(now tines.Tick) { *s = lastSeen{now, true} }

func (s lastSeen) within(now, span tines.Tick) bool { return s.seen && now < s.at+span }

// readFault returns the error, if any, that kept the last read from seeing all.
func (r *Robot) readFault(now tines.Tick) error {
	err := r.node.Fault()
	r.noteFault(now, err)
	return err
}

// noteFault takes an error from the node. A full store and damage are told by other means.
func (r *Robot) noteFault(now tines.Tick, err error) {
	if err != nil && !errors.Is(err, tines.ErrFull) && !errors.Is(err, store.ErrDamaged) {
		r.health.fault.note(now)
		r.health.faultErr = err
	}
}

func (r *Robot) problems(now tines.Tick) []client.Problem {
	all := slices.Concat(r.diskProblems(now), r.storeProblems(), r.identityProblems(now), r.peerProblems(now))
	if r.host.Problems != nil {
		all = append(all, r.host.Problems()...)
	}
	return all
}

func problem(code, next, format string, args ...any) client.Problem {
	return client.Problem{Code: code, Text: fmt.Sprintf(format, args...), Next: next}
}

func (r *Robot) diskProblems(now tines.Tick) (all []client.Problem) {
	h, report, stats := &r.health, r.log.Report(), r.log.Stats()
	fault := stats.Fault
	if fault == nil && h.fault.within(now, faultMemory) {
		fault = h.faultErr
	}
	if errors.Is(fault, tines.ErrFull) {
		all = append(all, problem("disk_full", "free some space; the service then carries on by itself",
			"the disk is full, so busy topics are refused, and the log's reserve is kept for the rest (%v)", fault))
	} else if fault != nil {
		all = append(all, problem("disk_fault", "check the disk (dmesg, df), then run `tines log check "+r.host.LogPath+"`", "%v", fault))
	}
	if report.DamagedBytes > 0 || stats.Damaged > 0 {
		all = append(all, problem("log_damaged", "peers refill what they hold, and the next compaction drops the damage; replace the disk if the figures grow",
			"%d damaged bytes of the log were skipped at start, and %d damaged records have been found since", report.DamagedBytes, stats.Damaged))
	}
	if report.SetAside != "" {
		all = append(all, problem("log_replaced", "peers refill what they hold; check the disk, then delete that file",
			"the log's header was unreadable, so the file was moved to %s", report.SetAside))
	}
	return all
}

func (r *Robot) storeProblems() []client.Problem {
	share := float64(r.node.Len()) / float64(r.cfg.MaxFacts)
	ofBytes := float64(r.node.Bytes()) / float64(r.cfg.MaxBytes)
	byBytes := r.cfg.MaxBytes > 0 && ofBytes > share
	if byBytes {
		share = ofBytes
	}
	if share < 0.9 {
		return nil
	}
	key, bound := "max_facts", humanize.Comma(int64(r.cfg.MaxFacts))+" facts"
	if byBytes {
		key, bound = "max_bytes", humanize.Bytes(uint64(r.cfg.MaxBytes))
	}
	cure := "add retention rules for the busiest topics, or raise " + key
	// A family with no history is refused from a seventeenth below the bound.
	if share < 0.99 && r.losses.refused == 0 {
		return []client.Problem{problem("store_nearly_full", cure, "the store is at %.0f%% of its bound of %s", 100*share, bound)}
	}
	return []client.Problem{problem("store_full", cure,
		"the store is at its bound of %s: the largest family of topics loses its old history, or else its new facts are refused", bound)}
}

func (r *Robot) identityProblems(now tines.Tick) (all []client.Problem) {
	h := &r.health
	if h.fork.within(now, forkMemory) {
		all = append(all, problem("log_copied", "nothing, if it was restored; if the other copy still runs, twin_id will say so",
			"the fleet has facts under this robot's id that this log never wrote, so it was restored or cloned; it has moved to a new incarnation"))
	}
	const cure = "on one of the two: stop the service, delete its log and the .identity file beside it, give it a config of its own (no shared node_id or signing_key), and start it"
	me := r.roster.get(r.cfg.ID)
	for _, m := range r.twins(now) {
		whose := "this one's id"
		if m != me {
			whose = fmt.Sprintf("the id of %s", r.roster.nameOf(m.id))
		}
		all = append(all, problem("twin_id", cure, "two running robots have %s, as after cloning a disk or copying one config twice", whose))
	}
	r.readNodeInfos(now)
	if me.label != "" {
		return all
	}
	if namesakes := slices.DeleteFunc(r.namesakes(now, r.cfg.Name), func(m *member) bool { return m.replaced }); len(namesakes) > 1 {
		all = append(all, problem("name_shared", "set \"name\" in the config, or run `tines take-name` on a robot that replaces another",
			"%d robots are named %q, so the name cannot be used", len(namesakes), r.cfg.Name))
	}
	return all
}

func (r *Robot) peerProblems(now tines.Tick) (all []client.Problem) {
	for _, m := range r.health.mismatches {
		switch {
		case !m.within(now, 2*faultMemory):
		case m.reason == tines.TooOld:
			all = append(all, problem("old_peer", "upgrade it; it loses nothing meanwhile",
				"%s runs a release of tines that is too old to exchange facts with this one", r.roster.nameOf(m.peer)))
		default:
			all = append(all, problem("new_peer", "upgrade this robot; it loses nothing meanwhile",
				"%s runs a release of tines that is too new to exchange facts with this one", r.roster.nameOf(m.peer)))
		}
	}
	r.notePeers()
	for _, p := range r.roster.peers {
		if p.Known && now >= min(p.UnansweredSince, now)+unansweredFor {
			all = append(all, problem("no_answer", "check that its service is running and not stopped, and that frames can cross both ways: look at its `tines status`, its firewall and its antenna",
				"%s is in range, but has acknowledged nothing for %d s", r.roster.nameOf(p.ID), (now-p.UnansweredSince)/1000))
		}
	}
	if r.health.untrusted.within(now, faultMemory) {
		all = append(all, problem("bad_signature", `if they are genuine, give every robot the same "signers"`,
			"a peer sent facts that no listed signer signed, and they were refused"))
	}
	if hidden := len(r.log.hidden); hidden > 0 {
		all = append(all, problem("unsigned_facts", `if they are genuine, list their signer under "signers"`,
			"%d stored facts are hidden, because no listed signer signed them", hidden))
	}
	return all
}

// noticeFork tells of a fork at once, while the robot that showed it is still in range.
func (r *Robot) noticeFork(now tines.Tick) {
	if forks := r.node.Stats().Forks; forks != r.health.forks {
		r.health.forks = forks
		r.health.fork.note(now)
		r.reviewProblems(now)
		_ = r.writeNodeInfo(now, r.self.info) // or else the next tidy does
	}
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

// faults returns the codes for the robot's nodeInfo.
func (r *Robot) faults(now tines.Tick) (codes []string) {
	for _, p := range r.health.current {
		// Others' twins are not this robot's fault.
		if p.Code != "twin_id" || slices.Contains(r.twins(now), r.roster.get(r.cfg.ID)) {
			codes = append(codes, p.Code)
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
