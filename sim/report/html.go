package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"image/color"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

//go:embed page.html
var page string

// A figure is a chart, with its words and its key.
type figure struct {
	Title, Caption string
	Key            []keyEntry
	plot           *plot.Plot
	height         vg.Length
}

type keyEntry struct {
	Name   string
	colour color.RGBA
}

// Colour returns the entry's colour for a style sheet.
func (k keyEntry) Colour() string {
	return fmt.Sprintf("#%02x%02x%02x", k.colour.R, k.colour.G, k.colour.B)
}

const figureWidth = 420

// Tall reports whether the figure needs the room of two bar charts.
func (f figure) Tall() bool { return f.height >= linesHeight }

// SVG draws the chart. The canvas escapes all text.
func (f figure) SVG() (template.HTML, error) {
	canvas := vgsvg.New(figureWidth, f.height)
	f.plot.Draw(draw.Crop(draw.New(canvas), 10, -10, 8, -4)) // Room for a wider font.
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return "", err
	}
	_, element, _ := bytes.Cut(svg.Bytes(), []byte("<svg"))
	return template.HTML("<svg" + string(element)), nil
}

// WriteHTML writes the report as one page, with no scripts and no links.
func (r *Report) WriteHTML(w io.Writer) error {
	figures, err := r.resultFigures()
	if err != nil {
		return err
	}
	t, err := template.New("page").Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, struct {
		Source   string
		Setting  []string
		Tables   []table
		Sections [][]figure
	}{r.Source, r.setting(), r.tables(), [][]figure{figures, contactFigures(r.scenario.Trace)}})
}
