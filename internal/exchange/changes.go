package exchange

import (
	"github.com/tines/tines/internal/session"
	"github.com/tines/tines/wire"
)

// The exchange is the ledger's Listener, and passes each change on to the sessions.

func (x *Exchange) added(entry Slot, fromPeer bool) {
	// A peer's fact can make the node write one of its own.
	var from *session.Peer
	if fromPeer {
		from = x.hearing
	}
	if from != nil {
		x.ledger.CameVia(entry, &from.ID)
	}
	for _, c := range x.contacts {
		c.session.Added(entry, from)
	}
}

func (x *Exchange) removing(entry Slot) {
	message := x.ledger.Index.At(entry).Message
	for _, c := range x.contacts {
		c.session.Removing(entry)
		if message != 0 {
			c.Mail.Forget(message)
		}
	}
}

func (x *Exchange) messageChanged(message Slot) {
	for _, c := range x.contacts {
		c.session.MessageChanged(message)
		c.Wake = 0
	}
}

func (x *Exchange) outcomeChanged(id *wire.ID) { x.env.Events.Push(session.MailChanged, nil, id) }

func (x *Exchange) missing() {
	for _, c := range x.contacts {
		c.session.Missing()
	}
}

// Synced lets go on what waited for the host's sync.
func (x *Exchange) Synced() {
	for _, c := range x.contacts {
		c.Mail.Synced()
		c.Wake = 0
	}
}
