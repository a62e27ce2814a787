package main

import (
	"strings"
	"testing"
)

func TestCommandLine(t *testing.T) {
	t.Setenv("ROS_DOMAIN_ID", "7")
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"--check --config ../../ros2/deploy/ros2.json --ros-args -r __node:=x", 0, "domain 7, this machine only\n/odom: latest, priority -1, at most 0.5 a second\n"},
		{"--check --config missing.json", 2, "missing.json"},
		{"--check --config main.go", 2, "main.go: bad config: line"},
		{"--check --config /dev/zero", 2, "not a regular file"},
		{"--check --confg x", 2, "unknown flag"},
	} {
		var out strings.Builder
		if code := run(t.Context(), strings.Fields(c.args), &out, &out); code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: exit %d, %s", c.args, code, &out)
		}
	}
}
