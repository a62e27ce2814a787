package tines_test

import (
	"cmp"
	"testing"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

// pacedLink is a link that says when it is ready. It counts the frames that it had to refuse.
type pacedLink struct {
	*link
	asked, refused int
}

func (l *pacedLink) Ready(to tines.Addr) bool {
	l.asked++
	return l.refuse[to] == nil
}

func (l *pacedLink) Send(to tines.Addr, frame []byte) error {
	if l.refuse[to] != nil {
		l.refused++
	}
	return l.link.Send(to, frame)
}

func newPacedRobot(t testing.TB, id byte, cfg tines.Config) (*robot, *pacedLink) {
	r := newRobot(t, id, cfg)
	paced := &pacedLink{link: r.link}
	cfg.ID, cfg.FirstSeq, cfg.Transport, cfg.Store = r.ID(), r.NextSeq(), paced, cmp.Or[tines.Store](cfg.Store, tines.NewMemStore())
	r.Node = must.Get(tines.NewNode(cfg))
	return r, paced
}

func TestAFrameIsChosenOnlyWhenTheLinkIsReady(t *testing.T) {
	a, paced := newPacedRobot(t, 1, tines.Config{Priorities: []tines.Priority{{Prefix: []byte("alarm"), Level: 1}}})
	b := newRobot(t, 2, tines.Config{})
	join(a, b)
	converse(a, b, 10)
	asked := paced.asked
	converse(a, b, 100)
	equal(t, paced.asked, asked) // there was nothing to send

	a.link.refuse[2] = tines.ErrBusy
	for range 50 {
		a.observeNoise("pose", 100)
		converse(a, b, 1)
	}
	alarm := a.observeNoise("alarm", 100)
	delete(a.link.refuse, 2)
	b.event(tines.LinkFrame, 1, a.talk()[0].Frame)
	b.talk()
	equal(t, b.Has(alarm), true)
	equal(t, paced.refused, 0)
}

func TestALinkThatOnlySaysBusyLosesNoFrame(t *testing.T) {
	for _, store := range []tines.Store{tines.NewMemStore(), tines.NewFixedStore(200, 40_000)} {
		a, b := newRobot(t, 1, tines.Config{Store: store}), newRobot(t, 2, tines.Config{})
		for range 100 {
			a.observeNoise("pose", 100)
		}
		join(a, b)
		// One frame crosses in each step, and the next is refused.
		for range 110 {
			delete(a.link.refuse, 2)
			must.Get(a.Poll(a.now))
			a.link.refuse[2] = tines.ErrBusy
			relay(a, b)
			relay(b, a)
			a.now, b.now = a.now+1, b.now+1
		}
		equal(t, b.Len(), 100)
		equal(t, b.Stats().Duplicates, 0)
	}
}

func TestANewerPeerThatStillSpeaksThisVersionIsMet(t *testing.T) {
	a, b := newRobot(t, 1, tines.Config{}), newRobot(t, 2, tines.Config{})
	id := b.observe("door", "open")
	join(a, b)
	greeting := b.frames(wire.TagPacket)[0]
	var header packet.Header
	var item packet.Item
	body := wire.NewReader(greeting.Packet)
	header.Read(&body)
	item.Read(&body)
	item.Hello.Version, item.Hello.Capabilities = packet.Version+3, 1<<40
	greeting.Packet = append(item.Hello.Append(header.Append(nil)), body.Rest()...)
	a.event(tines.LinkFrame, 2, greeting.Append(nil))
	relay(a, b)
	converse(a, b, 1)
	equal(t, a.Has(id), true)
	equal(t, a.Stats().Dropped, 0)
}
