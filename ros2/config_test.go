package ros2_test

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/tines/tines/ros2"
)

func TestSampleConfigAsWindowsSavesIt(t *testing.T) {
	text, err := os.ReadFile("deploy/ros2.json")
	if err != nil {
		t.Fatal(err)
	}
	got, err := ros2.ReadConfig(strings.NewReader("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")))
	want := []ros2.Share{{Topic: "/odom", Mode: ros2.Latest, Priority: -1, MaxRate: new(0.5)}, {Topic: "/report", Mode: ros2.Every, Priority: 5}}
	if err != nil || !reflect.DeepEqual(got.Share, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestBadConfigNamesItsCause(t *testing.T) {
	for share, want := range map[string]string{
		`"topic": "/a"`:                                   "share[0].mode",
		`"topic": "a", "mode": "every"`:                   "full ROS name",
		`"topic": "/a/3", "mode": "every"`:                "full ROS name",
		`"topic": "/tines/b/a", "mode": "every"`:          "would loop",
		`"topic": "/a", "mode": "every", "max_rate": 1`:   "would skip",
		`"topic": "/a", "mode": "latest", "max_rate": 0`:  "max_rate",
		`"topic": "/a", "mode": "latest", "priority": 10`: "from -9 to 9",
		`"topic": "/a", "mode": "latest", "rate": 1`:      "line 1: share[0].rate: unknown key",
		`"topic": "/a", "mode": "every"}, {"topic": "/a"`: "share[1].topic: /a is listed twice",
	} {
		_, err := ros2.ReadConfig(strings.NewReader(`{"share": [{` + share + `}]}`))
		if !errors.Is(err, ros2.ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", share, err, want)
		}
	}
}

func TestDomainFromEnv(t *testing.T) {
	for env, want := range map[string]ros2.Domain{
		"":                     {GidSize: 24, Network: true},
		"ROS_DISTRO=humble":    {GidSize: 24, Network: true},
		"ROS_DISTRO=noetic":    {GidSize: 24, Network: true},
		"ROS_DISTRO=jazzy":     {GidSize: 16, Network: true},
		"ROS_DOMAIN_ID=232":    {ID: 232, GidSize: 24, Network: true},
		"ROS_LOCALHOST_ONLY=1": {GidSize: 24},
		"ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST": {GidSize: 24},
		"ROS_DOMAIN_ID=233":                       {},
		"ROS_DOMAIN_ID=one":                       {},
	} {
		key, value, _ := strings.Cut(env, "=")
		got, err := ros2.DomainFromEnv(ros2.Config{Network: true}, func(k string) string { return map[string]string{key: value}[k] })
		want.Node = "tines"
		if (err != nil) != (want.GidSize == 0) || err == nil && got != want {
			t.Errorf("%s: %+v, %v", env, got, err)
		}
	}
}
