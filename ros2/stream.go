package ros2

import (
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

// uncertainty is added to an age that leaves out a downtime, as for beliefs.
const uncertainty = 24 * time.Hour

// source is one robot's facts on one topic. Plain topics and the inbox have no robot.
type source struct {
	robot wire.NodeID
	topic string
}

func (s source) String() string { return s.robot.String() + " " + s.topic }

// moment orders facts.
type moment struct {
	robot wire.NodeID
	seq   uint64
	born  time.Time
}

func momentOf(f *client.Fact) moment {
	const century = 100 * 365 * 24 * 3600_000
	age := time.Duration(min(f.AgeMS, century)) * time.Millisecond
	if f.Uncertain {
		age += uncertainty
	}
	return moment{f.Observer, f.Seq, time.Now().Add(-age)}
}

// after goes by seq within one life of one robot, and otherwise by age.
func (m moment) after(other moment) bool {
	if m.robot == other.robot && wire.Lane(m.seq) == wire.Lane(other.seq) && !other.born.IsZero() {
		return m.seq > other.seq
	}
	return m.born.After(other.born)
}

// stream is a source on its way to one ROS topic. Nothing is published until someone
// listens: till then a stream of the latest holds that, and the store holds the rest.
type stream struct {
	source
	newest moment
	// owes says that there is something to publish: cdr, or else the facts after place.
	owes bool
	cdr  []byte
	// all is nil on a stream of the latest, and otherwise finds its facts.
	all   *client.Query
	place client.Place
	// watched is its last fact that the watch has shown, and published its last that went to ROS.
	watched, published wire.ID

	channel Channel
	writer  Writer
	heard   bool
	// notBefore gives subscribers time to find the writer, or to recover.
	notBefore time.Time
	// audience is when those who were last written to began to listen.
	audience time.Time
	// unsaved says that it has published since the last checkpoint.
	unsaved bool
}

// inStep says that the stream has published just what the watch has shown. Otherwise it
// is behind, or has read ahead from the store, and only the store knows what comes next.
// Orders always come from the store, since the watch shows only broadcasts.
func (s *stream) inStep() bool { return !s.owes && s.watched == s.published && s.source != inbox }

// rest finds the facts that it has not yet published.
func (s *stream) rest() client.Query {
	query := *s.all
	query.After = s.place.Cursor
	return query
}

func (s *stream) close() {
	if s.writer != nil {
		s.writer.Close()
	}
	s.writer, s.heard, s.audience = nil, false, time.Time{}
	s.owes = s.owes || s.cdr != nil
}

// hold keeps a message if it is the newest yet, and then returns the stream.
func (s *stream) hold(f *client.Fact, cdr []byte) *stream {
	at := momentOf(f)
	if !at.after(s.newest) {
		return nil
	}
	s.newest, s.cdr, s.owes = at, cdr, s.owes || cdr != nil
	return s
}
