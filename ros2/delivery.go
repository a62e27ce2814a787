package ros2

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/rosfacts"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/wire"
)

// maxPlain bounds the plain topics shown, since each costs every node on the robot memory.
const maxPlain = 1000

// inbox is the source of this robot's mail. No stream of facts has an empty id and this topic.
var inbox = source{topic: rosfacts.Root + "inbox"}

// delivery publishes the service's facts to ROS.
type delivery struct {
	cfg       Config
	bus       Bus
	service   *client.Client
	audiences *audiences
	state     *stateFile
	health    *health

	mu      sync.Mutex
	me      wire.NodeID
	roster  roster
	streams map[source]*stream
	plain   int
	// schemas are by robot and tag.
	schemas map[source]schema
	// leaders has, by robot and ROS topic, the stream with the newest message. A topic
	// has several once its type, mode or priority has changed.
	leaders map[source]*stream
	// floor is a cursor up to which every stream is known.
	floor client.Cursor
	// watched is how far the watch has got.
	watched client.Cursor
}

func newDelivery(cfg Config, bus Bus, service *client.Client, a *audiences, s *stateFile, h *health) *delivery {
	d := &delivery{cfg: cfg, bus: bus, service: service, audiences: a, state: s, health: h,
		streams: map[source]*stream{}, schemas: map[source]schema{}, leaders: map[source]*stream{},
		roster: roster{claims: map[wire.NodeID]string{}}}
	s.read(func(saved *state) { d.floor = saved.Floor })
	d.streams[inbox] = &stream{source: inbox, all: &client.Query{Filter: client.Filter{Select: client.Inbox}}, place: s.inboxPlace()}
	return d
}

// load finds every stream by its latest fact, and returns the cursor to watch from.
func (d *delivery) load(ctx context.Context, status *client.Status) (cursor client.Cursor, err error) {
	d.rename(status)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.me = status.ID
	for _, s := range d.streams {
		s.owes = s.owes || s.all != nil
		s.watched, s.published = wire.ID{}, wire.ID{}
	}
	err = d.service.List(ctx, client.Query{Filter: client.Filter{Select: client.Broadcasts, Latest: true}}, func(b client.Batch) error {
		for i := range b.Facts {
			d.learn(&b.Facts[i])
		}
		cursor = b.Cursor
		return nil
	})
	d.watched = cursor
	return cursor, err
}

func (d *delivery) watch(ctx context.Context, after client.Cursor) error {
	return d.service.Watch(ctx, client.Query{After: after, Filter: client.Filter{Select: client.Broadcasts}}, func(b client.Batch) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		var changed []*stream
		for i := range b.Facts {
			f := &b.Facts[i]
			switch s := d.learn(f); {
			case s == nil:
			case s.all == nil:
				changed = append(changed, s)
			default:
				s.owes = !s.inStep() || !d.pass(s, f)
				s.watched = f.ID
			}
		}
		d.watched = b.Cursor
		if b.CaughtUp {
			d.floor = b.Cursor
		}
		for _, s := range changed {
			d.passLatest(s)
		}
		return nil
	})
}

// awaitOrder returns once the inbox has something to publish. It watches from the inbox's
// own cursor, since only that knows which orders were passed over while they were held back.
func (d *delivery) awaitOrder(ctx context.Context) error {
	d.mu.Lock()
	s := d.streams[inbox]
	owes, query := s.owes, s.rest()
	d.mu.Unlock()
	if owes {
		return nil
	}
	found := errors.New("found")
	err := d.service.Watch(ctx, query, func(b client.Batch) error {
		if len(b.Facts) > 0 {
			return found
		}
		return nil
	})
	if !errors.Is(err, found) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s.owes = true
	return nil
}

