package uart_test

import (
	"bytes"
	"testing"

	"github.com/tines/tines/firmware/uart"
	"github.com/tines/tines/transport/kiss"
)

// port hears a byte for each one written, and loses those that overflow its buffer.
type port struct{ coming, buffer, written []byte }

func (p *port) Buffered() int { return len(p.buffer) }

func (p *port) ReadByte() (b byte, _ error) {
	b, p.buffer = p.buffer[0], p.buffer[1:]
	return b, nil
}

func (p *port) WriteByte(b byte) error {
	p.written = append(p.written, b)
	if len(p.coming) > 0 {
		if len(p.buffer) < 128 {
			p.buffer = append(p.buffer, p.coming[0])
		}
		p.coming = p.coming[1:]
	}
	return nil
}

func TestHearsALongPacketWhileWritingOne(t *testing.T) {
	in, out := bytes.Repeat([]byte{1}, 222), bytes.Repeat([]byte{0xC0}, 222)
	p := &port{coming: kiss.Append(nil, in)}
	m := uart.New(p, 222)
	m.Transmit(out)
	if packet, _ := m.Receive(); !bytes.Equal(packet, in) {
		t.Errorf("heard %x", packet)
	}
	m.Transmit([]byte("too soon"))
	if _, ok := m.Receive(); ok || !bytes.Equal(p.written, kiss.Append(nil, out)) {
		t.Errorf("wrote %x", p.written)
	}
}
