package links

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// retryEvery is the time between tries to start a link.
const retryEvery wire.Tick = 1000

// retrying is a link that tries to start until it can.
type retrying struct {
	transport.Link // unstarted, until then
	now            func() wire.Tick
	start          func() (transport.Link, error)
}

func startOrRetry(host transport.Host, start func() (transport.Link, error)) *retrying {
	r := &retrying{now: host.Now, start: start}
	r.try()
	return r
}

func (r *retrying) try() {
	link, err := r.start()
	if err != nil {
		link = &unstarted{cause: err, retryAt: r.now() + retryEvery}
	}
	r.Link = link
}

func (r *retrying) Poll() (transport.Event, bool) {
	if u, ok := r.Link.(*unstarted); ok && r.now() >= u.retryAt {
		r.try()
	}
	return r.Link.Poll()
}

func (r *retrying) Ready(to transport.Addr) bool { return transport.Ready(r.Link, to) }

func (r *retrying) Notes() []string { return transport.Notes(r.Link) }

// unstarted stands in for a link that failed to start. It has no peers, and one problem.
type unstarted struct {
	cause   error
	retryAt wire.Tick
}

func (*unstarted) Poll() (transport.Event, bool)               { return transport.Event{}, false }
func (*unstarted) Send(transport.Addr, []byte) error           { return transport.ErrUnreachable }
func (*unstarted) MTU(transport.Addr) int                      { return wire.MaxFrame }
func (*unstarted) Profile(transport.Addr) transport.Profile    { return transport.Profile{} }
func (*unstarted) Identify(transport.Addr) (wire.NodeID, bool) { return wire.NodeID{}, false }
func (u *unstarted) NextPoll() wire.Tick                       { return u.retryAt }

func (u *unstarted) Close() error {
	u.retryAt = wire.Never
	return nil
}

func (u *unstarted) Health() []transport.Problem {
	code, next := "cannot_start", "remove the cause, or take the link out of the config"
	switch {
	case errors.Is(u.cause, syscall.EADDRNOTAVAIL), errors.Is(u.cause, syscall.ENODEV):
		code, next = "no_address", `bring up the network that has this address, or correct "listen"`
	case errors.Is(u.cause, syscall.EADDRINUSE):
		code, next = "port_taken", "stop the program that has the port (`ss -tulpn` names it), or give the link another"
	case errors.Is(u.cause, os.ErrPermission):
		code, next = "no_permission", "use a port from 1024 up, and let any sandbox allow the socket"
	}
	cause := u.cause
	if socketErr, ok := errors.AsType[*net.OpError](cause); ok {
		cause = socketErr // without the link's own advice
	}
	return []transport.Problem{{Code: code, Text: "cannot start: " + cause.Error(), Next: next + "; the link keeps trying"}}
}
