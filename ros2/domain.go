package ros2

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxDomain = 232

// Domain is how to join ROS.
type Domain struct {
	ID uint32
	// Node is the name to be listed under.
	Node    string
	GidSize int
	// Network lets other machines in.
	Network bool
}

// DomainFromEnv applies ROS's environment variables to the config.
func DomainFromEnv(c Config, getenv func(string) string) (Domain, error) {
	d := Domain{Node: "tines", GidSize: 24, Network: c.Network}
	if text := strings.TrimSpace(getenv("ROS_DOMAIN_ID")); text != "" {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil || id > maxDomain {
			return d, fmt.Errorf("%w: ROS_DOMAIN_ID is %.20q, and must be from 0 to %d", ErrConfig, text, maxDomain)
		}
		d.ID = uint32(id)
	}
	// The short form can crash Humble's nodes, while the long one only hides us from later ones.
	if slices.Contains([]string{"iron", "jazzy", "kilted", "lyrical", "rolling"}, getenv("ROS_DISTRO")) {
		d.GidSize = 16
	}
	if reach := getenv("ROS_AUTOMATIC_DISCOVERY_RANGE"); getenv("ROS_LOCALHOST_ONLY") == "1" || reach == "LOCALHOST" || reach == "OFF" {
		d.Network = false
	}
	return d, nil
}
