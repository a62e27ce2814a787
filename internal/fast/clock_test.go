package fast

import (
	"testing"

	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/wire"
)

func TestADelayIsMeasuredAgainstThePromptestPacket(t *testing.T) {
	const ahead = 640_000 // the peer's clock
	var c clockOffset
	c.hear(0, packet.StampOf(ahead), wire.Never)
	_, ok := c.measure(0, packet.StampOf(ahead), 1000)
	equal(t, ok, false) // no round trip bounds it yet
	equal(t, c.pingDue, true)

	c.onPingSent(0)
	c.hear(64, packet.StampOf(ahead+64), 0)
	waited, _ := c.measure(20_064, packet.StampOf(ahead+64), 1000)
	equal(t, waited, delay{ms: 20_000 - packet.StampUnit})
}

func TestAStampFromTheFutureEndsTheBaseline(t *testing.T) {
	var c clockOffset
	c.hear(64, packet.StampOf(0), 0)
	c.hear(128, packet.StampOf(64_000), wire.Never)
	c.hear(128, packet.StampOf(64_000), 100)
	equal(t, c.state, distrusted)
	c.hear(192, packet.StampOf(64_064), 150)
	equal(t, c.state, hasBaseline)
}

func TestASlowRoundTripIsTriedAgainAndThenCountsAsDoubt(t *testing.T) {
	var c clockOffset
	c.hear(32_000, packet.StampOf(0), 0)
	equal(t, c.ready(32_000, 1000), false)
	c.onPingSent(32_000)
	c.hear(64_000, packet.StampOf(32_000), 32_000)
	waited, _ := c.measure(64_000, packet.StampOf(32_000), 1000)
	equal(t, waited.doubt, 32)
}
