package ros2

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tines/tines/internal/rosfacts"
	"github.com/tines/tines/wire"
)

func TestNames(t *testing.T) {
	for topic, want := range map[string]string{
		"gas/ch4": "gas/ch4", "door/3": "door/X_3", "": "X_", "/a//": "X_/a/X_/X_", "a-b.c": "aX2dbX2ec", "X_": "X58_", "_x": "X__x", "é": "Xc3Xa9",
	} {
		if got := FactName([]byte(topic)); got != factsRoot+want {
			t.Errorf("%q is %s, want %s", topic, got, want)
		}
	}
	for name, want := range map[string]string{"Rover-1.lab": "rover_1_lab", "7": "r_7", "mail": "r_mail", "facts": "r_facts", "id_0": "r_id_0"} {
		if got := robotPart(name); got != want {
			t.Errorf("%q is %s, want %s", name, got, want)
		}
	}
}

func FuzzFactName(f *testing.F) {
	for _, seed := range []string{"door/3", "X_X58", strings.Repeat("/", 64), strings.Repeat("\xff", 64), strings.Repeat("-/", 32), "@[`{"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, topic []byte) {
		topic = topic[:min(len(topic), wire.MaxTopic)]
		name := FactName(topic)
		if back, err := factTopic(name); err != nil || !bytes.Equal(back, topic) || !topicPattern.MatchString(name) || len(name) > maxName {
			t.Errorf("%q is %s, and then %q, %v", topic, name, back, err)
		}
	})
}

// What robots have stored must mean the same to every later release.
func TestStoredForm(t *testing.T) {
	const topic, payload = "ros2/type/-1/odom#8dba1b68", `{"topic":"/odom","type":"nav_msgs::msg::dds_::Odometry_","robot":"r7"}`
	s, err := parseSchema(topic, []byte(payload))
	if err != nil || s.factTopic(rosfacts.Types, -1) != topic || s.Robot != "r7" {
		t.Errorf("%+v, %v", s, err)
	}
	long := func(end string) string {
		return schema{Topic: "/" + strings.Repeat("a", 100) + end}.factTopic(rosfacts.Latest, -9)
	}
	if len(long("x")) != wire.MaxTopic || long("x") == long("y") {
		t.Errorf("long names give %s and %s", long("x"), long("y"))
	}
}
