// Package sim runs a fleet on a virtual clock, over simulated radios. A run is exact
// for its seed.
//
// [Run] plays a [Scenario] and measures it. A [World] is the layer below, for scripts
// and tests that make each move themselves.
//
// Either can run whole robots, as the service does, or bare nodes. Run takes whole
// robots unless [Variant.Bare] is set, and a World bare nodes unless [Config.Whole] is.
package sim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/sim/trace"
	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/wire"
)

// Protocol says what the robots run.
type Protocol uint8

const (
	// Tines is real nodes with their defaults.
	Tines Protocol = iota
	// Classic is real nodes that behave as the Rust original does.
	Classic
	// Ideal is a model: a sender that knows what its peer lacks and sends only
	// topics and payloads. It has no nodes, mail or power cuts.
	Ideal
)

func (p Protocol) String() string { return [...]string{"tines", "classic", "ideal"}[p] }

// Downtime says whether a robot that starts again can tell how long it was off.
type Downtime uint8

// A robot knows its downtime if it has a trusted clock.
const (
	KnownDowntime Downtime = iota
	UnknownDowntime
)

// ErrOff is returned for a write on a robot that has no running node.
var ErrOff = errors.New("the robot has no running node")

// Config describes a World. Only Robots and Radio are needed.
type Config struct {
	Robots   int
	Radio    Radio
	Seed     uint64
	Protocol Protocol
	// Whole runs each node inside a [robot.Robot], on a keyed link, as the service does.
	// It needs the Tines protocol. Without it the nodes are bare: their link is open, and
	// they sync and trim only when told to.
	Whole bool
	// Contacts are played as time passes. Connect and Disconnect make others.
	Contacts []trace.Contact
	// History is what robots hold at the start, oldest first. Robots' facts about
	// themselves may be among it: they count as no copies, and the ideal model drops them.
	History []Held
	// Capacity returns the most records that a bare node's store holds, or 0 for no
	// bound. For a whole robot it is MaxFacts.
	Capacity func(robot int) int
	// Node adjusts a bare node's configuration at each boot, and Robot a whole robot's.
	Node  func(robot int, c *tines.Config)
	Robot func(robot int, c *robot.Config)
	// Tap sees each frame as it goes on the air, and returns false to lose it. Those of
	// whole robots are encrypted.
	Tap func(Frame) bool
}

func (c *Config) check() error {
	switch {
	case c.Whole && c.Protocol != Tines:
		return fmt.Errorf("whole robots run the tines protocol, not the %v one", c.Protocol)
	case c.Whole && c.Node != nil:
		return errors.New("whole robots are adjusted by Config.Robot, not Config.Node")
	case c.Whole && c.Radio.MTU < MinKeyedMTU:
		return fmt.Errorf("whole robots need an MTU from %d, since encryption takes %d bytes of each frame", MinKeyedMTU, secure.Overhead)
	case !c.Whole && c.Robot != nil:
		return errors.New("bare nodes are adjusted by Config.Node: Config.Robot needs Config.Whole")
	}
	return c.Radio.check()
}

// Held is a fact, AgeMS old at the start, and the robots that hold it.
type Held struct {
	wire.Observation
	By []int
}

// Frame is one transmission.
type Frame struct {
	At       time.Duration
	From, To int
	Bytes    []byte
}

// Opened says that mail was handed to a robot's application.
type Opened struct {
	ID    tines.ID
	Robot int
	At    time.Duration
}

// member is a host, or the ideal model of one.
type member interface {
	station
	preload(o *wire.Observation, fact int) error
	observe(topic, payload []byte) (wire.ID, error)
	// belief returns when the fact that the robot believes on a topic was made.
	belief(topic string) (born time.Duration, ok bool)
}

// World is a fleet and the air around it. Robots are numbered from 0.
// It is for one goroutine.
type World struct {
	config Config
	clock  clock
	medium medium
	shared *sharedAir // nil unless real nodes share a channel
	ledger ledger
	ids    []tines.NodeID
	robots []member
	// rng draws what sets robots and their runs apart.
	rng *rand.Rand
	// keys draws the fleet's key, and seeds each link's ephemeral ones.
	keys     *rand.Rand
	fleetKey secure.Key
	// inRange is who could hear whom if all were powered.
	inRange map[route]bool
	opened  []Opened
	err     error
}

