// Package ptyradio puts KISS modems on pseudo-terminals, and joins them by a
// simulated channel that runs in real time. It is for tests.
package ptyradio

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/tines/tines/sim/channel"
	"github.com/tines/tines/transport/kiss"
	"github.com/tines/tines/wire"
)

// Air is the channel.
type Air struct {
	t       testing.TB
	mu      sync.Mutex
	channel *channel.Channel
	timer   *time.Timer
	started time.Time
}

// New returns a channel with no modem on it.
func New(t testing.TB, config channel.Config) *Air {
	a := &Air{t: t, started: time.Now()}
	a.channel = channel.New(config, a.now)
	a.timer = time.AfterFunc(time.Hour, func() { a.do(a.channel.Deliver) })
	t.Cleanup(func() { a.timer.Stop() })
	return a
}

func (a *Air) now() wire.Tick { return wire.Tick(time.Since(a.started).Milliseconds()) }

func (a *Air) do(work func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	work()
	if next := a.channel.Next(); next != wire.Never {
		a.timer.Reset(time.Until(a.started.Add(time.Duration(next) * time.Millisecond)))
	}
}

// Modem is one radio on the channel.
type Modem struct {
	// Path is where its terminal appears while it is plugged in.
	Path string

	air   *Air
	radio *channel.Modem
	line  io.ReadWriteCloser // nil while unplugged
	tty   *os.File
}

// Attach adds a modem that is not plugged in yet.
func (a *Air) Attach() *Modem {
	m := &Modem{air: a, Path: filepath.Join(a.t.TempDir(), "ttyUSB")}
	a.do(func() {
		m.radio = a.channel.Attach(func() {
			packet, _ := m.radio.Receive()
			m.write(kiss.Append(nil, packet))
		})
	})
	a.t.Cleanup(m.Unplug)
	return m
}

// write drops what a host does not read, as a UART does.
func (m *Modem) write(bytes []byte) {
	if line, ok := m.line.(interface{ SetWriteDeadline(time.Time) error }); ok {
		_ = line.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		_, _ = m.line.Write(bytes)
	}
}

// Plug makes a new terminal at Path.
func (m *Modem) Plug() *Modem {
	check := func(err error) {
		if err != nil {
			m.air.t.Fatal(err)
		}
	}
	blocking, tty, err := pty.Open()
	check(err)
	defer blocking.Close()
	_, err = term.MakeRaw(int(tty.Fd()))
	check(err)
	// Only a file that is not blocking when it is made can be closed during a read.
	fd, err := unix.FcntlInt(blocking.Fd(), syscall.F_DUPFD_CLOEXEC, 0)
	check(err)
	check(syscall.SetNonblock(fd, true))
	check(os.Symlink(tty.Name(), m.Path))
	m.tty = tty // held open, or reads would fail until the host opens it
	m.Serve(os.NewFile(uintptr(fd), "modem"))
	return m
}

// Serve plugs the modem into a stream, such as a socket.
func (m *Modem) Serve(line io.ReadWriteCloser) {
	m.air.do(func() { m.line = line })
	go func() {
		decoder, bytes := kiss.NewDecoder(make([]byte, wire.MaxFrame)), bufio.NewReader(line)
		for b, err := bytes.ReadByte(); err == nil; b, err = bytes.ReadByte() {
			if packet, ok := decoder.Feed(b); ok {
				m.air.do(func() { m.radio.Transmit(packet) })
			}
		}
	}()
}

// Unplug hangs up and removes the terminal.
func (m *Modem) Unplug() {
	m.air.do(func() {
		if m.line != nil {
			os.Remove(m.Path)
			m.line.Close()
			m.tty.Close()
			m.line, m.tty = nil, nil
		}
	})
}

// Noise sends the host bytes that are no packet.
func (m *Modem) Noise(bytes []byte) { m.air.do(func() { m.write(bytes) }) }

// Stats says what the modem has done on the air.
func (m *Modem) Stats() (stats channel.Stats) {
	m.air.do(func() { stats = m.radio.Stats })
	return stats
}
