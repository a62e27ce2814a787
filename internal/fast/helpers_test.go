package fast

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/tines/tines/internal/custody"
	"github.com/tines/tines/internal/delta"
	"github.com/tines/tines/internal/fragment"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/store"
	"github.com/tines/tines/wire"
)

const testMTU = 222

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func newLedger(cfg ledger.Config) *ledger.Ledger {
	some := table.Size{Max: 1000}
	cfg.ID, cfg.Copies, cfg.MaxCopies, cfg.Messages, cfg.Notes = wire.NodeID{1}, 8, 8, some, some
	cfg.Sizes = index.Sizes{Entries: some, Sources: some, Topics: some}
	cfg.Priorities = []ledger.Priority{{Prefix: []byte("alarm"), Level: 1}}
	cfg.Store = cmp.Or[store.Store](cfg.Store, store.NewMemory())
	l := ledger.New(cfg)
	l.Listener = ledger.Listener{Added: func(Slot, bool) {}, MessageChanged: func(Slot) {}, OutcomeChanged: func(*wire.ID) {}}
	must.Do(l.Open())
	return l
}

// newSession returns an established session of node 1 with node 2, on a real ledger.
func newSession(cfg ledger.Config) *Session {
	some := table.Size{Max: 1000}
	group := NewGroup(session.Sizes{
		Entries: some, Sources: some, Topics: some, Messages: some, Queue: some, Jobs: some, Control: table.Size{Max: 4}, Window: table.Size{Max: 256},
	})
	return join(group, &session.Env{Ledger: newLedger(cfg), Events: session.NewEvents(8, false), Buffer: make([]byte, wire.MaxFrame)}, 2)
}

func join(group *Group, env *session.Env, id byte) *Session {
	peer := &session.Peer{Env: env, ID: wire.NodeID{id}, Known: true, MTU: testMTU, CutBuffer: new(fragment.Buffer)}
	peer.Mail = custody.NewQueue(env.Ledger, group.sizes.Messages, func(*wire.NodeID) bool { return false })
	env.Peers = append(env.Peers, peer)
	s := group.NewSession(peer)
	s.Open()
	s.start()
	s.establish()
	s.facts.holdUntil = 0
	return s
}

func (s *Session) write(o wire.Observation) Slot {
	id, _ := s.Ledger.Write(s.Now, &o, 0, false)
	return s.Ledger.Index.Find(&id)
}

// fact has a payload that cannot be coded, unless against that of the same topic.
func fact(topic string, size int) wire.Observation {
	seed := uint64(index.HashTopic([]byte(topic)))
	return wire.Observation{Topic: []byte(topic), Payload: telemetry.Random(size).Stream(seed, 0)()}
}

// filled is a packet that one mechanism has filled.
type filled struct {
	sentPacket
	packetID uint16
	items    []packet.Item
}

func (s *Session) fillWith(mechanism func(*builder)) *filled {
	out, _ := s.begin()
	mechanism(out)
	s.window.next++
	s.window.oldest++
	f := &filled{sentPacket: out.sent, packetID: out.packetID}
	f.state = acked
	var item packet.Item
	for r := wire.NewReader(slices.Clone(out.items())); item.Read(&r); {
		f.items = append(f.items, item)
	}
	return f
}

// topics returns those of the packet's facts.
func (f *filled) topics() string {
	var topics []string
	for _, item := range f.items {
		u := packet.Unpacker{Coder: new(delta.Coder)}
		for u.Reset(item.Facts); u.Next(); {
			if u.Link.Kind == packet.Recent {
				u.Rebase([]byte(topics[len(topics)-int(u.Link.Back)]), nil)
			}
			u.Expand()
			topics = append(topics, string(u.Obs.Topic))
		}
	}
	return strings.Join(topics, " ")
}