// NewWorld boots every robot at time 0.
func NewWorld(c Config) (*World, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	w := &World{config: c, rng: rand.New(rand.NewPCG(c.Seed, 2)), inRange: map[route]bool{}}
	w.keys = rand.New(rand.NewPCG(c.Seed, 3))
	w.fleetKey = secure.Key(RandomBytes(w.keys, len(w.fleetKey)))
	w.ledger = ledger{byID: map[wire.ID]int{}, series: map[seriesKey]int{}, reached: make([]bitset, c.Robots)}
	w.medium = medium{
		radio: c.Radio, clock: &w.clock, rng: rand.New(rand.NewPCG(c.Seed, 1)),
		busy: make([]bool, c.Robots), links: map[route]int{},
	}
	for i := range c.Robots {
		w.addRobot(i)
		w.medium.stations = append(w.medium.stations, w.robots[i])
	}
	if c.Radio.Shared && c.Protocol != Ideal {
		w.shared = newSharedAir(w)
	}
	w.loadHistory()
	for i := range c.Robots {
		w.PowerOn(i, KnownDowntime)
	}
	for _, contact := range c.Contacts {
		if contact.A == contact.B || min(contact.A, contact.B) < 0 || max(contact.A, contact.B) >= c.Robots {
			return nil, fmt.Errorf("a contact between robots %d and %d, in a fleet of %d", contact.A, contact.B, c.Robots)
		}
		w.At(contact.Start, func() { w.Connect(contact.A, contact.B) })
		w.At(contact.End, func() { w.Disconnect(contact.A, contact.B) })
	}
	return w, w.err
}

// RandomID draws a node id.
func RandomID(rng *rand.Rand) (id tines.NodeID) {
	binary.LittleEndian.PutUint64(id[:], rng.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rng.Uint64())
	return id
}

func (w *World) addRobot(i int) {
	id, incarnation := RandomID(w.rng), uint16(w.rng.IntN(wire.MaxIncarnation+1))
	var m member
	switch {
	case w.config.Protocol == Ideal:
		m = newIdeal(w, i)
	case w.config.Whole:
		h := &host{world: w, index: i, disk: newDisk(0), incarnation: incarnation}
		h.key, id = drawIdentity(w.rng)
		m = h
	default:
		m = &host{world: w, index: i, disk: newDisk(w.capacity(i)), incarnation: incarnation}
	}
	w.ids, w.robots = append(w.ids, id), append(w.robots, m)
}

func (w *World) capacity(robot int) int {
	if w.config.Capacity == nil {
		return 0
	}
	return w.config.Capacity(robot)
}

func (w *World) loadHistory() {
	var scratch wire.IDBuffer
	for i := range w.config.History {
		held := &w.config.History[i]
		if robot.IsOwn(held.Topic) {
			w.loadUncounted(held)
			continue
		}
		f := w.ledger.add(held.IDWith(&scratch), &held.Observation, -time.Duration(held.AgeMS)*time.Millisecond)
		for _, r := range held.By {
			w.ledger.reached[r].set(f)
			w.fail(r, w.robots[r].preload(&held.Observation, f))
		}
	}
}

func (w *World) loadUncounted(held *Held) {
	for _, r := range held.By {
		if h := w.host(r); h != nil {
			w.fail(r, h.preload(&held.Observation, 0))
		}
	}
}

// made enters a robot's own new fact in the ledger.
func (w *World) made(robot int, id wire.ID, o *wire.Observation) int {
	f := w.ledger.add(id, o, w.Now())
	w.ledger.reached[robot].set(f)
	return f
}

// fail stops the run at its first fault.
func (w *World) fail(robot int, err error) {
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("robot %d at %v: %w", robot, w.Now(), err)
	}
}

