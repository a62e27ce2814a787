//go:build mcu

package rig

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/serial"
	"github.com/tines/tines/wire"
)

var (
	boardID    = wire.NodeID{'m', 'p', 's', '2', 0, 0, 0, 1}
	randomness = rand.NewChaCha8([32]byte{})
)

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = randomness.Read(b)
	return b
}

// exchange puts the example through its paces, and returns its first and last words.
func exchange(t *testing.T, b *board) (ready, last line) {
	ready = b.await("tines: ready", 1)
	const garbageFrames = 50
	sendNoise(t, b)
	sendGarbage(t, b, garbageFrames)

	linux := serve(t, b)
	linux.await("uptime", nil)
	for _, size := range []int{8, wire.MaxPayload} {
		linux.ping(size)
		linux.mail(size)
	}
	t.Log("broadcasts and mail of 8 and 1,024 bytes crossed both ways")
	for _, kind := range telemetry.Tuned {
		next := kind.Stream(1, time.Second)
		linux.pingWith(next())
		linux.pingWith(next())
	}
	t.Log("the board decoded poses that were coded against the last")

	// Fill the store's records, then its bytes, and then its table of topics.
	for i := range 120 {
		linux.observe("history", random(8+i/100*1000))
	}
	for i := range 20 {
		linux.observe(fmt.Sprint("topic/", i), nil)
	}
	until(t, "a full store to evict and refuse", func() bool {
		last = linux.ping(8)
		return last.figure(t, "trimmed") > 120-64 && last.figure(t, "refused") > 0
	})
	linux.mail(8)
	last = linux.ping(wire.MaxPayload)
	t.Log(last)
	// A busy host may lose some on the way.
	if dropped := last.figure(t, "dropped"); dropped == 0 || dropped > garbageFrames {
		t.Errorf("the node dropped %d frames, want the %d of garbage", dropped, garbageFrames)
	}
	if strings.Contains(b.output(), "failed") {
		t.Error("the example reported a failure")
	}
	return ready, last
}

// sendNoise sends bytes that are no packets, and waits until the board has taken them.
func sendNoise(t *testing.T, b *board) {
	conn, err := net.Dial("unix", b.uart)
	testenv.Check(t, err)
	defer conn.Close()
	testenv.Check(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = conn.Write(append(random(2000), append([]byte{0xC0, 0}, bytes.Repeat([]byte{1}, 2000)...)...))
	testenv.Check(t, err)
	testenv.Check(t, conn.(*net.UnixConn).CloseWrite())
	_, err = io.Copy(io.Discard, conn)
	testenv.Check(t, err)
}

// sendGarbage sends sound packets whose frames are not, so that they reach the node.
func sendGarbage(t *testing.T, b *board, frames int) {
	start := time.Now()
	host := transport.Host{ID: wire.NodeID{9}, Wake: func() {}, Now: func() wire.Tick { return wire.Tick(time.Since(start).Milliseconds()) }}
	link, err := serial.Open(host, serial.Config{Device: "unix://" + b.uart, FullDuplex: true})
	testenv.Check(t, err)
	defer link.Close()
	var addr transport.Addr
	var sentAt wire.Tick
	until(t, "the garbage to go", func() bool {
		for event, ok := link.Poll(); ok; event, ok = link.Poll() {
			addr = event.Addr
		}
		// Random bytes, and an observation cut off after its header, in turn.
		frame := random(wire.HeaderLen + frames%2*150)
		if frames%2 == 0 {
			frame[0], frame[1] = wire.Version, byte(wire.TagObs)
		}
		if frames > 0 && link.Send(addr, frame) == nil {
			frames, sentAt = frames-1, host.Now()
		}
		return frames == 0 && host.Now() > sentAt+300
	})
}

// service is `tines serve` at the other end of the board's UART.
type service struct {
	*client.Client
	t     *testing.T
	board *board
	pings int
}

func serve(t *testing.T, b *board) *service {
	dir := t.TempDir()
	program, config, socket := filepath.Join(dir, "tines"), filepath.Join(dir, "config.json"), filepath.Join(dir, "sock")
	run(t, checkout, "go", "build", "-o", program, "./cmd/tines")
	testenv.Check(t, os.WriteFile(config, fmt.Appendf(nil, `{"log_path": %q, "socket_path": %q,
		"links": [{"kind": "serial", "device": %q, "full_duplex": true, "open": true}]}`,
		filepath.Join(dir, "log"), socket, "unix://"+b.uart), 0o600))
	var output bytes.Buffer
	command := exec.CommandContext(t.Context(), program, "serve", "--config", config)
	command.Stdout, command.Stderr = &output, &output
	testenv.Check(t, command.Start())
	s := &service{Client: client.New(socket), t: t, board: b}
	t.Cleanup(func() {
		s.Close()
		_ = command.Wait()
		if t.Failed() {
			t.Logf("the service's log:\n%s", &output)
		}
	})
	until(t, "the service to answer", func() bool { _, err := s.Len(t.Context()); return err == nil })
	return s
}

func (s *service) observe(topic string, payload []byte) {
	_, err := s.Observe(s.t.Context(), []byte(topic), payload)
	testenv.Check(s.t, err)
}

// await waits for something from the board: that payload, or any if it is nil.
func (s *service) await(topic string, payload []byte) (found client.Fact) {
	s.t.Helper()
	until(s.t, fmt.Sprintf("%s of %d bytes", topic, len(payload)), func() bool {
		testenv.Check(s.t, s.List(s.t.Context(), client.Query{Topic: []byte(topic)}, func(batch client.Batch) error {
			for _, fact := range batch.Facts {
				if payload == nil || bytes.Equal(fact.Payload, payload) {
					found = fact
				}
			}
			return nil
		}))
		return found.Observer == boardID
	})
	return found
}

// ping has a broadcast echoed, and returns what the board printed then.
func (s *service) ping(size int) line { return s.pingWith(random(size)) }

func (s *service) pingWith(payload []byte) line {
	s.observe("ping", payload)
	s.await("pong", payload)
	s.pings++
	return s.board.await("tines: pinged", s.pings)
}

// mail has a message echoed, and waits for its receipt.
func (s *service) mail(size int) {
	payload := random(size)
	id, err := s.Send(s.t.Context(), boardID.String(), time.Hour, []byte("ping"), payload)
	testenv.Check(s.t, err)
	if echo := s.await("pong", payload); echo.State != client.Ready {
		s.t.Errorf("the echo of mail is in state %q, want it in the inbox", echo.State)
	}
	s.pings++
	until(s.t, "the receipt", func() bool {
		message, err := s.Message(s.t.Context(), id)
		testenv.Check(s.t, err)
		return message.State == client.Delivered
	})
}
