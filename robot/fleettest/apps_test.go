package fleettest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/store"
)

// payloadMark starts each payload, and the number of its write follows.
const payloadMark = "<w"

// submit makes a write, and enters it in the model.
func (m *machine) submit(d client.Draft, padding int, sync bool) (*write, *client.Error) {
	f := m.fleet
	w := &write{number: len(f.writes), by: m, logs: m.logs, at: f.now, topic: string(d.Topic)}
	w.chatter = strings.HasPrefix(w.topic, "tile/") || strings.HasSuffix(w.topic, "/pose")
	// Some payloads resemble the last few, and are coded against them. The others stay large.
	pad := telemetry.Random(padding).Stream(uint64(w.number/8), 0)()
	d.Payload = append(fmt.Appendf(nil, "%s%d ", payloadMark, w.number), pad...)
	f.writes = append(f.writes, w)
	ids, err := m.robot.Write(m.log.Now(), m.log.Now, d)
	if err != nil {
		return w, err
	}
	w.id, w.stored = ids[0], true
	if sync {
		m.afterSync = append(m.afterSync, func(err error) { w.answered = err == nil })
	}
	return w, nil
}

func (m *machine) write(topic string, sync bool) {
	held, _ := m.believed(topic)
	w, err := m.submit(client.Draft{Topic: []byte(topic)}, 0, sync)
	w.over = held
	m.fleet.require(err == nil, "4 keeps out", "r%d cannot write %s: %v", m.index, topic, err)
}

// chatter may be refused.
func (m *machine) chatter(count, size int, topic func(n int) string) {
	for range count {
		_, _ = m.submit(client.Draft{Topic: []byte(topic(len(m.fleet.writes)))}, size, true)
	}
}

func (m *machine) send(to *machine, lifetime time.Duration) {
	if to.id == m.id {
		return
	}
	w, err := m.submit(client.Draft{Topic: []byte("task"), To: to.id[:], LifetimeMS: new(uint64(tickOf(lifetime)))}, 200, true)
	w.to, w.lifetime, w.toLogs = to, lifetime, to.logs
	m.fleet.require(err == nil, "4 keeps out", "r%d cannot send: %v", m.index, err)
}

func (m *machine) cancel() {
	for _, w := range slices.Backward(m.fleet.writes) {
		if w.by == m && w.to != nil {
			w.cancelled = true
			_ = m.robot.Cancel(m.log.Now(), w.id) // its log may be lost
			m.afterSync = append(m.afterSync, func(error) {})
			return
		}
	}
}

// believed returns the write that the robot believes on a topic, or nil.
func (m *machine) believed(topic string) (*write, *client.Fact) {
	fact, err := m.robot.Belief(m.log.Now(), m.log.Now, client.Question{Topic: []byte(topic), Exact: true})
	if err != nil || fact == nil {
		return nil, nil
	}
	w := m.fleet.writeOf(fact.Payload)
	m.checkAge(w, fact.AgeMS, fact.Uncertain)
	return w, fact
}

// reader is an application that obeys orders. A machine's first keeps a bare cursor,
// and its second a client.Place, as cursor files do.
type reader struct {
	place client.Place
	// orders is those that it has acted on, and logs how many the machine had had by then.
	orders []*write
	logs   map[*write]int
	// facts is the broadcasts that it has been given.
	facts map[*write]bool
	// log is how many the machine had had at its last read. It may have missed the writes before missed.
	log, missed int
}

func (m *machine) read(app *reader, acts bool) {
	// Where a restored log's history parted is known only from the runs in which nobody read.
	if app.log != m.logs && m.firstRead != 0 && m.firstRead != m.runs {
		app.missed = len(m.fleet.writes)
	}
	if m.logs > 0 && m.firstRead == 0 {
		m.firstRead = m.runs
	}
	rd, err := m.robot.NewReader(m.log.Now(), client.Query{After: app.place.Cursor}, true)
	for batch := (client.Batch{}); err == nil && !batch.CaughtUp; {
		batch, err = rd.Next(m.log.Now(), nil)
		if err == nil && acts {
			m.take(app, batch)
		}
		if err == nil && rd.AwaitsSync() {
			m.sync()
		}
	}
	m.fleet.require(err == nil || m.readsFail || m.damaged, "3 read", "r%d cannot read: %v", m.index, err)
}

func (m *machine) take(app *reader, batch client.Batch) {
	if app.facts == nil {
		app.facts, app.logs = map[*write]bool{}, map[*write]int{}
	}
	app.log = m.logs
	if app == &m.readers[0] {
		app.place = client.Place{}
	}
	for _, fact := range app.place.Take(batch) {
		w := m.fleet.writeOf(fact.Payload)
		m.checkAge(w, fact.AgeMS, fact.Uncertain)
		if fact.State != client.Ready {
			app.facts[w] = true
			continue
		}
		m.fleet.trace("r%d obeys %v", m.index, w)
		m.checkOrder(app, w, &fact)
		app.orders, app.logs[w] = append(app.orders, w), m.logs
	}
}

// inventory reads the whole store, and returns the writes in it by their facts' ids.
func (m *machine) inventory() map[tines.ID]tines.Fact {
	held := map[tines.ID]tines.Fact{}
	err := m.robot.Scan(m.log.Now(), m.log.Now, func(f *tines.Fact) {
		if bytes.HasPrefix(f.Payload, []byte(payloadMark)) {
			fact := *f
			fact.Payload = bytes.Clone(f.Payload[:min(len(f.Payload), 16)])
			held[f.ID] = fact
		}
	})
	// Each damaged record gives one error.
	if errors.Is(err, store.ErrDamaged) && m.damaged {
		return m.inventory()
	}
	m.fleet.require(err == nil, "3 read", "r%d cannot read its store: %v", m.index, err)
	return held
}

// spy tells the model what a robot stores and drops.
type spy struct {
	robot.Log
	machine *machine
}

func (s spy) Put(r *store.Record) (store.Key, error) {
	key, err := s.Log.Put(r)
	if w := s.machine.fleet.writeOf(r.Obs.Payload); w != nil && err == nil {
		s.machine.fleet.stored++
		if !w.chatter && s.machine.fleet.verbose {
			s.machine.fleet.trace("r%d stores %v: seq %x, age %d, %+v", s.machine.index, w, r.Obs.Seq, r.Obs.AgeMS, r.Marks)
		}
		s.machine.keys[key] = entry{r.Obs.ID(), w}
		s.machine.fleet.checkRace(s.machine, w)
	}
	return key, err
}

func (s spy) Delete(key store.Key) error {
	m, trimmed := s.machine, false
	if m.robot != nil {
		trims := m.robot.Node().Stats().Trimmed
		trimmed, m.trims = trims != m.trims, trims
	}
	if e, ok := m.keys[key]; ok && e.write.to == nil {
		m.checkDrop(key, e, trimmed)
	}
	return s.Log.Delete(key)
}