// host returns nil for an ideal robot.
func (w *World) host(robot int) *host {
	h, _ := w.robots[robot].(*host)
	return h
}

// Now returns the virtual time.
func (w *World) Now() time.Duration { return w.clock.now }

// At schedules do for time t.
func (w *World) At(t time.Duration, do func()) { w.clock.at(t, do) }

// RunUntil moves time on to t. An error is a fault in a node, and ends the run.
func (w *World) RunUntil(t time.Duration) error {
	return w.RunWhile(t, func() bool { return true })
}

// RunWhile is RunUntil, but stops early at the moment that going turns false.
func (w *World) RunWhile(limit time.Duration, going func() bool) error {
	for w.err == nil && going() && w.clock.step(limit) {
	}
	return w.err
}

// Connect brings two robots into range.
func (w *World) Connect(a, b int) { w.setRange(a, b, true) }

// Disconnect takes two robots out of range. Frames on their way are lost.
func (w *World) Disconnect(a, b int) { w.setRange(a, b, false) }

func (w *World) setRange(a, b int, near bool) {
	w.inRange[route{a, b}], w.inRange[route{b, a}] = near, near
	w.medium.setLink(a, b, near && !w.isOff(a) && !w.isOff(b))
}

func (w *World) isOff(robot int) bool { return w.host(robot) != nil && w.host(robot).program == nil }

// PowerOff cuts a robot's power. It loses whatever its node had not synced.
func (w *World) PowerOff(robot int) {
	if w.Node(robot) != nil {
		w.host(robot).cutPower()
		w.relink(robot)
		w.host(robot).inbox = nil
	}
}

// PowerOn starts a new node on the store of a robot that is off.
func (w *World) PowerOn(robot int, downtime Downtime) {
	if w.isOff(robot) {
		w.fail(robot, w.host(robot).boot(downtime))
		w.relink(robot)
		w.Poll(robot)
	}
}

func (w *World) relink(robot int) {
	for peer := range w.robots {
		if w.inRange[route{robot, peer}] {
			w.Connect(robot, peer)
		}
	}
}

// ID returns a robot's node id.
func (w *World) ID(robot int) tines.NodeID { return w.ids[robot] }

// Node returns a robot's node, or nil while it is off. Call Poll after changing it.
// That of a whole robot is only for reading.
func (w *World) Node(robot int) *tines.Node {
	if h := w.host(robot); h != nil && h.program != nil {
		return h.program.node()
	}
	return nil
}

// Robot returns a whole robot, or nil if it is off or bare. Call Poll after changing it.
func (w *World) Robot(i int) *robot.Robot {
	if h := w.host(i); h != nil {
		if p, ok := h.program.(*whole); ok {
			return p.robot
		}
	}
	return nil
}

// Tick returns what the clock of a robot's node reads.
func (w *World) Tick(robot int) tines.Tick { return w.host(robot).tick() }

// Poll lets a robot act on what has changed.
func (w *World) Poll(robot int) { w.robots[robot].talk() }

// Observe has a robot record a fact. A whole robot syncs it, and a bare node does not.
func (w *World) Observe(robot int, topic, payload []byte) (tines.ID, error) {
	defer w.Poll(robot)
	return w.robots[robot].observe(topic, payload)
}

// Send has a robot write mail, and sync it.
func (w *World) Send(from, to int, lifetime time.Duration, topic, payload []byte) (tines.ID, error) {
	if w.Node(from) == nil {
		return tines.ID{}, ErrOff
	}
	defer w.Poll(from)
	return w.host(from).program.send(w.Tick(from), w.ID(to), lifetime, topic, payload)
}

// Inject hands a running node a frame, as if its radio had heard it from another robot.
func (w *World) Inject(from, to int, frame []byte) {
	if w.Node(to) != nil && w.shared == nil {
		w.host(to).hear(from, frame)
		w.Poll(to)
	}
}

// Copies returns how many times a fact has reached a robot that never had it.
func (w *World) Copies() int { return w.ledger.copies }

// Opened returns the mail that applications were handed, in order.
func (w *World) Opened() []Opened { return w.opened }
