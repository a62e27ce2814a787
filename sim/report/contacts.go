package report

import (
	"fmt"
	"image/color"
	"math"
	"time"

	"github.com/tines/tines/sim/trace"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// These keep the contact charts legible, and their size bounded, for any fleet.
const (
	maxRows       = 120
	timeColumns   = 120
	maxLabels     = 25
	maxLabelRunes = 14
)

// shades runs from little contact to much.
var shades = []color.RGBA{{178, 214, 237, 255}, sky, blue, {4, 48, 84, 255}}

// grid is seconds in contact, drawn as shaded cells that fill the plot.
type grid struct {
	rows, columns int
	seconds       []float64
}

func newGrid(rows, columns int) *grid { return &grid{rows, columns, make([]float64, rows*columns)} }

func (g *grid) add(row, column int, d time.Duration) { g.seconds[row*g.columns+column] += d.Seconds() }

// bounds returns the most seconds that each shade stands for, on a log scale.
func (g *grid) bounds() []float64 {
	most := 0.0
	for _, s := range g.seconds {
		most = max(most, s)
	}
	bounds := make([]float64, len(shades))
	for i := range bounds {
		bounds[i] = most / math.Pow(3, float64(len(shades)-1-i))
	}
	return bounds
}

func (g *grid) key() (key []keyEntry) {
	for i, bound := range g.bounds() {
		key = append(key, keyEntry{"up to " + span(bound), shades[i]})
	}
	return key
}

// Plot implements plot.Plotter, with one path for each shade.
func (g *grid) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	origin := vg.Point{X: x(p.X.Min), Y: y(p.Y.Max)}
	width, height := (x(p.X.Max)-origin.X)/vg.Length(g.columns), (origin.Y-y(p.Y.Min))/vg.Length(g.rows)
	floor := 0.0
	for shade, bound := range g.bounds() {
		var cells vg.Path
		for i, s := range g.seconds {
			if s > floor && s <= bound {
				corner := origin.Add(vg.Point{X: width * vg.Length(i%g.columns), Y: -height * vg.Length(i/g.columns)})
				gap := vg.Point{X: width / 25, Y: height / 25}
				cell := vg.Rectangle{Min: corner.Sub(vg.Point{Y: height}).Add(gap), Max: corner.Add(vg.Point{X: width}).Sub(gap)}
				cells = append(cells, cell.Path()...)
			}
		}
		c.SetColor(shades[shade])
		c.Fill(cells)
		floor = bound
	}
}

func contactFigures(t *trace.Trace) []figure {
	robots := len(t.Names)
	rows := min(robots, maxRows)
	row := func(robot int) int { return robot * rows / robots }
	slice := t.End()/timeColumns + 1
	whom, when := newGrid(rows, rows), newGrid(rows, timeColumns)
	for _, c := range t.Contacts {
		whom.add(row(c.A), row(c.B), c.End-c.Start)
		whom.add(row(c.B), row(c.A), c.End-c.Start)
		for column := c.Start / slice; column*slice < c.End; column++ {
			overlap := min(c.End, (column+1)*slice) - max(c.Start, column*slice)
			when.add(row(c.A), int(column), overlap)
			when.add(row(c.B), int(column), overlap)
		}
	}
	pooled := ""
	if rows < robots {
		pooled = " Neighbouring robots share a row."
	}

	matrix := robotPlot(t.Names, "", whom)
	matrix.X.Min, matrix.X.Max = 0, float64(robots)
	matrix.X.Tick.Marker = robotTicks(t.Names, func(robot int) float64 { return float64(robot) + 0.5 })
	matrix.X.Tick.Label.Rotation, matrix.X.Tick.Label.XAlign, matrix.X.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter

	unit, length := unitFor(t.End().Seconds())
	timeline := robotPlot(t.Names, "time, "+unit, when)
	timeline.X.Min, timeline.X.Max = 0, t.End().Seconds()/length

	height := vg.Length(min(120+16*robots, 380))
	return []figure{
		{"Who met whom", "Each pair's time in contact." + pooled, whom.key(), matrix, height},
		{"When they met", fmt.Sprintf("Each robot's time in contact, summed over its peers, in every %s.%s", span(slice.Seconds()), pooled), when.key(), timeline, height},
	}
}

// robotPlot has the robots down its side.
func robotPlot(names []string, xLabel string, g *grid) *plot.Plot {
	p := newPlot(xLabel, "")
	p.Add(g)
	p.Y.Min, p.Y.Max = 0, float64(len(names))
	p.Y.Tick.Marker = robotTicks(names, func(robot int) float64 { return float64(len(names)-robot) - 0.5 })
	return p
}

func robotTicks(names []string, at func(robot int) float64) (ticks plot.ConstantTicks) {
	for robot := 0; robot < len(names); robot += (len(names) + maxLabels - 1) / maxLabels {
		// Names in a fleet tend to differ at their ends.
		label := []rune(names[robot])
		if len(label) > maxLabelRunes {
			label = append([]rune("…"), label[len(label)-maxLabelRunes+1:]...)
		}
		ticks = append(ticks, plot.Tick{Value: at(robot), Label: string(label)})
	}
	return ticks
}
