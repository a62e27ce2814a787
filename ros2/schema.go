package ros2

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/internal/rosfacts"
	"github.com/tines/tines/wire"
)

const tagLength = 8

// schema says what one robot's messages are. It is a fact of its own, and each
// message's topic ends with the schema's tag.
type schema struct {
	Topic string `json:"topic"`
	Type  Type   `json:",embed"`
	Robot string `json:"robot,omitzero"`
}

func (s schema) tag() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %t", s.Topic, s.Type.Name, s.Type.Hash, s.Type.Keyed))
	return fmt.Sprintf("%x", sum[:tagLength/2])
}

// factTopic is like "ros2/latest/0/odom#1a2b3c4d". The name is there for people, and may be cut.
func (s schema) factTopic(class string, level int8) string {
	topic := rosfacts.Prefix(class, level) + s.Topic[1:]
	return topic[:min(len(topic), wire.MaxTopic-1-tagLength)] + "#" + s.tag()
}

func tagOf(topic string) string { return topic[strings.LastIndexByte(topic, '#')+1:] }

func (t Type) check() error {
	if !typePattern.MatchString(t.Name) || t.Hash != "" && !ValidHash(t.Hash) {
		return fmt.Errorf("%.80q is not a ROS type", t.Name)
	}
	return nil
}

func parseSchema(topic string, payload []byte) (s schema, err error) {
	if json.Unmarshal(payload, &s) != nil || s.tag() != tagOf(topic) || len(s.Robot) > 63 {
		return s, errors.New("not a description of a ROS topic")
	}
	return s, errors.Join(checkShared(s.Topic), s.Type.check())
}
