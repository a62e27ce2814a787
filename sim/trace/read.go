package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Limits on a trace. A file past one is refused.
const (
	MaxBytes = 128 << 20 // of text, after decompression
	MaxLine  = 4096
	MaxNodes = 2000
	MaxSpan  = 10 * 365 * 24 * time.Hour
)

// ReadFile reads the trace in a file. See [Read].
func ReadFile(path string) (*Trace, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads a CSV, SocioPatterns, The ONE or ION trace, gzipped or not, and
// tells which from its content. Time is shifted so that the first contact
// starts at 0, and nodes are sorted by name, so the order of rows is immaterial.
func Read(r io.Reader) (*Trace, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	b := &builder{nodes: map[string]int{}}
	format, err := detect(text)(text, b)
	if err != nil {
		return nil, err
	}
	return b.finish(format)
}

func readText(r io.Reader) (string, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if r, err = gzip.NewReader(r); err != nil {
			return "", fmt.Errorf("damaged gzip: %w", err)
		}
	}
	var text strings.Builder
	r = transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
	if _, err := io.Copy(&text, io.LimitReader(r, MaxBytes+1)); err != nil {
		return "", fmt.Errorf("cannot read to the end: %w", err)
	}
	if text.Len() > MaxBytes {
		return "", fmt.Errorf("more than the limit of %d MiB of text", MaxBytes>>20)
	}
	if strings.ContainsRune(text.String(), 0) {
		return "", errors.New("not a text file: unpack an archive, or save a spreadsheet as CSV in UTF-8")
	}
	return text.String(), nil
}

// A reader adds the contacts of one format to b, and names the format.
type reader func(text string, b *builder) (format string, err error)

// detect goes by the first row that only one format can hold.
func detect(text string) reader {
	found := reader(readTable)
	_ = eachRow(text, func(row []string) error { // The reader reports a bad row.
		switch {
		case isIONContact(row):
			found = readION
		case isONEConnection(row):
			found = readONE
		default:
			return nil
		}
		return errStop
	})
	return found
}

type builder struct {
	nodes    map[string]int
	contacts []Contact
}

func (b *builder) node(name string) (int, error) {
	name = norm.NFKC.String(name)
	if whole, ok := strings.CutSuffix(name, ".0"); ok && isNumber(whole) {
		name = whole // A spreadsheet took the id for a quantity.
	}
	if i, ok := b.nodes[name]; ok {
		return i, nil
	}
	switch {
	case name == "":
		return 0, errors.New("a node's name is missing")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return 0, fmt.Errorf("the name %q is not plain text in UTF-8", name)
	case len(b.nodes) == MaxNodes:
		return 0, fmt.Errorf("more than the limit of %d nodes", MaxNodes)
	}
	b.nodes[strings.Clone(name)] = len(b.nodes)
	return len(b.nodes) - 1, nil
}

func (b *builder) pair(x, y string) (i, j int, err error) {
	if i, err = b.node(x); err == nil {
		j, err = b.node(y)
	}
	return min(i, j), max(i, j), err
}

func (b *builder) add(start, end time.Duration, x, y string) error {
	if end < start {
		return fmt.Errorf("the contact ends %v before it starts", start-end)
	}
	i, j, err := b.pair(x, y)
	b.contacts = append(b.contacts, Contact{start, end, i, j})
	return err
}

func (b *builder) finish(format string) (*Trace, error) {
	// Shorter first, so that 9 comes before 10.
	names := slices.SortedFunc(maps.Keys(b.nodes), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	rank := make([]int, len(names))
	for i, name := range names {
		rank[b.nodes[name]] = i
	}
	for i, c := range b.contacts {
		b.contacts[i].A, b.contacts[i].B = rank[c.A], rank[c.B]
	}
	t := New(names, b.contacts)
	if len(t.Contacts) == 0 {
		return nil, errors.New(`no contacts: expected rows such as "start_ms,end_ms,a,b", "t i j", "t CONN a b up" or "a contact +0 +60 1 2"`)
	}
	first := t.Contacts[0].Start
	for i := range t.Contacts {
		t.Contacts[i].Start -= first
		t.Contacts[i].End -= first
	}
	if t.End() > MaxSpan {
		return nil, errors.New("the contacts span more than the limit of 10 years: check the unit of time")
	}
	t.Format = format
	return t, nil
}
