package sim

import (
	"errors"
	"time"

	"github.com/tines/tines/transport/secure"
	"github.com/tines/tines/wire"
)

// Radio describes every robot's radio. It is half duplex: a frame occupies both
// ends for (bytes + Overhead) / Rate.
type Radio struct {
	Name string `json:"name"`
	MTU  int    `json:"mtu"`
	// Rate is in bytes a second. At 0, frames take no time.
	Rate int `json:"bytes_per_s"`
	// Overhead is the bytes that the radio adds to each frame.
	Overhead int `json:"overhead"`
	// Loss, Duplication and Reordering are each frame's independent chances of
	// being lost, arriving twice, and arriving after later frames.
	Loss        float64 `json:"loss"`
	Duplication float64 `json:"duplication"`
	Reordering  float64 `json:"reordering"`
	// Shared puts real nodes on one channel, where packets collide, and gives each
	// a serial link. MTU is then the longest packet, and Config.Tap and World.Inject
	// do nothing.
	Shared bool `json:"shared,omitempty"`
	// DutyCycle is the share of any hour that a robot on a shared channel may
	// transmit for, or 0 for no limit.
	DutyCycle float64 `json:"duty_cycle,omitempty"`
}

// The built-in radios.
var (
	LoRa = Radio{Name: "lora", MTU: 222, Rate: 680, Overhead: 16, Loss: 0.1}
	BLE  = Radio{Name: "ble", MTU: 244, Rate: 25_000, Overhead: 24, Loss: 0.1}
	WiFi = Radio{Name: "wifi", MTU: 1400, Rate: 1_000_000, Overhead: 100, Loss: 0.02}
)

// MinMTU is the least MTU that every observation can cross, and MinKeyedMTU the least
// for whole robots.
const (
	MinMTU      = 85
	MinKeyedMTU = MinMTU + secure.Overhead
)

func (r Radio) check() error {
	switch {
	case r.MTU < MinMTU || r.MTU > wire.MaxFrame:
		return errors.New("the MTU must be from 85 to 1500")
	case r.Rate < 0 || r.Overhead < 0 || r.Overhead > wire.MaxFrame:
		return errors.New("the rate must not be negative, and the overhead must be from 0 to 1500")
	case !isChance(r.Loss) || !isChance(r.Duplication) || !isChance(r.Reordering):
		return errors.New("loss, duplication and reordering must be at least 0 and below 1")
	case r.Shared:
		return r.checkShared()
	case r.DutyCycle != 0:
		return errors.New("a duty cycle needs a shared channel")
	}
	return nil
}

func isChance(p float64) bool { return p >= 0 && p < 1 }

func (r Radio) airtime(bytes int) time.Duration {
	if r.Rate == 0 {
		return 0
	}
	return time.Duration(bytes+r.Overhead) * time.Second / time.Duration(r.Rate)
}
