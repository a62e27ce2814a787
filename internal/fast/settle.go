package fast

// settle tells the mechanisms what has become of their packets.
func (s *Session) settle() {
	w := &s.window
	for n := w.oldest; n != w.next; n++ {
		p := w.at(n)
		switch p.state {
		case acked, refused:
			s.pacer.onAcked(p)
			s.mtu.onAcked(s.Now, p)
			s.onAcked(p, packetIDOf(n))
		case lost:
			s.pacer.onLost(p)
			s.mtu.onLost(s.Now, p)
			s.onLost(p, packetIDOf(n))
		default:
			continue
		}
		p.state = settled
	}
	w.slide()
}

// onAcked finishes with what a packet carried.
func (s *Session) onAcked(p *sentPacket, packetID uint16) {
	if p.hello {
		s.greeting.onAcked()
	}
	if p.control {
		s.control.onAcked(packetID)
	}
	s.clock.echoed = s.clock.echoed || p.echo
	s.rounds.onAcked(p, packetID)
	s.facts.onAcked(p)
	s.fragmenter.onAcked(p)
}

// onLost has what a lost packet carried sent again. Mail is not here, since a message is
// done with only on the peer's verdict: see custody.Queue.Advance.
func (s *Session) onLost(p *sentPacket, packetID uint16) {
	if p.hello {
		s.greeting.onLost()
	}
	if p.control {
		s.control.onLost(packetID)
	}
	s.rounds.onLost(p, packetID)
	s.facts.onLost(p)
	s.fragmenter.onLost(p)
}
