package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tines/tines/client"
)

const (
	clearScreen = "\x1b[H\x1b[2J"
	shownTopics = 10
	shownNames  = 8
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [ROBOT]",
		Short: "Show the links, the other robots, mail, the store and any problems",
		Example: `  tines status
  tines status r7 --watch
  tines status --check --json`,
		Args: cobra.MaximumNArgs(1),
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "stay open and refresh each second")
	check := cmd.Flags().Bool("check", false, "exit with 5 if there is a problem")
	cmd.MarkFlagsMutuallyExclusive("watch", "check")
	return withClient(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		show := func() error {
			st, err := fetchStatus(ctx, c, args)
			if err == nil {
				err = emit(out, st, statusText(&st))
			}
			if err == nil && *check && len(st.AllProblems()) > 0 {
				return errNo
			}
			return err
		}
		if !*watch {
			return show()
		}
		ctx, stop := interruptible(ctx)
		defer stop()
		for {
			if !out.json && term.IsTerminal(int(os.Stdout.Fd())) {
				fmt.Fprint(out, clearScreen)
			}
			err := show()
			if err := out.Flush(); err != nil {
				return err
			}
			if err != nil { // the service may be restarting
				cmd.PrintErrln("tines:", err)
			}
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return nil
			}
		}
	})
}

func fetchStatus(ctx context.Context, c *client.Client, robot []string) (client.Status, error) {
	st, err := c.Status(ctx)
	if err != nil || len(robot) == 0 {
		return st, err
	}
	id, err := c.Resolve(ctx, robot[0])
	st.Robots = slices.DeleteFunc(st.Robots, func(r client.Robot) bool { return r.ID != id })
	if errors.Is(err, client.NotFound) {
		err = fmt.Errorf("%w\n%s", err, silenceAdvice(&st))
	}
	return st, err
}

func statusText(st *client.Status) string {
	var b strings.Builder
	clock := map[bool]string{true: "trusted", false: "not trusted"}[st.ClockTrusted]
	fmt.Fprintf(&b, "%s  %s\nversion %s, boot %d, up %s, clock %s\npublic key %x\n",
		cmp.Or(st.Name, "(no name)"), st.ID, st.Version, st.Boots, span(st.UptimeMS), clock, []byte(st.PublicKey))
	if len(st.Problems) > 0 {
		b.WriteString("\nProblems\n")
		writeProblems(&b, "  ", st.Problems)
	}
	b.WriteString("\nLinks\n")
	for _, l := range st.Links {
		fmt.Fprintf(&b, "  %s: %s, %s, %d in range\n", escapeWord([]byte(l.Name)),
			map[bool]string{true: "ok", false: "needs attention"}[len(l.Problems) == 0],
			map[bool]string{true: "OPEN to anyone", false: "encrypted"}[l.Open], l.Peers)
		writeProblems(&b, "    ", l.Problems)
		for _, note := range l.Notes {
			fmt.Fprintf(&b, "    note: %s\n", escape([]byte(note)))
		}
	}
	if len(st.Links) == 0 {
		b.WriteString("  none are configured\n")
	}
	b.WriteString("\nRobots\n")
	writeRobots(&b, st.Robots)
	if advice := silenceAdvice(st); advice != "" {
		b.WriteString("\n" + advice + "\n")
	}

	s := st.Store
	size := humanize.Bytes(uint64(s.LiveBytes))
	if s.MaxBytes != 0 {
		size += " of at most " + humanize.Bytes(uint64(s.MaxBytes))
	}
	fmt.Fprintf(&b, "\nMail     %s\nStore    %s facts of at most %s, taking %s; %s on disk; %d trimmed, %d refused\n",
		counts(st.Mail), humanize.Comma(int64(st.Stored)), humanize.Comma(int64(s.MaxFacts)), size,
		humanize.Bytes(uint64(s.FileBytes)), s.Trimmed, s.Refused)
	topics := slices.SortedStableFunc(slices.Values(s.Topics), func(a, b client.TopicLosses) int {
		return cmp.Or(cmp.Compare(b.Refused, a.Refused), cmp.Compare(b.Trimmed, a.Trimmed))
	})
	for _, t := range topics[:min(len(topics), shownTopics)] {
		fmt.Fprintf(&b, "           %s: %d trimmed, %d refused\n", escapeWord(t.Topic), t.Trimmed, t.Refused)
	}
	if len(topics) > shownTopics {
		b.WriteString("           and more topics, which --json lists\n")
	}
	fmt.Fprintf(&b, "Traffic  %d frames sent (%s), %d received\nDrops    %s",
		st.Traffic.FramesSent, humanize.Bytes(st.Traffic.BytesSent), st.Traffic.FramesReceived, counts(st.Drops))
	return b.String()
}

