// Package trace says who was in range of whom, and when. It reads published
// contact traces and generates traces of robots at work.
package trace

import (
	"cmp"
	"slices"
	"time"
)

// Contact is a stretch of time in which two nodes can hear each other.
type Contact struct {
	Start, End time.Duration
	// A and B index Trace.Names.
	A, B int
}

// Trace is a fleet and its contacts.
type Trace struct {
	Names []string
	// Contacts are in order of Start. Those of one pair neither touch nor overlap.
	Contacts []Contact
	// Format is the kind of file or the generator that the trace came from.
	Format string
}

// New returns a trace of the given contacts. It joins those of a pair that
// touch or overlap, and leaves out those that have no length or only one node.
func New(names []string, contacts []Contact) *Trace {
	kept := make([]Contact, 0, len(contacts))
	for _, c := range contacts {
		if c.A != c.B && c.End > c.Start {
			kept = append(kept, Contact{c.Start, c.End, min(c.A, c.B), max(c.A, c.B)})
		}
	}
	slices.SortFunc(kept, func(x, y Contact) int { return cmp.Or(byPair(x, y), cmp.Compare(x.Start, y.Start)) })
	joined := kept[:0]
	for _, c := range kept {
		if last := len(joined) - 1; last >= 0 && byPair(joined[last], c) == 0 && c.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, c.End)
		} else {
			joined = append(joined, c)
		}
	}
	slices.SortFunc(joined, func(x, y Contact) int { return cmp.Or(cmp.Compare(x.Start, y.Start), byPair(x, y)) })
	return &Trace{Names: names, Contacts: joined}
}

func byPair(x, y Contact) int { return cmp.Or(cmp.Compare(x.A, y.A), cmp.Compare(x.B, y.B)) }

// End returns when the last contact ends.
func (t *Trace) End() time.Duration {
	var end time.Duration
	for _, c := range t.Contacts {
		end = max(end, c.End)
	}
	return end
}

// InContact returns the summed length of all contacts, in seconds.
func (t *Trace) InContact() float64 {
	var sum float64
	for _, c := range t.Contacts {
		sum += (c.End - c.Start).Seconds()
	}
	return sum
}

// Until returns the part of the trace before end.
func (t *Trace) Until(end time.Duration) *Trace {
	head := &Trace{Names: t.Names, Format: t.Format}
	for _, c := range t.Contacts {
		if c.Start < end {
			c.End = min(c.End, end)
			head.Contacts = append(head.Contacts, c)
		}
	}
	return head
}
