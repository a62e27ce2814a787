package report

import (
	"image/color"
	"slices"
	"strconv"

	"github.com/tines/tines/sim"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// Okabe and Ito's colours, which stay apart for colour-blind readers.
var (
	blue      = color.RGBA{0, 114, 178, 255}
	sky       = color.RGBA{86, 180, 233, 255}
	vermilion = color.RGBA{213, 94, 0, 255}
	orange    = color.RGBA{230, 159, 0, 255}
	green     = color.RGBA{0, 158, 115, 255}
	purple    = color.RGBA{204, 121, 167, 255}
	grey      = color.RGBA{150, 158, 166, 255}
	faint     = color.RGBA{227, 231, 235, 255}
)

var variantColours = map[string]color.RGBA{
	sim.Default.Name: blue, sim.Original.Name: vermilion, sim.Perfect.Name: green,
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font.Variant, axis.Label.TextStyle.Font.Size = "Sans", 10
		axis.Tick.Label.Font.Variant, axis.Tick.Label.Font.Size = "Sans", 9
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = grey, grey, 4, 2
		axis.Tick.Marker = plot.TickerFunc(shortTicks)
	}
	return p
}

// shortTicks labels a tick 25 rather than 25.00.
func shortTicks(lo, hi float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(lo, hi)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'g', 6, 64)
		}
	}
	return ticks
}

// resultFigures leaves out the charts that have nothing to show.
func (r *Report) resultFigures() (figures []figure, err error) {
	add := func(f figure, failure error) {
		if failure != nil {
			err = failure
		} else if len(f.Key) > 0 {
			figures = append(figures, f)
		}
	}
	add(r.spreadFigure())
	add(r.latenessFigure())
	add(r.delayFigure())
	add(r.airFigure())
	add(r.mailFigure())
	return figures, err
}

const linesHeight = 210

// lines draws one line for each variant that made facts.
func (r *Report) lines(f figure, points func(*sim.Result) plotter.XYs) (figure, error) {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, faint
	f.plot.Add(grid)
	f.height = linesHeight
	for _, v := range slices.Backward(r.Results) { // The first is drawn on top.
		if v.Facts == 0 || v.Name == sim.Flood.Name { // A flood differs only in its mail.
			continue
		}
		line, err := plotter.NewLine(points(v))
		if err != nil {
			return f, err
		}
		colour, ok := variantColours[v.Name]
		if !ok {
			colour, line.Dashes = grey, []vg.Length{4, 2}
		}
		line.Color, line.Width = colour, 1.5
		f.plot.Add(line)
		f.Key = slices.Insert(f.Key, 0, keyEntry{v.Name, colour})
	}
	f.plot.X.Min, f.plot.Y.Min = 0, min(f.plot.Y.Min, 0)
	return f, nil
}

func (r *Report) spreadFigure() (figure, error) {
	unit, length := unitFor(r.Duration)
	return r.lines(figure{
		Title: "How facts spread", Caption: "Copies so far, as a share of every fact of the run reaching every robot.",
		plot: newPlot("time, "+unit, "coverage, %"),
	}, func(v *sim.Result) plotter.XYs {
		points := plotter.XYs{{}}
		for step, copies := range v.CopiesByStep {
			points = append(points, plotter.XY{
				X: r.Duration * float64(step+1) / sim.Steps / length,
				Y: 100 * v.Coverage * float64(copies) / float64(max(v.Copies, 1)),
			})
		}
		return points
	})
}

func (r *Report) most(of func(*sim.Result) float64) (most float64) {
	for _, v := range r.Results {
		most = max(most, of(v))
	}
	return most
}

func (r *Report) latenessFigure() (figure, error) {
	unit, length := unitFor(r.Duration)
	lateUnit, lateLength := unitFor(r.most(func(v *sim.Result) float64 { return v.Lateness }))
	return r.lines(figure{
		Title: "Lateness", Caption: "How much older beliefs are than with a radio of unlimited speed. Lower is better.",
		plot: newPlot("time, "+unit, "lateness, "+lateUnit),
	}, func(v *sim.Result) (points plotter.XYs) {
		for moment, late := range v.LatenessByMoment {
			points = append(points, plotter.XY{X: r.Duration * (float64(moment) + 0.5) / sim.Moments / length, Y: late / lateLength})
		}
		return points
	})
}

func (r *Report) delayFigure() (figure, error) {
	unit, length := unitFor(r.most(func(v *sim.Result) float64 { return v.Delay.Max }))
	return r.lines(figure{
		Title: "Delay", Caption: "The share of the fleet that a fact has reached, by its age.",
		plot: newPlot("age, "+unit, "coverage, %"),
	}, func(v *sim.Result) (points plotter.XYs) {
		for percentile, delay := range v.DelayByPercentile {
			points = append(points, plotter.XY{X: delay / length, Y: float64(percentile) * v.Coverage})
		}
		return points
	})
}

// stacks draws one bar for each variant that has parts, in the colours of key.
func (r *Report) stacks(f figure, key []keyEntry, parts func(*sim.Result) (string, []float64)) (figure, error) {
	var names []string
	values := make([]plotter.Values, len(key))
	for _, v := range slices.Backward(r.Results) {
		if name, sizes := parts(v); sizes != nil {
			names = append(names, name)
			for i, size := range sizes {
				values[i] = append(values[i], size)
			}
		}
	}
	if len(names) == 0 {
		return f, nil
	}
	var below *plotter.BarChart
	for i, entry := range key {
		bars, err := plotter.NewBarChart(values[i], 14)
		if err != nil {
			return f, err
		}
		if below != nil {
			bars.StackOn(below)
		}
		bars.Horizontal, bars.Color, bars.LineStyle.Width = true, entry.colour, 0
		f.plot.Add(bars)
		below = bars
	}
	f.plot.NominalY(names...)
	f.plot.Y.Padding = 8
	f.Key, f.height = key, vg.Length(44+18*len(names))
	return f, nil
}

func (r *Report) airFigure() (figure, error) {
	unit, size := "kB", 1e3
	if r.most(func(v *sim.Result) float64 { return float64(v.Traffic.Air) }) >= 2e6 {
		unit, size = "MB", 1e6
	}
	return r.stacks(
		figure{Title: "Where the air went", Caption: "Bytes sent by the whole fleet, lost frames included.", plot: newPlot(unit, "")},
		[]keyEntry{{"facts", blue}, {"mail", purple}, {"finding the difference", orange}, {"acks and probes", sky}, {"encryption", green}, {"radio overhead", grey}},
		func(v *sim.Result) (string, []float64) {
			if !usesAir(v) {
				return "", nil
			}
			parts := airByPurpose(v.Traffic)
			for i := range parts {
				parts[i] /= size
			}
			return v.Name, parts
		})
}

func (r *Report) mailFigure() (figure, error) {
	return r.stacks(
		figure{Title: "What became of the mail", Caption: "A message is confirmed once its sender knows that it arrived.", plot: newPlot("messages", "")},
		[]keyEntry{{"on time and confirmed", blue}, {"on time, not yet confirmed", sky}, {"not delivered", faint}},
		func(v *sim.Result) (string, []float64) {
			m := v.Mail
			if m == nil {
				return "", nil
			}
			confirmed := min(m.Confirmed, m.OnTime)
			return mailPolicy(v), []float64{float64(confirmed), float64(m.OnTime - confirmed), float64(m.Sent - m.OnTime)}
		})
}
