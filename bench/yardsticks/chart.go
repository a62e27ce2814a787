package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"os"

	"github.com/tines/tines/sim"
)

// meeting is a catch-up between two robots that already share so many facts.
type meeting struct {
	shared int
	pairRuns
}

func catchUpChart(o *options) (*table, error) {
	t := newTable("Catching up as the store grows",
		fmt.Sprintf("The time for two robots on LoRa to swap 100 new facts. Means of %d seeds (classic from 10,000 shared: one).", o.seeds),
		"Facts that both already hold", "Classic", "tines", "Ideal")
	var meetings []meeting
	for _, shared := range o.storeSizes() {
		p, err := o.runPair(sim.LoRa, standard(shared, 100, newest))
		if err != nil {
			return nil, err
		}
		t.add(count(shared), p.classic.timeCell(), p.ours.timeCell(), p.ideal.timeCell())
		meetings = append(meetings, meeting{shared, p})
	}
	if o.chartPath == "" {
		return t, nil
	}
	svg, err := drawChart(meetings)
	if err != nil {
		return nil, err
	}
	return t, os.WriteFile(o.chartPath, svg, 0o644)
}

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

// The chart's layout, in pixels.
const (
	chartTop   = 92
	barPitch   = 19
	groupGap   = 14
	longestBar = 440
)

type chart struct {
	Height int
	Groups []barGroup
}

type barGroup struct {
	Y     int
	Label string
	Bars  []bar
}

type bar struct {
	Y, Width        int
	Protocol, Label string
	// Unfinished bars have no time to show, so they are drawn as an outline of full length.
	Unfinished bool
}

// drawChart draws a group of bars for each meeting, all to one linear scale.
func drawChart(meetings []meeting) ([]byte, error) {
	var slowest float64
	for _, m := range meetings {
		for _, runs := range []catchUps{m.classic, m.ours, m.ideal} {
			if runs.share() == 1 {
				slowest = max(slowest, runs.seconds())
			}
		}
	}
	c := chart{Height: chartTop}
	for _, m := range meetings {
		g := barGroup{Y: c.Height, Label: count(m.shared)}
		g.add("classic", m.classic, slowest)
		g.add("tines", m.ours, slowest)
		g.add("ideal", m.ideal, slowest)
		c.Groups = append(c.Groups, g)
		c.Height += len(g.Bars)*barPitch + groupGap
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, c)
	return svg.Bytes(), err
}

func (g *barGroup) add(protocol string, runs catchUps, slowest float64) {
	if runs.samples == nil {
		return
	}
	b := bar{Y: len(g.Bars) * barPitch, Width: longestBar, Protocol: protocol, Label: runs.timeCell(), Unfinished: runs.share() < 1}
	if !b.Unfinished {
		b.Width = int(math.Round(longestBar * runs.seconds() / slowest))
	}
	g.Bars = append(g.Bars, b)
}
