package main

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestChartDrawsWhatWasMeasuredToOneScale(t *testing.T) {
	took := func(seconds, share float64) catchUps {
		return catchUps{samples[catchUp]{{seconds: seconds, share: share}}}
	}
	svg, err := drawChart([]meeting{
		{0, pairRuns{classic: took(40, 1), ours: took(10, 1), ideal: took(5, 1)}},
		{1000, pairRuns{classic: took(600, 0.5), ours: took(20, 1)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	type rect struct {
		Width int    `xml:"width,attr"`
		Class string `xml:"class,attr"`
	}
	var drawn struct {
		Bars   []rect   `xml:"g>g>rect"`
		Labels []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(svg, &drawn); err != nil {
		t.Fatal(err)
	}
	bars := []rect{{longestBar, ""}, {longestBar / 4, ""}, {longestBar / 8, ""}, {longestBar, "unfinished"}, {longestBar / 2, ""}}
	labels := []string{"classic", "40.0 s", "tines", "10.0 s", "ideal", "5.00 s", "classic", "did not finish: 50.0% in 600 s", "tines", "20.0 s"}
	if !slices.Equal(drawn.Bars, bars) || !slices.Equal(drawn.Labels, labels) {
		t.Errorf("it drew %v and %q", drawn.Bars, drawn.Labels)
	}
}