func writeProblems(w io.Writer, indent string, problems []client.Problem) {
	for _, p := range problems {
		fmt.Fprintf(w, "%s%s: %s\n%s  next: %s\n", indent, p.Code, escape([]byte(p.Text)), indent, escape([]byte(p.Next)))
	}
}

func writeRobots(w io.Writer, robots []client.Robot) {
	if len(robots) == 0 {
		fmt.Fprintln(w, "  none met or heard of yet")
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  NAME\tID\tLAST MET\tLAST HEARD OF\tLAST REPORT")
	for _, r := range robots {
		name, met, about := cmp.Or(r.Name, "-"), ago(r.Met), "none"
		if r.Replaced {
			name += " (replaced)"
		}
		if r.Peer != nil {
			met = "now, by " + escapeWord([]byte(r.Peer.Link)) + ": " + syncText(r.Peer)
		}
		if r.Reported != nil {
			about = fmt.Sprintf("%s, boot %d, version %s (%s)", cmp.Or(strings.Join(r.Faults, " "), "ok"), r.Boots, cmp.Or(r.Version, "unknown"), ago(r.Reported))
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", name, robotName("", r.ID), met, ago(r.Heard), about)
	}
	table.Flush()
}

// linkChecks says, for each kind of link, what keeps two robots from hearing each other at all.
var linkChecks = map[string]string{
	"udp":    `both are on one network, or one lists the other under "peers"; firewalls pass UDP (ports 7146 and 7147 by default)`,
	"tcp":    `one lists the other under "peers"; the listener's firewall passes TCP (port 7148 by default)`,
	"ble":    `they have been within Bluetooth range for a minute; any "allow" list names the other`,
	"serial": `both modems have the same frequency and radio settings, and an antenna`,
}

// silenceAdvice says what to check if a robot has never been heard of, or none has.
func silenceAdvice(st *client.Status) string {
	var unheard []string
	for _, r := range st.Robots {
		if r.Heard == nil && r.Met == nil && !r.Replaced {
			unheard = append(unheard, robotName(r.Name, r.ID))
		}
	}
	var lines []string
	switch {
	case len(st.Robots) == 0:
		lines = append(lines, "If a robot should have been heard of by now, check that")
	case len(unheard) == 0:
		return ""
	case len(unheard) > shownNames:
		lines = append(lines, fmt.Sprintf("Never heard of: %d robots. If one should have been by now, check that", len(unheard)))
	default:
		lines = append(lines, fmt.Sprintf("Never heard of: %s. If that is a surprise, check that", strings.Join(unheard, ", ")))
	}
	lines = append(lines, "its service runs, and `tines status` there shows no problem", "both have the same fleet key, and a link of the same kind")
	for _, kind := range slices.Sorted(maps.Keys(linkChecks)) {
		if slices.ContainsFunc(st.Links, func(l client.Link) bool { return l.Kind == kind }) {
			lines = append(lines, kind+": "+linkChecks[kind])
		}
	}
	return strings.Join(lines, "\n  - ")
}

func syncText(p *client.Peer) string {
	switch {
	case p.InSync:
		return "in sync"
	case p.Classic:
		return fmt.Sprintf("classic node, %d to send", p.ToSend)
	}
	return fmt.Sprintf("syncing, %d to send, it holds %d", p.ToSend, p.Holds)
}

func counts[K ~string, V int | uint64](m map[K]V) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		parts = append(parts, fmt.Sprint(m[key], " ", strings.ReplaceAll(string(key), "_", " ")))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
