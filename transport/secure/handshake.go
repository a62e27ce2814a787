package secure

import (
	"bytes"
	"crypto/ecdh"
	"io"
	"slices"

	"github.com/flynn/noise"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

const (
	// initiationPrefix is a mark and this protocol's version.
	initiationPrefix = "tn\x01"
	// handshakeLen is the length of both messages, so that answering amplifies nothing.
	handshakeLen = prefixLen + len(ephemeral{}) + len(wire.NodeID{}) + macLen

	// maxOffers bounds what replayed initiations can make us remember.
	maxOffers = 1024
)

type ephemeral [32]byte

func ephemeralOf(message []byte) ephemeral { return ephemeral(message[prefixLen:]) }

// keypair is an ephemeral key. A handshake can be run again from it, so a forged
// response has no state to spoil.
//
// It is also its handshake's noise.DHFunc. That of the library works out the public key
// again at each use, which would triple the curve arithmetic.
type keypair struct {
	private *ecdh.PrivateKey
	public  ephemeral
}

func (k *keypair) GenerateKeypair(io.Reader) (noise.DHKey, error) {
	return noise.DHKey{Private: k.private.Bytes(), Public: bytes.Clone(k.public[:])}, nil
}

// DH uses k, the only private key that the NN pattern has.
func (k *keypair) DH(_, public []byte) ([]byte, error) {
	theirs, err := ecdh.X25519().NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	return k.private.ECDH(theirs)
}

func (*keypair) DHLen() int     { return noise.DH25519.DHLen() }
func (*keypair) DHName() string { return noise.DH25519.DHName() }

func (k *keypair) index() index { return indexOf(k.public[:]) }

// dial is our attempt to open a session over one path.
type dial struct {
	keypair
	path     *path
	messages [MaxKeys][]byte
	key      int // the one to try next
	tries    int
	sent     bool
	at       wire.Tick // of the next try
	yielded  bool      // to the peer's own attempt, since the last try
}

// offer is our response to an initiation, which may have been a replay.
type offer struct {
	response []byte
	to       transport.Addr
	owed     bool
	expires  wire.Tick
}

// newKeypair draws a key whose index is free.
func (l *Link) newKeypair() keypair {
	for {
		var secret [32]byte
		must.Get(io.ReadFull(l.random, secret[:]))
		private := must.Get(ecdh.X25519().NewPrivateKey(secret[:]))
		k := keypair{private, ephemeral(private.PublicKey().Bytes())}
		if l.sessions[k.index()] == nil && l.dials[k.index()] == nil {
			return k
		}
	}
}

// handshake, like the other Noise calls under must, fails only on arguments of the wrong size.
func handshake(key Key, ours *keypair, initiator bool) *noise.HandshakeState {
	return must.Get(noise.NewHandshakeState(noise.Config{
		CipherSuite: noise.NewCipherSuite(ours, noise.CipherChaChaPoly, noise.HashBLAKE2s),
		Pattern:     noise.HandshakeNN, Initiator: initiator, Prologue: []byte(initiationPrefix), PresharedKey: key[:],
	}))
}

func (l *Link) initiation(d *dial, key Key) (*noise.HandshakeState, []byte) {
	state := handshake(key, &d.keypair, true)
	message, _, _, err := state.WriteMessage([]byte(initiationPrefix), l.host.ID[:])
	return state, must.Get(message, err)
}

func (l *Link) startDial(p *path) {
	if p.dial == nil {
		p.dial = &dial{keypair: l.newKeypair(), path: p}
		l.dials[p.dial.index()] = p.dial
		l.due = 0
	}
}

func (l *Link) stopDial(p *path) {
	if p.dial != nil {
		delete(l.dials, p.dial.index())
		p.dial = nil
	}
}

// tendDial tries each key in turn, ever more slowly.
func (l *Link) tendDial(d *dial, now wire.Tick) {
	if now >= d.at {
		if d.messages[d.key] == nil {
			_, d.messages[d.key] = l.initiation(d, l.keys[d.key])
		}
		err := l.inner.Send(d.path.addr, d.messages[d.key])
		if err == nil {
			d.sent, d.yielded, d.key = true, false, (d.key+1)%len(l.keys)
		}
		if !l.mustWait(err) {
			d.at = now + l.roundTrip(d.path.addr)<<min(d.tries/len(l.keys), maxBackoff)
			d.tries++
		}
	}
	l.wakeAt(d.at, now)
}

func (l *Link) onInitiation(from transport.Addr, message []byte, now wire.Tick) {
	theirs := ephemeralOf(message)
	if own := l.dials[indexOf(theirs[:])]; own != nil && own.public == theirs {
		return // we hear ourselves
	}
	for i, key := range l.keys {
		var ours keypair // drawn only for a member, so a stranger costs no curve arithmetic
		state := handshake(key, &ours, false)
		id, _, _, err := state.ReadMessage(nil, message[prefixLen:])
		if err != nil {
			continue
		}
		if s := l.opened[theirs]; s != nil {
			l.owe(s, from)
			return
		}
		if !l.yield(from, theirs, i, now) {
			return
		}
		ours = l.newKeypair()
		response, receive, send, err := state.WriteMessage(indexOf(theirs[:]).append(nil, kindResponse), l.host.ID[:])
		if err != nil {
			return // their key is a point of low order
		}
		l.addOffer(&session{
			id: wire.NodeID(id), local: ours.index(), remote: indexOf(theirs[:]), opener: theirs,
			send: send.Cipher(), receive: receive.Cipher(),
			offer: &offer{response: response, expires: now + l.roundTrip(from)<<(maxProbes+1)},
		}, from)
		return
	}
	l.notice(wrongKey, from)
}

// yield settles who goes on when both ends open at once: the smaller ephemeral
// key. The loser only waits, since what it heard may have been a replay.
func (l *Link) yield(from transport.Addr, theirs ephemeral, key int, now wire.Tick) bool {
	p := l.paths[from]
	if p == nil || p.dial == nil {
		return true
	}
	d := p.dial
	// Only a first try can be taken to be on its way, and only with a key that they hold.
	if d.sent && d.tries == 1 && key == 0 && bytes.Compare(d.public[:], theirs[:]) < 0 {
		return false
	}
	if !d.yielded {
		d.yielded, d.key, d.at = true, key, max(d.at, now+4*l.roundTrip(from))
	}
	return true
}

func (l *Link) addOffer(s *session, to transport.Addr) {
	if len(l.offers) == maxOffers {
		l.forget(l.offers[0])
	}
	l.sessions[s.local], l.opened[s.opener], l.offers = s, s, append(l.offers, s)
	l.owe(s, to)
}

// owe schedules one response for one initiation.
func (l *Link) owe(s *session, to transport.Addr) {
	if s.offer != nil {
		if s.offer.owed && s.offer.to != to {
			l.tendOffer(s.offer) // a copy from elsewhere must not divert the answer
		}
		s.offer.to, s.offer.owed, l.due = to, true, 0
	}
}

func (l *Link) tendOffer(o *offer) {
	if o.owed {
		o.owed = l.mustWait(l.inner.Send(o.to, o.response))
	}
}

func (l *Link) closeOffer(s *session) {
	if s.offer != nil {
		s.offer = nil
		l.offers = slices.DeleteFunc(l.offers, func(other *session) bool { return other == s })
	}
}

func (l *Link) forget(s *session) {
	l.closeOffer(s)
	delete(l.sessions, s.local)
	delete(l.opened, s.opener)
}

func (l *Link) onResponse(message []byte, now wire.Tick) {
	d := l.dials[indexOf(message)]
	if d == nil {
		return
	}
	for _, key := range l.keys {
		state, _ := l.initiation(d, key)
		id, send, receive, err := state.ReadMessage(nil, message[prefixLen:])
		if err != nil {
			continue
		}
		addr := d.path.addr
		s := &session{
			id: wire.NodeID(id), local: d.index(), remote: indexOf(message[prefixLen:]), opener: d.public,
			send: send.Cipher(), receive: receive.Cipher(),
		}
		if !l.acceptable(s.id, addr) {
			d.tries, d.at = d.tries+1, now+l.roundTrip(addr)<<maxBackoff
			return
		}
		l.sessions[s.local], l.opened[s.opener] = s, s
		// The peer takes up the session on our first message: a ping, if the node has none.
		l.doubt(l.establish(s, addr), now+l.roundTrip(addr))
		return
	}
}

// acceptable says whether a node that has proved its key may be a peer.
func (l *Link) acceptable(id wire.NodeID, at transport.Addr) bool {
	if id == l.host.ID {
		l.notice(ownID, at)
		return false
	}
	if announced, ok := l.inner.Identify(at); ok && announced != id {
		l.notice(wrongID, at)
		return false
	}
	return true
}
