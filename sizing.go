package tines

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tines/tines/internal/exchange"
	"github.com/tines/tines/internal/fast"
	"github.com/tines/tines/internal/index"
	"github.com/tines/tines/internal/ledger"
	"github.com/tines/tines/internal/packet"
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/internal/table"
	"github.com/tines/tines/wire"
)

// sizing picks table sizes to suit the store.
type sizing struct{ capacity int }

const unbounded = math.MaxInt32 / 2

func (s sizing) of(configured, growing, fixed int) table.Size {
	if s.capacity > 0 {
		growing = fixed
	}
	return table.Size{Max: cmp.Or(max(configured, 0), growing), Fixed: s.capacity > 0}
}

func (c *Config) forLedger() ledger.Config {
	s := sizing{c.Store.Cap()}
	cfg := ledger.Config{
		ID: c.ID, FirstSeq: c.FirstSeq, Store: c.Store, MaxFacts: c.MaxFacts, MaxBytes: c.MaxBytes,
		Copies: cmp.Or(c.Copies, DefaultCopies), MaxCopies: Flood, WritesNotices: true, MendsForks: true,
		HostSyncs: c.HostSyncs, OpenAtOnce: c.OpenAtOnce, Trust: c.Trust, Auditor: c.Auditor,
		DowntimeUnknown: c.DowntimeUnknown, UnknownGap: cmp.Or(max(c.UnknownDowntimeAge, 0), 24*time.Hour).Milliseconds(),
		Messages: s.of(c.MaxMail, unbounded, s.capacity), Notes: s.of(0, 4096, 8),
		Sizes: index.Sizes{
			Entries: s.of(0, unbounded, s.capacity), Topics: s.of(c.MaxTopics, unbounded, s.capacity),
			Sources: s.of(c.MaxObservers, 1<<16, s.capacity), TrimmedRuns: s.of(0, 1<<14, 16+s.capacity/4).Max,
		},
	}
	if c.Classic {
		cfg.MaxCopies, cfg.WritesNotices, cfg.MendsForks = 1, false, false
	} else if c.FirstSeq == 0 {
		cfg.FirstSeq = wire.FirstSeq(uint16(1+rand.Uint32()%wire.MaxIncarnation), 0)
	}
	// A record weighs by whichever bound it takes more of.
	if c.MaxBytes > 0 {
		cfg.Sizes.LeastBytes = int(min(c.MaxBytes/int64(cmp.Or(max(c.MaxFacts, 0), math.MaxInt32)), wire.MaxObservation)) + 1
	}
	for _, p := range c.Priorities {
		cfg.Priorities = append(cfg.Priorities, ledger.Priority(p))
	}
	for _, r := range c.Retention {
		cfg.Retention = append(cfg.Retention, ledger.Retention(r))
	}
	return cfg
}

func (c *Config) forExchange(held *ledger.Config) exchange.Config {
	s := sizing{c.Store.Cap()}
	queue := s.of(c.QueueLen, 1<<17, min(s.capacity+s.capacity/2, 1024))
	queue.Max = max(queue.Max, 8)
	window := s.of(0, 4096, packet.AckWindow)
	for window.Max > 4 && window.Max > queue.Max/2 {
		window.Max /= 2
	}
	entries := held.Sizes.Entries
	entries.Max++ // the index keeps one slot for itself
	return exchange.Config{
		Transport: c.Transport, ClassicOnly: c.Classic, Peers: s.of(c.MaxPeers, 256, 8), Encounters: s.of(0, 4096, 16+s.capacity/8),
		Events: cmp.Or(max(c.EventQueue, 0), 64), MaxFrame: min(max(cmp.Or(max(c.MaxFrame, 0), wire.MaxFrame), fast.MinMTU), wire.MaxFrame),
		Sizes: session.Sizes{
			Entries: entries, Sources: held.Sizes.Sources, Topics: held.Sizes.Topics, Messages: held.Messages,
			Queue: queue, Jobs: s.of(0, 4096, 16+queue.Max/2), Control: s.of(0, 2048, 4+queue.Max/4), Window: window,
		},
	}
}
