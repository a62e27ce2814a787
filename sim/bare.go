package sim

import (
	"errors"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/wire"
)

// bare is a program that is only a node, as on a microcontroller.
type bare struct {
	host *host
	core *tines.Node
	// opened is how far the mail has been read.
	opened tines.Cursor
}

func startBare(h *host, link tines.Transport, downtime Downtime) (program, error) {
	w := h.world
	config := tines.Config{
		ID: w.ID(h.index), FirstSeq: wire.FirstSeq(h.incarnation, h.boots), Store: h.disk, Transport: link,
		Classic: w.config.Protocol == Classic, DowntimeUnknown: downtime == UnknownDowntime,
	}
	if w.config.Node != nil {
		w.config.Node(h.index, &config)
	}
	node, err := tines.NewNode(config)
	if err != nil {
		return nil, err
	}
	return &bare{host: h, core: node, opened: node.LastCursor()}, nil
}

func (b *bare) node() *tines.Node { return b.core }

func (b *bare) nextPoll(now tines.Tick) tines.Tick { return b.core.NextPoll(now) }

func (b *bare) poll(now tines.Tick) error {
	// A full store is the scenario's doing, and the node carries on.
	if _, err := b.core.Poll(now); err != nil && !errors.Is(err, tines.ErrFull) {
		return err
	}
	for mail := range unread(b.core, b.core.NextMail, now, &b.opened) {
		if mail.Mail != tines.MailReady {
			continue
		}
		b.host.open(mail.ID)
		if err := b.core.Opened(mail.ID); err != nil {
			return err
		}
	}
	return nil
}

func (b *bare) observe(now tines.Tick, topic, payload []byte) (tines.ID, error) {
	return b.core.Observe(now, topic, payload)
}

func (b *bare) send(now tines.Tick, to tines.NodeID, lifetime time.Duration, topic, payload []byte) (tines.ID, error) {
	id, err := b.core.ObserveTo(now, to, lifetime, topic, payload)
	if err != nil {
		return id, err
	}
	return id, b.core.Sync(now)
}
