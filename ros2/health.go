package ros2

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/wire"
)

const (
	// logSpacing keeps a fault that recurs from filling the log.
	logSpacing = 10 * time.Second
	// A fault stops being a warning once it has not recurred for faultMemory.
	faultMemory = time.Minute
	maxSubjects = 1024
	// patience is how many reports go by before a missing publisher is logged.
	patience = 10

	noPublisher = "no publisher found; if one is running, check ROS_DOMAIN_ID, and start it with " +
		"ROS_LOCALHOST_ONLY=1 (Humble) or ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST (later)"
)

// health reports on the bridge and the service, in the log and on /diagnostics.
type health struct {
	log    *slog.Logger
	writer Writer

	mu       sync.Mutex
	reports  int
	subjects map[string]*subject
	status   *client.Status
	lost     error
	// dropsAt is when the service last dropped a frame.
	drops   uint64
	dropsAt time.Time
}

// subject is a ROS topic, or a part of the bridge.
type subject struct {
	awaited bool
	stored  uint64
	largest int
	faults  []*fault
}

type fault struct {
	what, detail  string
	count, logged uint64
	at, loggedAt  time.Time
}

func newHealth(bus Bus, shares []Share, log *slog.Logger) (h *health, err error) {
	h = &health{log: log, subjects: map[string]*subject{}}
	for _, s := range shares {
		h.subjects[s.Topic] = &subject{awaited: true}
	}
	h.writer, err = bus.Advertise(Channel{Topic: diagnosticsTopic, Type: Type{Name: msg.DiagnosticsType}, Reliable: true, LastOnly: true})
	return h, err
}

func (h *health) subject(name string) (string, *subject) {
	if h.subjects[name] == nil && len(h.subjects) >= maxSubjects {
		name = "other topics"
	}
	if h.subjects[name] == nil {
		h.subjects[name] = new(subject)
	}
	return name, h.subjects[name]
}

func (h *health) publisherFound(topic string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.subjects[topic]; s != nil && s.awaited {
		s.awaited = false
		h.log.Info("publisher found", "topic", topic)
	}
}

func (h *health) countStored(entries []entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range entries {
		if s := h.subjects[entries[i].source]; s != nil {
			s.stored++
		}
	}
}

func (h *health) tooLarge(topic string, size int) {
	h.fault(topic, "message too large", fmt.Sprintf("it has %d bytes, and the limit is %d", size, wire.MaxPayload))
	h.mu.Lock()
	defer h.mu.Unlock()
	_, s := h.subject(topic)
	s.largest = max(s.largest, size)
}

// fault counts one event. what is one of a few fixed phrases.
func (h *health) fault(name, what, detail string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name, s := h.subject(name)
	i := slices.IndexFunc(s.faults, func(f *fault) bool { return f.what == what })
	if i < 0 {
		i, s.faults = len(s.faults), append(s.faults, &fault{what: what})
	}
	f := s.faults[i]
	f.detail, f.count, f.at = detail, f.count+1, time.Now()
	h.logFault(name, f, logSpacing)
}

func (h *health) logFault(name string, f *fault, spacing time.Duration) {
	if f.count > f.logged && time.Since(f.loggedAt) >= spacing {
		h.log.Warn(f.what, "topic", name, "count", f.count, "last", f.detail)
		f.logged, f.loggedAt = f.count, time.Now()
	}
}

// logFaults logs the counts that have risen since they were last logged.
func (h *health) logFaults(spacing time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, s := range h.subjects {
		for _, f := range s.faults {
			h.logFault(name, f, spacing)
		}
	}
}

func (h *health) serviceLost(why error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lost == nil {
		h.log.Warn("waiting for the service", "error", why)
	}
	h.lost = why
}

func (h *health) serviceIs(status *client.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var known []client.Problem
	if h.status == nil || h.lost != nil {
		h.log.Info("connected to the service", "robot", status.Name, "id", status.ID)
	} else {
		known = h.status.AllProblems()
	}
	for _, p := range status.AllProblems() {
		if !slices.ContainsFunc(known, func(old client.Problem) bool { return old.Code == p.Code }) {
			h.log.Warn("the service has a problem", "code", p.Code, "problem", p.Text, "next", p.Next)
		}
	}
	var drops uint64
	for _, n := range status.Drops {
		drops += n
	}
	if drops > h.drops {
		if time.Since(h.dropsAt) >= logSpacing {
			h.log.Warn("the service dropped frames", "counts", status.Drops)
		}
		h.dropsAt = time.Now()
	}
	h.status, h.lost, h.drops = status, nil, drops
}

func (h *health) publish(context.Context) error {
	h.logFaults(logSpacing)
	h.mu.Lock()
	h.reports++
	all, robot := h.serviceStatuses(), ""
	if h.status != nil {
		robot = h.status.Name
	}
	for _, name := range slices.Sorted(maps.Keys(h.subjects)) {
		all = append(all, h.subjects[name].status(name))
		if h.subjects[name].awaited && h.reports == patience {
			h.log.Warn(noPublisher, "topic", name)
		}
	}
	h.mu.Unlock()
	_ = h.writer.Write(msg.Diagnostics(time.Now(), robot, all)) // a writer that keeps only its last never blocks
	return nil
}

func (h *health) serviceStatuses() []msg.Status {
	if h.status == nil || h.lost != nil {
		return []msg.Status{{Level: msg.Error, Name: "tines: service", Message: cmp.Or(h.lost, client.ErrUnavailable).Error()}}
	}
	service := problemStatus("service", h.status.Problems, count("facts", uint64(h.status.Stored)))
	for _, reason := range slices.Sorted(maps.Keys(h.status.Drops)) {
		service.Values = append(service.Values, count("dropped frames: "+reason, h.status.Drops[reason]))
	}
	if service.Level == msg.OK && time.Since(h.dropsAt) < faultMemory {
		service.Level, service.Message = msg.Warn, "frames were dropped"
	}
	all := []msg.Status{service}
	for _, l := range h.status.Links {
		all = append(all, problemStatus("link "+l.Name, l.Problems, count("peers", uint64(l.Peers))))
	}
	return all
}

func problemStatus(name string, problems []client.Problem, values ...msg.Value) msg.Status {
	s := msg.Status{Name: "tines: " + name, Message: "ok", Values: values}
	var texts []string
	for _, p := range problems {
		texts = append(texts, p.Text)
		s.Level, s.Message = msg.Warn, strings.Join(texts, "; ")
		s.Values = append(s.Values, msg.Value{Key: p.Code, Value: p.Next})
	}
	return s
}

func (s *subject) status(name string) msg.Status {
	out := msg.Status{Name: "tines: " + name, Message: "ok"}
	if s.awaited {
		out.Level, out.Message = msg.Warn, noPublisher
	}
	if s.stored > 0 {
		out.Values = append(out.Values, count("stored", s.stored))
	}
	for _, f := range s.faults {
		out.Values = append(out.Values, count(f.what, f.count))
		if time.Since(f.at) < faultMemory {
			out.Level, out.Message = msg.Warn, f.what+": "+f.detail
		}
	}
	if s.largest > 0 {
		out.Values = append(out.Values, count("largest bytes", uint64(s.largest)))
	}
	return out
}

func count(key string, n uint64) msg.Value {
	return msg.Value{Key: key, Value: strconv.FormatUint(n, 10)}
}
