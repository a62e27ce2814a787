// Package kiss frames packets on a byte stream, as KISS modems expect. It does
// no I/O and allocates nothing, so firmware can use it.
package kiss

const (
	fend  = 0xC0 // ends a frame
	fesc  = 0xDB // escapes the next byte
	tfend = 0xDC // an escaped fend
	tfesc = 0xDD // an escaped fesc

	// dataCommand starts a frame that holds a packet for the modem's first port.
	dataCommand = 0x00
)

// MaxEncodedLen returns the most that Append adds for a packet of n bytes.
func MaxEncodedLen(n int) int { return 2*n + 3 }

// Append appends a packet as a data frame. The frame starts with a delimiter
// too, which cuts off any noise that came before it.
func Append(dst, packet []byte) []byte {
	dst = append(dst, fend, dataCommand)
	for _, b := range packet {
		switch b {
		case fend:
			dst = append(dst, fesc, tfend)
		case fesc:
			dst = append(dst, fesc, tfesc)
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, fend)
}

type state uint8

const (
	atCommand state = iota
	inPacket
	inEscape
	skipping // to the next delimiter
)

// Decoder finds the packets in a byte stream. It passes over frames that are
// empty, too long, badly escaped or not data.
type Decoder struct {
	buf   []byte
	n     int
	state state
}

// NewDecoder returns a Decoder for packets of up to len(buf) bytes, which it
// assembles in buf.
func NewDecoder(buf []byte) Decoder { return Decoder{buf: buf} }

// Feed takes the stream's next byte, and returns a packet if that completes one.
// The packet is valid until the next call.
func (d *Decoder) Feed(b byte) (packet []byte, ok bool) {
	switch {
	case b == fend:
		packet, ok = d.buf[:d.n], d.state == inPacket && d.n > 0
		d.n, d.state = 0, atCommand
	case d.state == atCommand && b == dataCommand:
		d.state = inPacket
	case d.state == inPacket && b == fesc:
		d.state = inEscape
	case d.state == inPacket:
		d.put(b)
	case d.state == inEscape && b == tfend:
		d.put(fend)
	case d.state == inEscape && b == tfesc:
		d.put(fesc)
	default:
		d.state = skipping
	}
	return packet, ok
}

func (d *Decoder) put(b byte) {
	if d.n == len(d.buf) {
		d.state = skipping
		return
	}
	d.buf[d.n] = b
	d.n++
	d.state = inPacket
}
