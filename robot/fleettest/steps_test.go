package fleettest

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/robot"
)

func (f *fleet) do(s step) {
	if s[0] != "wait" {
		f.race = nil
	}
	switch s[0] {
	case "wait": // TIME
		f.run(s.span(1))
		return
	case "settle":
		f.settle()
		return
	}
	m := f.machines[s.number(1)]
	// A clone takes the place of its original in every other step.
	if m.twin != nil && m.twin.turns%2 == 0 {
		m = m.twin
	}
	if twin := f.machines[s.number(1)].twin; twin != nil {
		twin.turns++
	}
	if !m.doFault(s) && m.running() {
		m.doWork(s)
	}
}

// doWork is what applications and operators do on a running robot.
func (m *machine) doWork(s step) {
	switch s[0] {
	case "write": // ROBOT TOPIC
		m.write(s[2], true)
	case "jot": // ROBOT TOPIC: a write with no_sync
		m.write(s[2], false)
	case "poses": // ROBOT COUNT: chatter on one topic
		m.chatter(s.number(2), 900, func(int) string { return fmt.Sprintf("r/%d/pose", m.index) })
	case "tiles": // ROBOT COUNT: chatter on as many topics
		m.chatter(s.number(2), 60, func(n int) string { return fmt.Sprint("tile/", n) })
	case "send": // ROBOT TO LIFETIME COUNT
		for range s.number(4) {
			m.send(m.fleet.machines[s.number(2)], s.span(3))
		}
	case "cancel": // ROBOT: its last order
		m.cancel()
	case "read": // ROBOT READER: from the saved cursor, and save it
		m.read(&m.readers[s.number(2)], true)
	case "peek": // ROBOT READER: the same, but the reader dies before it has acted or saved
		m.read(&m.readers[s.number(2)], false)
	case "believes": // ROBOT TOPIC WRITER: for kept scripts
		m.checkBelieves(s[2], m.fleet.machines[s.number(3)])
	case "obeyed": // ROBOT READER COUNT: for kept scripts
		got := len(m.readers[s.number(2)].orders)
		m.fleet.require(got == s.number(3), "script", "the reader has had %d orders", got)
	case "reports": // ROBOT CODE: for kept scripts
		m.fleet.require(reports(m.status(), s[2]), "script", "r%d does not report %s", m.index, s[2])
	case "restart": // ROBOT
		m.stop()
	case "trim": // ROBOT: restart with retention rules
		m.cfg.Retention = []robot.RetentionRule{{Prefix: "r/", KeepPerObserver: 1}, {Prefix: "door", KeepPerObserver: 2}}
		m.stop()
	case "kill": // ROBOT
		m.halt()
	case "stall": // ROBOT TIME: as by SIGSTOP, just after reading the clock
		m.stalledUntil, m.stale = m.fleet.now+s.span(2), m.log.Now()
	case "powercut": // ROBOT TIME clock|noclock: what it has from then on
		m.powerCut(s.span(2), s[3] == "clock")
	case "backup": // ROBOT
		m.backup = &backup{m.disk.Clone(), maps.Clone(m.dropped)}
	case "restore": // ROBOT: its state folder alone
		if m.backup != nil {
			m.replaceDisk(m.backup)
		}
	case "wipe": // ROBOT: its log alone
		size, _, _ := m.disk.Space(logPath)
		m.replaceDisk(&backup{disk: memdisk.New(size)})
	case "clone": // ROBOT: its backup starts on another machine, once in a script
		m.clone()
	default:
		panic("no such step: " + s[0])
	}
}

// doFault is what can befall a machine in any state. It reports whether s is one of those.
func (m *machine) doFault(s step) bool {
	f := m.fleet
	switch s[0] {
	case "meet": // ROBOT OTHER
		f.startRace(m, f.machines[s.number(2)])
		f.setRange(m, f.machines[s.number(2)], true)
	case "part": // ROBOT OTHER
		f.setRange(m, f.machines[s.number(2)], false)
	case "slowdisk": // ROBOT TIME: for each sync
		m.syncTakes = s.span(2)
	case "delay": // ROBOT TIME: what it hears in the next minute
		m.delayBy, m.delayUntil = s.span(2), f.now+time.Minute
	case "flip": // ROBOT N: a bit in the Nth last fact or order that the log holds
		m.damage(s.number(2), m.disk.FlipBit)
	case "badsector": // ROBOT N
		m.damage(s.number(2), m.disk.BadSector)
	case "failreads": // ROBOT COUNT
		m.disk.FailReads(s.number(2))
		m.readsFail = true
	case "fill": // ROBOT: another program takes the disk's free space
		m.disk.Fill()
		m.filled = true
	case "unfill": // ROBOT
		m.disk.Unfill()
		m.filled = false
	default:
		return false
	}
	return true
}

func (m *machine) powerCut(off time.Duration, clock bool) {
	m.halt()
	m.disk.PowerCut(m.rng)
	if !m.hasClock || !clock {
		m.lostTime = m.fleet.now + off
	}
	m.boot, m.bootedAt, m.offUntil, m.hasClock = m.boot+1, m.fleet.now+off, m.fleet.now+off, clock
}

// damage hits near a payload: mostly its record, and at times a neighbour of any kind.
func (m *machine) damage(nth int, hit func(path string, offset int64)) {
	log := m.disk.Bytes(logPath)
	at := len(log)
	for range nth + 1 {
		at = bytes.LastIndex(log[:max(at, 0)], []byte(payloadMark))
	}
	if at < 0 {
		at = len(log) - 1 - 37*nth
	} else if nth > 2 {
		at += m.rng.IntN(200) - 100
	}
	hit(logPath, int64(max(at, 0)))
	m.damaged = true
}

// backup is a state folder, and what its robot had dropped.
type backup struct {
	disk    *memdisk.Disk
	dropped map[tines.ID]bool
}

func (m *machine) replaceDisk(from *backup) {
	m.stop()
	m.disk, m.filled = from.disk.Clone(), false
	maps.Copy(m.revived, m.dropped)
	clear(m.dropped)
	maps.Copy(m.dropped, from.dropped)
	m.logs++
	m.lostTime = m.fleet.now
}

func (m *machine) clone() {
	if m.backup == nil || slices.ContainsFunc(m.fleet.machines, (*machine).hasTwin) {
		return
	}
	twin := m.fleet.addMachine(m.cfg, m.backup.disk.Clone())
	maps.Copy(twin.dropped, m.backup.dropped)
	maps.Copy(twin.keys, m.keys)
	twin.isClone, twin.damaged, twin.lostTime = true, m.damaged, m.fleet.now
	m.twin = twin
}
