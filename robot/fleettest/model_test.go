package fleettest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/store"
)

// model is what really happened.
type model struct {
	writes []*write
	// stored counts the records of writes that any machine has stored.
	stored int
	race   *race
	broken *breach
}

// write is one fact or order that an application wrote, or tried to.
type write struct {
	number int
	id     tines.ID
	by     *machine
	logs   int // of its machine, so far
	at     time.Duration
	topic  string
	// stored says that the robot took it, and answered that it was then synced.
	stored, answered, chatter bool
	// over is what its writer believed on the topic.
	over *write

	to        *machine
	toLogs    int
	lifetime  time.Duration
	cancelled bool
}

func (w *write) String() string {
	return fmt.Sprintf("write %d (%s, by r%d at %v)", w.number, w.topic, w.by.index, w.at)
}

// history is what the model knows of one machine.
type history struct {
	readers [2]reader
	backup  *backup
	twin    *machine
	isClone bool
	turns   int
	// logs counts the times that its log was replaced, and runs its starts.
	logs, runs int
	// firstRead is the first run in which a log that replaced another was read.
	firstRead int
	// lostTime is the end of the last downtime that it could not measure.
	lostTime                   time.Duration
	damaged, readsFail, filled bool
	startError                 error
	keys                       map[store.Key]entry
	// dropped is the facts that its own rules or bounds took out.
	dropped map[tines.ID]bool
	// revived is those dropped before a restore. A reader may be past them already.
	revived map[tines.ID]bool
}

type entry struct {
	id    tines.ID
	write *write
}

// breach is a broken promise. Its rule starts with the promise's number.
type breach struct {
	rule, detail string
	at           time.Duration
}

func (b *breach) String() string {
	return fmt.Sprintf("%q is broken at %v: %s", b.rule, b.at, b.detail)
}

func (f *fleet) require(ok bool, rule, format string, args ...any) {
	if !ok && f.broken == nil {
		f.broken = &breach{rule, fmt.Sprintf(format, args...), f.now}
	}
}

// writeOf returns nil for a payload that no application wrote.
func (m *model) writeOf(payload []byte) *write {
	rest, ours := bytes.CutPrefix(payload, []byte(payloadMark))
	digits, _, _ := bytes.Cut(rest, []byte(" "))
	n, err := strconv.Atoi(string(digits))
	if !ours || err != nil || n >= len(m.writes) {
		return nil
	}
	return m.writes[n]
}

// intact reports whether the log that took a write has met no harm since.
func (w *write) intact() bool { return w.logs == w.by.logs && !w.by.damaged }

func (m *machine) hasTwin() bool { return m.twin != nil || m.isClone }

// slack is how far a certain age may be from the truth.
func (f *fleet) slack(age time.Duration) time.Duration {
	hop := time.Second
	if f.links != "wifi" {
		hop += 4 * time.Second // a round trip on the shared channel
	}
	// A downtime is measured by an earlier fact, and takes on the drift over its age.
	if slices.ContainsFunc(f.machines, func(m *machine) bool { return m.lostTime > 0 }) {
		age = f.now
	}
	return 2*time.Second + time.Duration(len(f.machines))*hop + age/5000
}
