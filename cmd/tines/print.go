package main

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

// printer buffers a command's output. Write errors show at Flush.
type printer struct {
	*bufio.Writer
	json, hex bool
}

func newPrinter(w io.Writer, asJSON bool) *printer {
	return &printer{Writer: bufio.NewWriterSize(w, 64<<10), json: asJSON}
}

func (p *printer) text(parts ...string) {
	for _, s := range parts {
		_, _ = p.WriteString(s)
	}
}

// emit prints one line: v as JSON if that was asked for, or else text.
func emit[T any](p *printer, v T, text string) error {
	if !p.json {
		p.text(text)
	} else if err := json.MarshalWrite(p, v, json.Deterministic(true)); err != nil {
		return err
	}
	return p.WriteByte('\n')
}

// factLine is a fact in JSON, with the text of its topic and payload if they are printable.
type factLine struct {
	*client.Fact
	TopicText   string `json:"topic_text,omitzero"`
	PayloadText string `json:"payload_text,omitzero"`
}

func (p *printer) fact(f *client.Fact) error {
	if p.json {
		return emit(p, &factLine{f, asText(f.Topic), asText(f.Payload)}, "")
	}
	p.text(escapeWord(f.Topic), "  ")
	appendPayload := appendEscaped
	if p.hex {
		appendPayload = hex.AppendEncode
	}
	_, _ = p.Write(appendPayload(p.AvailableBuffer(), f.Payload))
	p.text("  (", robotName(f.Name, f.Observer), ", ", ago(&client.Ago{MS: f.AgeMS, Uncertain: f.Uncertain}))
	if f.To != nil {
		fmt.Fprintf(p, ", to %s, %s, id %s", robotName(f.ToName, *f.To), stateText(f.State), f.ID)
	}
	if f.Late {
		p.text(", late: a later order on this topic came first")
	}
	_, err := p.WriteString(")\n")
	return err
}

func stateText(s client.State) string {
	switch s {
	case client.HeldBack:
		return "held back: it may have lapsed while a robot was off"
	case client.Unconfirmed:
		return "unconfirmed: no receipt within its lifetime, though it may have arrived"
	case client.Cancelled:
		return "cancelled in time"
	case client.TooLate:
		return "cancelled too late: it was delivered"
	}
	return strings.ReplaceAll(string(s), "_", " ")
}

func asText(b []byte) string {
	if utf8.Valid(b) && !bytes.ContainsFunc(b, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return string(b)
	}
	return ""
}

// escape shows bytes as they are if that is safe and unambiguous, and otherwise quoted.
func escape(b []byte) string { return string(appendEscaped(nil, b)) }

func appendEscaped(dst, b []byte) []byte {
	if s := asText(b); s != "" && s[0] != '"' && s == strings.TrimSpace(s) && !strings.Contains(s, "  ") {
		return append(dst, s...)
	}
	return strconv.AppendQuote(dst, string(b))
}

func escapeWord(b []byte) string {
	if s := escape(b); s[0] == '"' || !strings.Contains(s, " ") {
		return s
	}
	return strconv.Quote(string(b))
}

func robotName(name string, id wire.NodeID) string {
	if name == "" {
		return id.String()[:12]
	}
	return escapeWord([]byte(name))
}

func ago(a *client.Ago) string {
	switch {
	case a == nil:
		return "never"
	case a.Uncertain:
		return "at least " + span(a.MS) + " ago"
	}
	return span(a.MS) + " ago"
}

// span gives a time in its two largest units.
func span(ms uint64) string {
	units := [...]struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, u := range units {
		size := uint64(u.size.Milliseconds())
		if ms < size {
			continue
		}
		text := strconv.FormatUint(ms/size, 10) + u.name
		if i+1 < len(units) {
			if rest := ms % size / uint64(units[i+1].size.Milliseconds()); rest > 0 {
				text += strconv.FormatUint(rest, 10) + units[i+1].name
			}
		}
		return text
	}
	return strconv.FormatUint(ms, 10) + "ms"
}
