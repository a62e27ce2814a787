package main

import (
	"strings"
	"testing"

	"github.com/tines/tines/client"
)

func TestStatusSaysWhatToCheckForARobotNeverHeardOf(t *testing.T) {
	heard := client.Robot{About: client.About{Name: "r1"}, Heard: &client.Ago{}}
	unheard := client.Robot{About: client.About{Name: "r7"}}
	for want, robots := range map[string][]client.Robot{
		"If a robot should have been heard of": nil,
		"Never heard of: r7.":                  {heard, unheard},
		"Never heard of: 20 robots.":           make([]client.Robot, 20),
	} {
		text := statusText(&client.Status{Robots: robots, Links: []client.Link{{Kind: "udp"}}})
		if !strings.Contains(text, want) || !strings.Contains(text, "7146 and 7147") || strings.Contains(text, "modems") {
			t.Errorf("want %q and the checks for UDP alone in:\n%s", want, text)
		}
	}
	if text := statusText(&client.Status{Robots: []client.Robot{heard}}); strings.Contains(text, "check that") {
		t.Errorf("advice though all were heard of:\n%s", text)
	}
}