func (d *delivery) rename(status *client.Status) {
	names := map[wire.NodeID]string{}
	for _, r := range status.Robots {
		if r.Replaced {
			names[r.ID] = ""
		} else if r.Name != "" {
			names[r.ID] = r.Name
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !maps.Equal(names, d.roster.names) {
		d.roster.names, d.roster.parts = names, nil
	}
}

// learn takes note of a fact, and returns the stream that should publish it, if any.
func (d *delivery) learn(f *client.Fact) *stream {
	from := source{f.Observer, string(f.Topic)}
	switch {
	case plain(from.topic, d.cfg.ReadFacts):
		return d.learnPlain(f)
	case f.Observer == d.me:
	case strings.HasPrefix(from.topic, rosfacts.Types):
		d.learnSchema(from, f)
	case len(f.Payload) < msg.HeaderSize && strings.HasPrefix(from.topic, rosfacts.Root):
		d.health.fault("fleet", "fact ignored", fmt.Sprintf("%q from %s is too short for a ROS message", from.topic, from.robot))
	case strings.HasPrefix(from.topic, rosfacts.Latest):
		return d.stream(from, nil).hold(f, f.Payload)
	case strings.HasPrefix(from.topic, rosfacts.Every):
		s := d.streams[from]
		if s == nil {
			filter := client.Filter{Exact: true, Select: client.Broadcasts, Observer: from.robot.String()}
			s = d.stream(from, &client.Query{Topic: f.Topic, Filter: filter})
		}
		s.hold(f, nil)
		return s
	}
	return nil
}

func (d *delivery) learnPlain(f *client.Fact) *stream {
	from := source{topic: string(f.Topic)}
	if d.streams[from] == nil {
		if d.plain == maxPlain {
			d.health.fault(factsRoot, "topic not shown", fmt.Sprintf(`there are over %d plain topics; choose among them with "read_facts"`, maxPlain))
			return nil
		}
		d.plain++
	}
	return d.stream(from, nil).hold(f, msg.Bytes(f.Payload))
}

func (d *delivery) learnSchema(from source, f *client.Fact) {
	s, err := parseSchema(from.topic, f.Payload)
	if err != nil {
		d.health.fault("fleet", "fact ignored", fmt.Sprintf("%q from %s: %v", from.topic, from.robot, err))
		return
	}
	d.schemas[source{from.robot, s.tag()}] = s
	d.roster.claims[from.robot], d.roster.parts = s.Robot, nil
}

func (d *delivery) stream(from source, all *client.Query) *stream {
	s := d.streams[from]
	if s == nil {
		s = &stream{source: from, all: all, owes: all != nil, place: client.Place{Cursor: d.floor}}
		d.streams[from] = s
		d.state.read(func(saved *state) {
			if cursor, ok := saved.Streams[from.String()]; ok {
				s.place.Cursor = cursor
			} else if all != nil {
				saved.Streams[from.String()] = d.floor
			}
		})
	}
	return s
}

// review keeps every writer in step with names, types and subscribers, and pays what is owed.
func (d *delivery) review(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.streams {
		d.connect(s)
		if s.all == nil {
			d.passLatest(s)
		} else if s.owes && d.ready(s) {
			if err := d.catchUp(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// channel says where a stream goes. It has no place until its schema has come.
func (d *delivery) channel(s *stream) (c Channel, ok bool) {
	c = Channel{Reliable: true, Durable: true, LastOnly: s.all == nil}
	switch {
	case s.source == inbox:
		c.Topic, c.Type.Name, c.Durable = inboxTopic, msg.StringType, false // an order is not for replay
	case !strings.HasPrefix(s.topic, rosfacts.Root):
		if s.writer != nil {
			return s.channel, true
		}
		c.Topic, c.Type.Name = FactName([]byte(s.topic)), msg.BytesType
	default:
		schema, known := d.schemas[source{s.robot, tagOf(s.topic)}]
		if !known || !d.lead(s, source{s.robot, schema.Topic}) && s.all == nil {
			return c, false
		}
		c.Topic, c.Type = root+d.roster.part(s.robot)+schema.Topic, schema.Type
	}
	return c, true
}

func (d *delivery) lead(s *stream, topic source) bool {
	if leader := d.leaders[topic]; leader == nil || s.newest.after(leader.newest) {
		d.leaders[topic] = s
		if leader != nil && leader.all == nil {
			leader.close()
		}
	}
	return d.leaders[topic] == s
}

func (d *delivery) connect(s *stream) {
	c, ok := d.channel(s)
	since, clash := d.audiences.of(c.Topic, c.Type)
	// Once all subscribers have left, a fresh writer owes the latest to the next, of any QoS.
	if deserted := s.all == nil && !s.audience.IsZero() && s.audience != since; !ok || c != s.channel || deserted {
		s.close()
	}
	if !ok {
		return
	}
	if s.writer == nil && !time.Now().Before(s.notBefore.Add(-d.audiences.settle)) {
		writer, err := d.bus.Advertise(c)
		if err != nil {
			d.stall(s, c.Topic, err)
			return
		}
		s.channel, s.writer, s.notBefore = c, writer, time.Now().Add(d.audiences.settle)
	}
	s.heard = s.writer != nil && !since.IsZero() && s.writer.Heard()
	if clash && s.owes {
		d.stall(s, c.Topic, errors.New("a subscriber has another definition of "+c.Type.Name))
	} else if clash && s.all == nil && !s.audience.IsZero() {
		s.close()
	}
}

func (d *delivery) stall(s *stream, topic string, why error) {
	d.health.fault(topic, "messages are waiting", why.Error())
	s.notBefore = time.Now().Add(2 * d.audiences.settle)
}

func (d *delivery) ready(s *stream) bool {
	return s.heard && !time.Now().Before(s.notBefore) && d.audiences.listening(s.channel.Topic, s.channel.Type)
}

func (d *delivery) write(s *stream, cdr []byte) bool {
	if !d.ready(s) {
		return false
	}
	err := s.writer.Write(cdr)
	if err != nil {
		d.stall(s, s.channel.Topic, err)
	}
	return err == nil
}

func (d *delivery) passLatest(s *stream) {
	if s.owes && d.write(s, s.cdr) {
		s.owes = false
		s.audience, _ = d.audiences.of(s.channel.Topic, s.channel.Type)
	}
}

// pass publishes the next fact of a stream that skips none.
func (d *delivery) pass(s *stream, f *client.Fact) bool {
	cdr := []byte(f.Payload)
	if s.source == inbox {
		cdr = encodeMail(f)
	}
	next := s.place
	for range next.Take(client.Batch{Facts: []client.Fact{*f}, Cursor: f.Cursor}) {
		if len(cdr) >= msg.HeaderSize && !d.write(s, cdr) {
			return false
		}
	}
	s.place, s.published, s.unsaved = next, f.ID, true
	return true
}

// catchUp publishes from the store, for a short while so that others get their turn.
func (d *delivery) catchUp(ctx context.Context, s *stream) error {
	paused, began := errors.New("paused"), time.Now()
	err := d.service.List(ctx, s.rest(), func(b client.Batch) error {
		for _, f := range b.All() { // an order may lapse while those before it are written
			if !d.pass(s, &f) {
				return paused
			}
		}
		s.place.Cursor = b.Cursor
		if !b.CaughtUp && time.Since(began) > 2*reviewPeriod {
			return paused
		}
		return nil
	})
	s.owes = err != nil
	if errors.Is(err, paused) {
		return nil
	}
	return err
}

// checkpoint records how far each stream has got, once its subscribers confirm it.
func (d *delivery) checkpoint() {
	type progress struct {
		*stream
		place  client.Place
		writer Writer
	}
	var all []progress
	d.mu.Lock()
	floor, moved := d.floor, false
	for _, s := range d.streams {
		if s.all == nil {
			continue
		}
		p := progress{stream: s, place: s.place}
		if s.inStep() {
			p.place.Cursor = d.watched
		}
		if s.unsaved {
			p.writer, s.unsaved, moved = s.writer, false, true
		}
		all = append(all, p)
	}
	d.mu.Unlock()
	if !moved {
		return
	}
	cursors := map[string]client.Cursor{}
	for _, p := range all {
		switch {
		case p.writer != nil && !p.writer.Flush(d.audiences.settle):
			d.mu.Lock()
			p.unsaved = true
			d.mu.Unlock()
		case p.source == inbox:
			d.state.moveInbox(p.place)
		default:
			cursors[p.String()] = p.place.Cursor
		}
	}
	d.state.change(func(s *state) {
		s.Floor = floor
		maps.Copy(s.Streams, cursors)
	})
}
