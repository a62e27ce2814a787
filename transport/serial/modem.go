package serial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	port "go.bug.st/serial"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/kiss"
	"github.com/tines/tines/transport/serial/station"
	"github.com/tines/tines/wire"
)

const (
	reopenEvery = 500 * time.Millisecond
	// noiseLimit is how many bytes in a row may hold no packet before Health says so.
	noiseLimit = 2 * wire.MaxFrame
)

// modem is a station.Modem on a device, which it reopens whenever that fails.
type modem struct {
	config  Config
	wake    func()
	in, out chan []byte

	fault   atomic.Pointer[error] // why the device is not open
	noise   atomic.Int64          // bytes since the last good packet
	stalled atomic.Bool           // the device was not taking bytes at the last Transmit
	missed  atomic.Bool           // packets were dropped while it was away, and it is back
}

func newModem(config Config, wake func()) *modem {
	// The station paces itself, so a longer queue out would only hold stale packets.
	return &modem{config: config, wake: wake, in: make(chan []byte, 64), out: make(chan []byte, 4)}
}

func (m *modem) Transmit(packet []byte) {
	select {
	case m.out <- kiss.Append(nil, packet):
		m.stalled.Store(false)
	default:
		m.stalled.Store(true)
	}
}

func (m *modem) Receive() ([]byte, bool) {
	select {
	case packet := <-m.in:
		return packet, true
	default:
		return nil, false
	}
}

func (m *modem) run(ctx context.Context) {
	for {
		device, err := m.open(ctx)
		if err == nil {
			m.reset()
			err = m.serve(ctx, device)
		}
		m.fault.Store(&err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reopenEvery):
		}
	}
}

// reset starts afresh on a device that has just opened. What was sent without one is
// dropped, so that it does not go out in a heap.
func (m *modem) reset() {
	for range len(m.out) {
		<-m.out
		m.missed.Store(true)
	}
	m.stalled.Store(false)
	m.fault.Store(nil)
	m.wake()
}

func (m *modem) open(ctx context.Context) (io.ReadWriteCloser, error) {
	network, address := m.config.endpoint()
	if network != "" {
		return dial(ctx, network, address)
	}
	return port.Open(address, &port.Mode{BaudRate: cmp.Or(m.config.Baud, defaultBaud)})
}

// serve moves packets until the device fails, and closes it.
func (m *modem) serve(ctx context.Context, device io.ReadWriteCloser) error {
	ctx, stop := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	workers.Go(func() { stop(m.read(ctx, device)) })
	workers.Go(func() { stop(m.write(ctx, device)) })
	<-ctx.Done()
	if p, ok := device.(port.Port); ok {
		_ = p.ResetOutputBuffer() // closing alone does not end a write that is stuck
	}
	device.Close()
	workers.Wait()
	return context.Cause(ctx)
}

func (m *modem) read(ctx context.Context, device io.Reader) error {
	decoder, buf := kiss.NewDecoder(make([]byte, wire.MaxFrame)), make([]byte, 4096)
	for {
		n, err := device.Read(buf)
		if err != nil {
			return err
		}
		for _, b := range buf[:n] {
			m.noise.Add(1)
			if packet, ok := decoder.Feed(b); ok && station.Intact(packet) {
				m.noise.Store(0)
				select {
				case m.in <- slices.Clone(packet):
					m.wake()
				case <-ctx.Done():
					return nil
				}
			}
		}
	}
}

func (m *modem) write(ctx context.Context, device io.Writer) error {
	for {
		select {
		case frame := <-m.out:
			if _, err := device.Write(frame); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (m *modem) health() []transport.Problem {
	problem := func(code, text, next string) []transport.Problem {
		return []transport.Problem{{Code: code, Text: fmt.Sprintf("%s: %s", m.config.Device, text), Next: next}}
	}
	if fault := m.fault.Load(); fault != nil {
		portErr, isPort := errors.AsType[*port.PortError](*fault)
		network, _ := m.config.endpoint()
		switch {
		case network == "tcp":
			return problem("no_device", "the modem's host cannot be reached: "+(*fault).Error(),
				`check its power and network, that its KISS server runs, and "device"; the link reconnects by itself`)
		case errors.Is(*fault, os.ErrPermission) || isPort && portErr.Code() == port.PermissionDenied:
			return problem("no_permission", "permission denied", "add the service's user to the device's group, usually dialout, and restart it")
		case isPort && portErr.Code() == port.PortBusy:
			return problem("device_busy", "another program has it open", "stop that program; ModemManager and a serial console are the usual ones")
		}
		return problem("no_device", (*fault).Error(), `plug in or start the modem, or correct "device"; the link reopens it by itself`)
	}
	if m.stalled.Load() {
		return problem("device_stalled", "it is not taking bytes", `check the modem's power and cable, and "baud"`)
	}
	if m.noise.Load() > noiseLimit {
		return problem("line_noise", "it sends bytes that are not tines packets", `check "baud" and that the modem is in KISS mode; another network may share the channel`)
	}
	return nil
}
