// Package serial is a link over LoRa or any other packet modem that speaks KISS,
// on a serial port or a socket. Package station has its logic.
package serial

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/serial/station"
)

const maxNeighbours = 256

// Link is a station on a real modem.
type Link struct {
	*station.Station
	modem   *modem
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open starts a link. The device may be absent, and come and go.
func Open(host transport.Host, config Config) (*Link, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	l, ctx := newLink(host, config)
	l.workers.Go(func() { l.modem.run(ctx) })
	return l, nil
}

// newLink also returns the context that ends when the link is closed.
func newLink(host transport.Host, config Config) (*Link, context.Context) {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Link{modem: newModem(config, host.Wake), cancel: cancel}
	l.Station = station.New(host, l.modem, station.Config{Radio: config.Radio(), MaxNeighbours: maxNeighbours, Seed: rand.Uint64()})
	return l, ctx
}

// Poll returns the station's next event.
func (l *Link) Poll() (transport.Event, bool) {
	if l.modem.missed.Swap(false) {
		l.Announce() // the others may have given us up, and the next beacon may be minutes away
	}
	return l.Station.Poll()
}

// Health lists the device's problems and the station's.
func (l *Link) Health() []transport.Problem { return append(l.modem.health(), l.Station.Health()...) }

// Close closes the device.
func (l *Link) Close() error {
	l.cancel()
	l.workers.Wait()
	return l.Station.Close()
}
