package serial

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/tines/tines/transport/serial/station"
	"github.com/tines/tines/wire"
)

const defaultBaud = 115200

// Config describes a modem that speaks KISS.
type Config struct {
	// Device is a serial port's path, "tcp://host:port" or "unix:///path".
	Device string `json:"device,omitempty"`
	// Baud is the serial port's speed, 115200 by default.
	Baud int `json:"baud,omitempty"`
	// AirRate is the radio's speed in bytes a second. Only a cable may omit it.
	AirRate int `json:"air_rate,omitempty"`
	// AirOverhead is each packet's preamble and header, as so many bytes: 16 by default.
	AirOverhead *int `json:"air_overhead,omitempty"`
	// MaxPacket is the longest packet that the modem takes, 222 bytes by default.
	MaxPacket int `json:"max_packet,omitempty"`
	// LatencyMS is how much the modems and hosts delay a packet, 30 by default.
	LatencyMS int `json:"latency_ms,omitempty"`
	// DutyCyclePercent is the share of any hour that may be spent transmitting.
	DutyCyclePercent float64 `json:"duty_cycle_percent,omitempty"`
	// FullDuplex says that this is a cable to one peer, with no turns to take.
	FullDuplex bool `json:"full_duplex,omitempty"`
}

// endpoint splits Device. The network of a serial port is "".
func (c Config) endpoint() (network, address string) {
	if network, address, ok := strings.Cut(c.Device, "://"); ok {
		return network, address
	}
	return "", c.Device
}

// Radio returns the settings with their defaults filled in.
func (c Config) Radio() station.Radio {
	radio := station.Radio{
		AirRate: c.AirRate, AirOverhead: 16, MaxPacket: cmp.Or(c.MaxPacket, 222), LineRate: c.Baud / 10,
		LatencyMS: cmp.Or(c.LatencyMS, 30), FullDuplex: c.FullDuplex,
	}
	if network, _ := c.endpoint(); network == "" {
		radio.LineRate = cmp.Or(c.Baud, defaultBaud) / 10
	}
	if c.FullDuplex {
		radio.AirRate, radio.AirOverhead = cmp.Or(c.AirRate, cmp.Or(c.Baud, defaultBaud)/10), 0
	}
	if c.AirOverhead != nil {
		radio.AirOverhead = *c.AirOverhead
	}
	if c.DutyCyclePercent > 0 && c.DutyCyclePercent < 100 {
		radio.DutyPPM = max(int(c.DutyCyclePercent*1e4), 1)
	}
	return radio
}

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	network, address := c.endpoint()
	_, _, portErr := net.SplitHostPort(address)
	if address == "" || network != "" && network != "unix" && (network != "tcp" || portErr != nil) {
		return fmt.Errorf(`device: %q is not like "/dev/ttyUSB0", "tcp://127.0.0.1:8001" or "unix:///run/modem.sock"`, c.Device)
	}
	if c.AirRate == 0 && !c.FullDuplex {
		return errors.New("air_rate: missing; give the radio's bytes a second, such as 680 for LoRa at SF7 and 125 kHz")
	}
	radio := c.Radio()
	for _, limit := range []struct {
		key              string
		value, low, high int
	}{
		{"baud", cmp.Or(c.Baud, defaultBaud), 300, 20_000_000},
		{"air_rate", radio.AirRate, 1, 10_000_000},
		{"air_overhead", radio.AirOverhead, 0, 10_000},
		{"max_packet", radio.MaxPacket, station.MinPacket, wire.MaxFrame},
		{"latency_ms", radio.LatencyMS, 1, 60_000},
	} {
		if limit.value < limit.low || limit.value > limit.high {
			return fmt.Errorf("%s: %d is not from %d to %d", limit.key, limit.value, limit.low, limit.high)
		}
	}
	if c.DutyCyclePercent < 0 || c.DutyCyclePercent > 100 {
		return fmt.Errorf("duty_cycle_percent: %g is not from 0 to 100", c.DutyCyclePercent)
	}
	if least := radio.MinDutyPPM(); radio.DutyPPM > 0 && radio.DutyPPM < least {
		return fmt.Errorf("duty_cycle_percent: %g leaves no room for packets of %d bytes at this air_rate; it takes %g, or a smaller max_packet",
			c.DutyCyclePercent, radio.MaxPacket, float64(least)/1e4)
	}
	return nil
}
