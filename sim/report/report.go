// Package report shows a simulation's results: as text, as JSON, and as a web
// page that needs nothing but itself.
package report

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/tines/tines/sim"
)

// Report is a scenario and its results. Its fields are the JSON form.
type Report struct {
	Source    string        `json:"source"`
	Format    string        `json:"format"`
	Nodes     int           `json:"nodes"`
	Contacts  int           `json:"contacts"`
	Duration  float64       `json:"duration_s"`
	InContact float64       `json:"in_contact_s"`
	Seed      uint64        `json:"seed"`
	Radio     sim.Radio     `json:"radio"`
	FactEvery float64       `json:"fact_every_s"`
	Lifetime  float64       `json:"mail_lifetime_s"`
	Results   []*sim.Result `json:"results"`

	scenario sim.Scenario
}

// New returns the report of what [sim.Compare] gave for a scenario.
func New(source string, s sim.Scenario, results []*sim.Result) *Report {
	t := s.Trace
	return &Report{
		Source: source, Format: t.Format, Nodes: len(t.Names), Contacts: len(t.Contacts),
		Duration: t.End().Seconds(), InContact: t.InContact(), Seed: s.Seed, Radio: s.Radio,
		FactEvery: s.Facts.Every.Seconds(), Lifetime: s.Mail.Lifetime.Seconds(), Results: results, scenario: s,
	}
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "Simulated %q.\n%s\n", r.Source, strings.Join(r.setting(), "\n"))
	for _, t := range r.tables() {
		fmt.Fprintln(out)
		for _, row := range append([][]string{t.Head}, t.Rows...) {
			fmt.Fprintln(out, strings.Join(row, "\t"))
		}
		fmt.Fprintf(out, "%s\n", t.Note)
	}
	return out.Flush()
}

func (r *Report) setting() []string {
	s := r.scenario
	lines := []string{
		fmt.Sprintf("%s nodes and %s contacts over %s (%s), %s in contact.",
			count(r.Nodes), count(r.Contacts), span(r.Duration), r.Format, span(r.InContact)),
		fmt.Sprintf("Radio %s: %s B/s, MTU %d, %s loss. Seed %d.", r.Radio.Name, count(r.Radio.Rate), r.Radio.MTU, percent(r.Radio.Loss), r.Seed),
	}
	if s.Facts.Every > 0 {
		lines = append(lines, fmt.Sprintf("Each robot observes %d bytes on one of its %d topics about every %s.", s.Facts.Payload, s.Facts.Topics, span(r.FactEvery)))
	}
	if s.Mail.Count > 0 {
		lines = append(lines, fmt.Sprintf("%s messages, each for one robot, live for %s.", count(s.Mail.Count), span(r.Lifetime)))
	}
	return lines
}

type table struct {
	Head []string
	Rows [][]string
	Note string
}

func (r *Report) tables() []table {
	facts := table{
		Head: []string{"Facts", "Coverage", "Copies", "Median delay", "90% delay", "Lateness"},
		Note: "Delays count only the copies that arrived. Lateness: how much older beliefs are than with a radio of unlimited speed.",
	}
	mail := table{
		Head: []string{"Mail", "On time", "Confirmed", "Median delay", "Transfers", "Receipts"},
		Note: "Transfers and receipts: times sent, for each message.",
	}
	air := table{
		Head: []string{"Air", "Total", "Facts", "Mail", "Finding", "Acks", "Encryption", "Radio"},
		Note: "Encryption includes handshakes. Radio: what the radio adds to each frame.",
	}
	for _, v := range r.Results {
		t := v.Traffic
		if v.Facts > 0 {
			facts.Rows = append(facts.Rows, []string{v.Name, percent(v.Coverage), count(v.Copies), span(v.Delay.Median), span(v.Delay.P90), span(v.Lateness)})
		}
		if m := v.Mail; m != nil {
			sent := float64(m.Sent)
			mail.Rows = append(mail.Rows, []string{
				mailPolicy(v), percent(float64(m.OnTime) / sent), percent(float64(m.Confirmed) / sent), span(m.Delay.Median),
				fmt.Sprintf("%.1f", float64(t.MailTransfers)/sent), fmt.Sprintf("%.1f", float64(t.NoticeTransfers)/sent),
			})
		}
		if usesAir(v) {
			row := []string{v.Name, humanize.Bytes(t.Air)}
			for _, bytes := range airByPurpose(t) {
				row = append(row, percent(bytes/float64(t.Air)))
			}
			air.Rows = append(air.Rows, row)
		}
	}
	var filled []table
	for _, t := range []table{facts, mail, air} {
		if len(t.Rows) > 0 {
			filled = append(filled, t)
		}
	}
	return filled
}

func usesAir(v *sim.Result) bool { return v.Name != sim.Unlimited.Name && v.Traffic.Air > 0 }

func airByPurpose(t sim.Traffic) []float64 {
	return []float64{
		float64(t.FactBytes), float64(t.MailBytes), float64(t.FindBytes), float64(t.OtherBytes),
		float64(t.HandshakeBytes + t.EncryptionBytes), float64(t.OverheadBytes),
	}
}

func mailPolicy(v *sim.Result) string {
	if v.Name == sim.Original.Name {
		return "classic chain"
	}
	return v.Name
}

func count(n int) string           { return humanize.Comma(int64(n)) }
func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// unitFor returns the unit that suits a number of seconds, and its length.
func unitFor(seconds float64) (string, float64) {
	switch seconds = math.Abs(seconds); {
	case seconds >= 72*3600:
		return "days", 24 * 3600
	case seconds >= 2*3600:
		return "h", 3600
	case seconds >= 120:
		return "min", 60
	}
	return "s", 1
}

func span(seconds float64) string {
	if seconds > 0 && seconds < 0.1 {
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	}
	unit, length := unitFor(seconds)
	return strings.TrimSuffix(fmt.Sprintf("%.1f", seconds/length), ".0") + " " + unit
}
