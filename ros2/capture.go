package ros2

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/rosfacts"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/wire"
)

// farewell is how long a publisher that has gone may still have samples waiting.
const farewell = time.Minute

// capture turns messages from ROS into drafts.
type capture struct {
	cfg       Config
	bus       Bus
	outbox    *outbox
	audiences *audiences
	state     *stateFile
	health    *health
	receipts  *receipts

	// A topic has a reader for each kind of publisher, so that a best-effort one
	// does not weaken the rest. A strong publisher matches several, and one counts.
	readers    map[Channel]ReaderID
	publishers map[Handle]*publisher
	departed   []departure
}

type publisher struct {
	topic  string
	reader ReaderID
	// draft converts a message, which must be at most limit bytes.
	draft func(cdr []byte) (entry, error)
	limit int
	// id is set if it is transient-local. Its history is already stored up to the stamp seen.
	id            string
	seen, foundAt int64
}

type departure struct {
	handle Handle
	at     time.Time
}

func newCapture(cfg Config, bus Bus, o *outbox, a *audiences, s *stateFile, h *health, r *receipts) *capture {
	return &capture{cfg: cfg, bus: bus, outbox: o, audiences: a, state: s, health: h, receipts: r,
		readers: map[Channel]ReaderID{}, publishers: map[Handle]*publisher{}}
}

func (c *capture) run(ctx context.Context) error {
	for {
		news, err := c.bus.Receive(ctx)
		for _, e := range news.Found {
			if err := c.found(e); err != nil {
				c.health.fault(e.Topic, "publisher ignored", err.Error())
			}
		}
		for _, s := range news.Samples {
			c.take(s)
		}
		for _, h := range news.Gone {
			c.gone(h)
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func (c *capture) found(e Endpoint) (err error) {
	if e.Bridge || c.publishers[e.Handle] != nil {
		return nil
	} else if !e.Publishes {
		c.audiences.add(e)
		return nil
	}
	p := &publisher{topic: e.Topic, limit: MaxSample, foundAt: time.Now().UnixNano()}
	if err := c.route(p, e.Type); err != nil || p.draft == nil {
		return err
	}
	if e.Durable {
		p.id = hex.EncodeToString(e.GUID[:])
		c.state.read(func(s *state) { p.seen = s.Stamps[p.id] })
	}
	var ok bool
	if p.reader, ok = c.readers[e.Channel]; !ok {
		if p.reader, err = c.bus.Subscribe(e.Channel); err != nil {
			return err
		}
		c.readers[e.Channel] = p.reader
	}
	c.publishers[e.Handle] = p
	c.health.publisherFound(e.Topic)
	return nil
}

// route decides what a publisher's messages become, if anything.
func (c *capture) route(p *publisher, t Type) (err error) {
	want := t.Name
	switch {
	case p.topic == sendTopic:
		p.draft, want = c.letter, msg.StringType
	case strings.HasPrefix(p.topic, factsRoot):
		p.draft, err = c.plainFacts(p.topic)
		want = msg.BytesType
	default:
		for _, share := range c.cfg.Share {
			if share.Topic == p.topic {
				p.draft, p.limit, err = sharedFacts(share, t), wire.MaxPayload, t.check()
			}
		}
	}
	if t.Name != want {
		return fmt.Errorf("its type is %.80q, and must be %s", t.Name, want)
	}
	return err
}

func sharedFacts(share Share, t Type) func([]byte) (entry, error) {
	s := schema{Topic: share.Topic, Type: t}
	e := entry{schema: &announcement{s.factTopic(rosfacts.Types, share.Priority), s}, latest: share.Mode == Latest}
	e.Topic = []byte(s.factTopic(rosfacts.Every, share.Priority))
	if e.latest {
		e.Topic = []byte(s.factTopic(rosfacts.Latest, share.Priority))
	}
	if share.MaxRate != nil {
		e.spacing = time.Duration(float64(time.Second) / *share.MaxRate)
	}
	return func(cdr []byte) (entry, error) {
		e.Payload = cdr
		return e, nil
	}
}

func (c *capture) plainFacts(name string) (func([]byte) (entry, error), error) {
	topic, err := factTopic(name)
	if err == nil && !plain(string(topic), c.cfg.WriteFacts) {
		err = fmt.Errorf(`the topic %q is the bridge's own, or not under "write_facts"`, topic)
	}
	return func(cdr []byte) (entry, error) {
		payload, err := msg.ParseBytes(cdr)
		return entry{Draft: client.Draft{Topic: topic, Payload: payload}}, err
	}, err
}

func (c *capture) letter(cdr []byte) (entry, error) {
	draft, err := parseLetter(cdr, c.cfg.SendMail)
	refused := func(err error) { c.receipts.refuse(draft, err) }
	if err != nil {
		refused(err)
	}
	return entry{Draft: draft, refused: refused}, err
}

func (c *capture) take(s Sample) {
	p := c.publishers[s.Publisher]
	if p == nil || p.reader != s.Reader || p.repeats(s.Stamp) {
		return
	}
	if s.Size > p.limit {
		c.health.tooLarge(p.topic, s.Size)
		return
	}
	e, err := p.draft(s.CDR)
	switch {
	case err != nil:
		c.health.fault(p.topic, "message refused", err.Error())
	case len(e.Payload) > wire.MaxPayload && e.refused == nil:
		c.health.tooLarge(p.topic, len(e.Payload))
	default:
		e.source, e.publisher, e.stamp = p.topic, p.id, s.Stamp
		c.outbox.add(e)
	}
}

// repeats reports whether a sample is history that is already stored. It looks only
// until the history has passed, so a clock that is set back loses nothing.
func (p *publisher) repeats(stamp int64) bool {
	old := p.seen != 0 && stamp <= p.seen && stamp < p.foundAt
	if !old || stamp == p.seen {
		p.seen = 0
	}
	return old
}

func (c *capture) gone(h Handle) {
	c.audiences.remove(h)
	if c.publishers[h] != nil {
		c.departed = append(c.departed, departure{h, time.Now()})
	}
	for len(c.departed) > 0 && time.Since(c.departed[0].at) > farewell {
		delete(c.publishers, c.departed[0].handle)
		c.departed = c.departed[1:]
	}
}
