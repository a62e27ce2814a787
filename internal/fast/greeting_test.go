package fast

import (
	"testing"

	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
)

func TestAHelloIsRepeatedUntilItIsAcked(t *testing.T) {
	s := newSession(ledger.Config{})
	g := &s.greeting
	g.start()
	for range maxHellos {
		equal(t, g.exhausted(), false)
		equal(t, s.fillWith(g.append).items[0].Hello.Unanswered, true)
		equal(t, len(s.fillWith(g.append).items), 0)
		g.onLost()
	}
	equal(t, g.exhausted(), true)
	g.onAcked()
	g.onTimeout()
	equal(t, g.due, false)
}

func TestOnlyANewNonceIsARestart(t *testing.T) {
	var g greeting
	first, other := &packet.Hello{Nonce: 7}, &packet.Hello{Nonce: 8}
	equal(t, g.peerRestarted(first), false)
	equal(t, g.hear(first), true)
	equal(t, g.hear(first), false)
	equal(t, g.peerRestarted(first), false)
	equal(t, g.peerRestarted(other), true)
}

func TestAPeerThatHasForgottenOurHelloGetsItAgain(t *testing.T) {
	g := greeting{state: greeted, acked: true}
	equal(t, g.hear(&packet.Hello{Unanswered: true}), true)
	equal(t, g.due, true)
}
