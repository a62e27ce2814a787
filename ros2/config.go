package ros2

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/internal/rosfacts"
)

// ErrConfig wraps every fault in the config or the environment.
var ErrConfig = errors.New("bad config")

// Config is the bridge's settings, as docs/ros2.md describes them.
type Config struct {
	Share []Share `json:"share"`
	// ReadFacts and WriteFacts are prefixes of plain topics. Nil is all, and empty is none.
	ReadFacts  []string `json:"read_facts"`
	WriteFacts []string `json:"write_facts"`
	// SendMail is the prefixes of topics on which ROS may send mail.
	SendMail   []string `json:"send_mail"`
	Network    bool     `json:"network"`
	SocketPath string   `json:"socket_path"`
	StatePath  string   `json:"state_path"`
}

// Share is a ROS topic that goes to the fleet.
type Share struct {
	Topic    string `json:"topic"`
	Mode     Mode   `json:"mode"`
	Priority int8   `json:"priority"`
	// MaxRate is in messages a second, and only for Latest.
	MaxRate *float64 `json:"max_rate"`
}

// Mode says which of a topic's messages matter.
type Mode string

// The modes.
const (
	Latest Mode = "latest"
	Every  Mode = "every"
)

// minRate is about one a day.
const minRate = 1e-5

// ReadConfig reads and validates a config: JSON, perhaps with comments and trailing commas.
func ReadConfig(r io.Reader) (Config, error) {
	c, _, err := jsonfile.Read[Config](r)
	if err != nil {
		return c, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return c, c.Validate()
}

// Validate names the first key that is wrong.
func (c Config) Validate() error {
	seen := map[string]bool{}
	for i, s := range c.Share {
		if err := s.check(seen[s.Topic]); err != nil {
			return fmt.Errorf("%w: share[%d].%w", ErrConfig, i, err)
		}
		seen[s.Topic] = true
	}
	return nil
}

func (s Share) check(repeated bool) error {
	switch err := checkShared(s.Topic); {
	case err != nil:
		return fmt.Errorf("topic: %.64q %w", s.Topic, err)
	case repeated:
		return fmt.Errorf("topic: %s is listed twice", s.Topic)
	case s.Mode != Latest && s.Mode != Every:
		return errors.New(`mode: must be "latest" for state, such as a pose, or "every" for reports`)
	case s.Priority < -rosfacts.MaxLevel || s.Priority > rosfacts.MaxLevel:
		return fmt.Errorf("priority: must be from -%d to %[1]d", rosfacts.MaxLevel)
	case s.MaxRate != nil && s.Mode == Every:
		return errors.New(`max_rate: would skip messages, so it is only for "latest"`)
	case s.MaxRate != nil && *s.MaxRate < minRate:
		return fmt.Errorf("max_rate: must be at least %.5f messages a second; leave it out for no limit", minRate)
	}
	return nil
}

func hasPrefix(topic string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(topic, p) })
}

// plain reports whether a topic is one of the plain ones that a list of prefixes allows.
func plain(topic string, prefixes []string) bool {
	return !strings.HasPrefix(topic, rosfacts.Root) && (prefixes == nil || hasPrefix(topic, prefixes))
}
