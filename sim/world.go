// Package sim runs a fleet of real tines nodes on a virtual clock, over
// simulated radios. A run is exact for its seed.
//
// [Run] plays a whole [Scenario] and measures it. A [World] is the layer below,
// for scripts and tests that make each move themselves.
package sim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/sim/trace"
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
	// Contacts are played as time passes. Connect and Disconnect make others.
	Contacts []trace.Contact
	// History is what robots hold at the start, oldest first.
	History []Held
	// Capacity returns the most records that a robot's store holds, or 0 for no bound.
	Capacity func(robot int) int
	// Node adjusts a robot's configuration at each boot.
	Node func(robot int, c *tines.Config)
	// Tap sees each frame as it goes on the air, and returns false to lose it.
	Tap func(Frame) bool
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

// robot is a host, or the ideal model of one.
type robot interface {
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
	robots []robot
	// inRange is who could hear whom if all were powered.
	inRange map[route]bool
	opened  []Opened
	err     error
}

// NewWorld boots every robot at time 0.
func NewWorld(c Config) (*World, error) {
	if err := c.Radio.check(); err != nil {
		return nil, err
	}
	w := &World{config: c, inRange: map[route]bool{}}
	w.ledger = ledger{byID: map[wire.ID]int{}, series: map[seriesKey]int{}, reached: make([]bitset, c.Robots)}
	w.medium = medium{
		radio: c.Radio, clock: &w.clock, rng: rand.New(rand.NewPCG(c.Seed, 1)),
		busy: make([]bool, c.Robots), links: map[route]int{},
	}
	rng := rand.New(rand.NewPCG(c.Seed, 2))
	for i := range c.Robots {
		w.ids = append(w.ids, RandomID(rng))
		w.robots = append(w.robots, w.newRobot(i, uint16(rng.IntN(wire.MaxIncarnation+1))))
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

func (w *World) newRobot(i int, incarnation uint16) robot {
	if w.config.Protocol == Ideal {
		return newIdeal(w, i)
	}
	capacity := 0
	if w.config.Capacity != nil {
		capacity = w.config.Capacity(i)
	}
	return &host{world: w, index: i, disk: newDisk(capacity), incarnation: incarnation}
}

func (w *World) loadHistory() {
	var scratch wire.IDBuffer
	for i := range w.config.History {
		held := &w.config.History[i]
		f := w.ledger.add(held.IDWith(&scratch), &held.Observation, -time.Duration(held.AgeMS)*time.Millisecond)
		for _, r := range held.By {
			w.ledger.reached[r].set(f)
			w.fail(r, w.robots[r].preload(&held.Observation, f))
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

func (w *World) isOff(robot int) bool { return w.host(robot) != nil && w.host(robot).node == nil }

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
func (w *World) Node(robot int) *tines.Node {
	if h := w.host(robot); h != nil {
		return h.node
	}
	return nil
}

// Tick returns what the clock of a robot's node reads.
func (w *World) Tick(robot int) tines.Tick { return w.host(robot).tick() }

// Poll lets a robot act on what has changed.
func (w *World) Poll(robot int) { w.robots[robot].talk() }

// Observe has a robot record a fact.
func (w *World) Observe(robot int, topic, payload []byte) (tines.ID, error) {
	defer w.Poll(robot)
	return w.robots[robot].observe(topic, payload)
}

// Send has a robot write mail, and sync it.
func (w *World) Send(from, to int, lifetime time.Duration, topic, payload []byte) (tines.ID, error) {
	node := w.Node(from)
	if node == nil {
		return tines.ID{}, ErrOff
	}
	defer w.Poll(from)
	id, err := node.ObserveTo(w.Tick(from), w.ID(to), lifetime, topic, payload)
	if err != nil {
		return id, err
	}
	return id, node.Sync(w.Tick(from))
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
