package ros2

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tines/tines/wire"
)

// The bridge's own ROS topics.
const (
	root             = "/tines/"
	factsRoot        = root + "facts/"
	receiptsTopic    = root + "receipts"
	inboxTopic       = root + "mail/inbox"
	sendTopic        = root + "mail/send"
	sentTopic        = root + "mail/sent"
	diagnosticsTopic = "/diagnostics"
)

const (
	maxName = 247
	// maxShared leaves room for /tines/<robot>, with the longest name that a robot can have.
	maxShared = maxName - len(root) - 65
)

var (
	topicPattern = regexp.MustCompile(`^(/[A-Za-z_][A-Za-z0-9_]*)+$`)
	typePattern  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_:]{0,254}$`)
	hashPattern  = regexp.MustCompile(`^RIHS[0-9a-f]{2}_[0-9a-f]{64}$`)
	notInName    = regexp.MustCompile(`[^a-z0-9_]`)
	escapes      = regexp.MustCompile(`X(_|[0-9a-f]{2})`)
)

// ValidHash reports whether s has the form of a ROS type hash.
func ValidHash(s string) bool { return hashPattern.MatchString(s) }

func checkShared(topic string) error {
	switch {
	case !topicPattern.MatchString(topic):
		return errors.New(`must be a full ROS name, such as "/odom": letters, digits and _ after each /, and no digit first`)
	case len(topic) > maxShared:
		return fmt.Errorf("has %d characters, and the limit is %d", len(topic), maxShared)
	case strings.HasPrefix(topic, root):
		return errors.New("is under " + root + ", and sharing that again would loop")
	}
	return nil
}

// FactName returns the ROS name of a plain tines topic. X and two hex digits stand
// for a byte that ROS forbids, or for X, and X_ starts a part that has no letter first.
func FactName(topic []byte) string {
	parts := strings.Split(string(topic), "/")
	for i, part := range parts {
		var b []byte
		if part == "" || part[0] == '_' || isDigit(part[0]) {
			b = append(b, "X_"...)
		}
		for _, c := range []byte(part) {
			if lower := c | 0x20; c != 'X' && ('a' <= lower && lower <= 'z' || isDigit(c) || c == '_') {
				b = append(b, c)
			} else {
				b = fmt.Appendf(b, "X%02x", c)
			}
		}
		parts[i] = string(b)
	}
	return factsRoot + strings.Join(parts, "/")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// factTopic is the inverse of FactName.
func factTopic(name string) ([]byte, error) {
	topic := []byte(escapes.ReplaceAllStringFunc(strings.TrimPrefix(name, factsRoot), func(escape string) string {
		b, _ := hex.DecodeString(escape[1:]) // X_ stands for nothing
		return string(b)
	}))
	if len(topic) > wire.MaxTopic {
		return nil, fmt.Errorf("the topic has %d bytes, and the limit is %d", len(topic), wire.MaxTopic)
	}
	if proper := FactName(topic); proper != name {
		return nil, fmt.Errorf("the topic %q is spelt %s", topic, proper)
	}
	return topic, nil
}

// robotPart makes a robot's name fit to be part of a ROS name.
func robotPart(name string) string {
	part := notInName.ReplaceAllString(strings.ToLower(name), "_")
	if part != "" && (part[0] == '_' || isDigit(part[0]) || part == "facts" || part == "mail" || strings.HasPrefix(part, "id_")) {
		return "r_" + part
	}
	return part
}

// roster gives each robot the part of a ROS name that stands for it alone.
type roster struct {
	// names come from the service, and are empty for a robot that was replaced.
	// claims come with each type, so a message need not wait for its robot's name.
	names, claims map[wire.NodeID]string
	parts         map[wire.NodeID]string
}

func (r *roster) part(id wire.NodeID) string {
	if r.parts == nil {
		r.parts = map[wire.NodeID]string{}
		for _, source := range []map[wire.NodeID]string{r.claims, r.names} {
			for id, name := range source {
				r.parts[id] = robotPart(name)
			}
		}
		users := map[string]int{}
		for _, part := range r.parts {
			users[part]++
		}
		for id, part := range r.parts {
			if part == "" || users[part] > 1 {
				r.parts[id] = "id_" + id.String()
			}
		}
	}
	return r.parts[id]
}
