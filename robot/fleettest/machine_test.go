package fleettest

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/memdisk"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/store"
	"github.com/tines/tines/store/logstore"
	"github.com/tines/tines/transport"
)

const (
	logPath   = "log"
	quickSync = 5 * time.Millisecond
)

// machine hosts a robot as the service does, and is its logstore.Clock.
type machine struct {
	fleet *fleet
	index int
	id    tines.NodeID
	cfg   robot.Config
	rng   *rand.Rand
	disk  *memdisk.Disk
	modem *modem
	history

	// The kernel.
	boot     uint64
	bootedAt time.Duration
	hasClock bool
	driftPPM time.Duration

	// The faults in force.
	offUntil, stalledUntil time.Duration
	delayBy, delayUntil    time.Duration
	syncTakes              time.Duration

	process
}

// process is what ends with a run. Its robot is nil between runs.
type process struct {
	robot *robot.Robot
	log   *logstore.Log
	links transport.Link
	woken bool
	// trims is how many facts the robot had trimmed at the last deletion.
	trims uint64
	// stale is a time that the process read just before it was stopped, or 0.
	stale                        tines.Tick
	tidyAt, syncedAt, compactsAt time.Duration
	compact                      func()
	// inSync waits for the sync under way, and afterSync for the next.
	inSync, afterSync []func(error)
}

func (f *fleet) addMachine(cfg robot.Config, disk *memdisk.Disk) *machine {
	i := len(f.machines)
	m := &machine{
		fleet: f, index: i, id: robot.IDOfKey(robot.PublicKey(cfg.Key)), cfg: cfg, rng: f.random(1 + i), disk: disk,
		bootedAt: f.now, syncTakes: quickSync, driftPPM: time.Duration(i%3-1) * 40,
	}
	m.dropped, m.revived, m.keys = map[tines.ID]bool{}, map[tines.ID]bool{}, map[store.Key]entry{}
	m.attachModem()
	f.machines = append(f.machines, m)
	return m
}

func (m *machine) BootID() (id [16]byte) {
	binary.LittleEndian.PutUint64(id[:], m.boot+1)
	id[15] = byte(m.index)
	return id
}

func (m *machine) Uptime() time.Duration {
	up := m.fleet.now - m.bootedAt
	return up + up/1e6*m.driftPPM
}

func (m *machine) Wall() (time.Time, bool) {
	return time.Unix(1_800_000_000, 0).Add(m.fleet.now), m.hasClock
}

func (m *machine) running() bool { return m.robot != nil && m.fleet.now >= m.stalledUntil }

func (m *machine) delay() time.Duration {
	if m.fleet.now < m.delayUntil {
		return m.delayBy
	}
	return 0
}

// start is tried again after a failure, as systemd would.
func (m *machine) start() {
	f := m.fleet
	m.process, m.stalledUntil = process{syncedAt: never, compactsAt: never, tidyAt: f.now}, 0
	var err error
	m.log, err = logstore.Open(logPath, logstore.Options{Clock: m, Disk: m.disk, Rand: m.rng, NeverBlock: true, Go: func(task func()) {
		m.compact, m.compactsAt = task, f.now+10*m.syncTakes
	}})
	if err == nil {
		m.links = m.openLinks(m.rng)
		m.robot, err = robot.New(m.log.Now(), m.cfg, robot.Host{Log: spy{m.log, m}, Transport: m.links, Date: m.Wall})
	}
	if err != nil {
		f.trace("r%d cannot start: %v", m.index, err)
		m.disk.Kill()
		m.offUntil, m.startError = f.now+time.Second, err
		return
	}
	m.runs++
	m.sync()
	for _, other := range m.neighbours() {
		f.tell(transport.Contact, m, other)
	}
}

// halt ends the process, as a crash does.
func (m *machine) halt() {
	for _, other := range m.neighbours() {
		m.fleet.tell(transport.Lost, m, other)
	}
	if m.robot != nil {
		_ = m.links.Close() // the links here hold nothing that can fail
	}
	m.disk.Kill()
	m.process = process{}
}

// stop ends it in good order.
func (m *machine) stop() {
	if m.robot != nil {
		m.sync()
		_ = m.robot.Stop(m.log.Now()) // what a failure loses was never answered
	}
	m.halt()
}

func (m *machine) sync() {
	if m.syncedAt == never {
		m.beginSync()
	}
	m.endSync()
}

func (m *machine) beginSync() {
	m.robot.BeginSync(m.log.Now())
	m.syncedAt, m.inSync, m.afterSync = m.fleet.now+m.syncTakes, m.afterSync, nil
}

func (m *machine) endSync() {
	err := m.log.Sync(m.log.Now())
	m.robot.EndSync(m.log.Now(), err)
	m.syncedAt = never
	for _, done := range m.inSync {
		done(err)
	}
	m.inSync = nil
}

// work does whatever is due.
func (m *machine) work() {
	f := m.fleet
	if m.robot == nil && f.now >= m.offUntil {
		m.start()
	}
	if !m.running() {
		return
	}
	if m.stale != 0 {
		m.robot.Poll(m.stale)
		m.stale = 0
	}
	now := m.log.Now()
	if f.now >= m.syncedAt {
		m.endSync()
	}
	if f.now >= m.compactsAt {
		m.compactsAt = never
		m.compact()
	}
	if f.now >= m.tidyAt {
		for m.robot.Tidy(now) {
		}
		m.tidyAt = f.now + m.robot.TidyInterval()
	}
	if m.nextPoll() <= f.now {
		m.woken = false
		m.robot.Poll(now)
	}
	m.robot.Announce(now)
	save := m.robot.Unsaved()
	if save == robot.Flush {
		_ = m.log.Flush() // a failure shows at the next sync
	}
	if m.syncedAt == never && (save == robot.Sync || len(m.afterSync) > 0) {
		m.beginSync()
	}
}

func (m *machine) nextPoll() time.Duration {
	now := m.log.Now()
	next := min(m.robot.NextPoll(now), m.links.NextPoll())
	if m.woken || next <= now {
		return m.fleet.now
	}
	// A little early, for the drift, and then again.
	wait := min(timeOf(next-now), time.Hour)
	return min(m.fleet.now+max(wait-wait/1e4, time.Millisecond).Truncate(time.Millisecond), m.modem.nextDue())
}

func (m *machine) nextWork() time.Duration {
	switch {
	case m.robot == nil:
		return m.offUntil
	case !m.running():
		return m.stalledUntil
	}
	return min(m.nextPoll(), m.tidyAt, m.syncedAt, m.compactsAt)
}

func (m *machine) status() client.Status { return m.robot.Status(m.log.Now(), m.log.Now) }

func (m *machine) inSyncWith(other *machine) bool {
	for _, p := range m.robot.Node().AppendPeers(nil) {
		if p.ID == other.id && p.InSync {
			return true
		}
	}
	return false
}
