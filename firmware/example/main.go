//go:build tinygo

// Example is firmware for a tines node on a board's UART. It broadcasts its uptime,
// and echoes each "ping" as a "pong": a broadcast to everyone, and mail to its
// sender. docs/microcontroller.md says how to put it on a board.
package main

import (
	"encoding/binary"
	"machine"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/firmware/uart"
	"github.com/tines/tines/transport"
	"github.com/tines/tines/transport/serial/station"
	"github.com/tines/tines/wire"
)

const (
	baud      = 115200
	reportMS  = 10_000
	peers     = 4
	observers = 8

	// The store's records, with how many topics and messages they may include, and the
	// bytes for all of them.
	facts      = 64
	topics     = 16
	messages   = 32
	storeBytes = 8192
)

var (
	// radio is a cable. For a KISS modem, copy the figures of the fleet's serial links.
	radio = station.Radio{AirRate: baud / 10, MaxPacket: 222, LatencyMS: 30, FullDuplex: true}

	ping, pong, uptime = []byte("ping"), []byte("pong"), []byte("uptime")
	reading            [8]byte
	started            time.Time
	// fact is the last that was read. TinyGo would put a local one on the heap.
	fact tines.Fact
)

func now() tines.Tick { return tines.Tick(time.Since(started).Milliseconds()) }

func main() {
	started = time.Now()
	node := start()
	println("tines: ready")

	var reportAt tines.Tick
	for {
		t := now()
		_, err := node.Poll(t)
		check("poll", err)
		for next(node, t) {
			answer(node, t)
		}
		if t >= reportAt {
			reportAt = t + reportMS
			binary.BigEndian.PutUint64(reading[:], uint64(t))
			_, err := node.Observe(t, uptime, reading[:])
			check("uptime", err)
			// A full store evicts only history, so topics that fall silent must age out.
			_, err = node.Trim(t, tines.TrimPolicy{MaxAge: time.Hour})
			check("trim", err)
		}
		// At this baud rate the port's buffer fills in 11 ms.
		time.Sleep(time.Millisecond)
	}
}

// start makes every allocation that the firmware will ever make.
func start() *tines.Node {
	var id tines.NodeID
	copy(id[:], machine.DeviceID())
	// The store is in RAM, so each boot is a new incarnation.
	random, err := machine.GetRNG()
	if err != nil {
		panic(err.Error())
	}

	port := machine.DefaultUART
	port.Configure(machine.UARTConfig{BaudRate: baud})
	link := station.New(transport.Host{ID: id, Now: now, Wake: func() {}}, uart.New(port, radio.MaxPacket),
		station.Config{Radio: radio, MaxNeighbours: peers, Seed: uint64(random)})

	node, err := tines.NewNode(tines.Config{
		ID: id, FirstSeq: wire.FirstSeq(uint16(random), random>>16), Transport: link,
		Store: tines.NewFixedStore(facts, storeBytes), MaxFacts: facts, MaxTopics: topics, MaxMail: messages,
		MaxPeers: peers, MaxObservers: observers, QueueLen: 8, EventQueue: 1, MaxFrame: link.MTU(0),
	})
	if err != nil {
		panic(err.Error())
	}
	return node
}

// next moves fact along the node's stream, which has everything in order of arrival.
func next(node *tines.Node, t tines.Tick) bool {
	f, ok := node.Next(t, fact.Cursor)
	if ok {
		fact = f
	}
	return ok
}

func answer(node *tines.Node, t tines.Tick) {
	if fact.Observer == node.ID() || !slices.Equal(fact.Topic, ping) {
		return
	}
	var err error
	switch {
	case fact.Mail == tines.MailReady:
		_, err = node.ObserveTo(t, fact.Observer, time.Minute, pong, fact.Payload)
		check("open", node.Opened(fact.ID))
	case fact.Mail == tines.NotMail && fact.Latest:
		_, err = node.Observe(t, pong, fact.Payload)
	}
	check("pong", err)
	stats := node.Stats()
	println("tines: pinged; held", node.Len(), "trimmed", stats.Trimmed, "refused", stats.Refused, "dropped", stats.Dropped)
}

func check(what string, err error) {
	if err != nil {
		println("tines:", what, "failed:", err.Error())
	}
}
