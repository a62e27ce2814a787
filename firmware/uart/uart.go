// Package uart joins a station to a microcontroller's serial port, which leads
// to a KISS modem or by cable to a Linux node. It allocates nothing after New.
package uart

import (
	"io"

	"github.com/tines/tines/transport/kiss"
)

// Port is the part of TinyGo's machine.UART that a Modem needs.
type Port interface {
	Buffered() int
	io.ByteReader
	io.ByteWriter
}

// Modem is a station.Modem on a Port.
type Modem struct {
	port    Port
	decoder kiss.Decoder
	out     []byte
	sent    int
}

// New returns a modem for packets of up to maxPacket bytes.
func New(port Port, maxPacket int) *Modem {
	return &Modem{port: port, decoder: kiss.NewDecoder(make([]byte, maxPacket)), out: make([]byte, 0, kiss.MaxEncodedLen(maxPacket))}
}

// Transmit leaves a packet for Receive to write. It loses one that comes before
// the last has left, which a station's pacing makes rare.
func (m *Modem) Transmit(packet []byte) {
	if m.sent == len(m.out) {
		m.out, m.sent = kiss.Append(m.out[:0], packet), 0
	}
}

// Receive returns the next packet heard, and writes while there is nothing to
// read. A port's buffer is shorter than a packet, so writing one in a single go
// would lose what came in meanwhile.
func (m *Modem) Receive() (packet []byte, ok bool) {
	for !ok {
		switch {
		case m.port.Buffered() > 0:
			b, err := m.port.ReadByte()
			if err != nil {
				return nil, false
			}
			packet, ok = m.decoder.Feed(b)
		case m.sent < len(m.out):
			_ = m.port.WriteByte(m.out[m.sent]) // the checksum catches a lost byte
			m.sent++
		default:
			return nil, false
		}
	}
	return packet, true
}
