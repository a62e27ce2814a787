package robot

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const (
	maxName     = 63
	minIDPrefix = 6
)

// NameRule says which names ValidName accepts.
const NameRule = "a name is 1 to 63 bytes of letters, digits, '-', '_', '.' and inner spaces, and not an id"

// ValidName reports whether a robot may have this name.
func ValidName(name string) bool {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("-_. ", r)
	}
	isID := new(tines.NodeID).UnmarshalText([]byte(name)) == nil
	return name != "" && len(name) <= maxName && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, odd) && !isID
}

// readNodeInfos brings nodeInfos, labels and replacements up to date.
func (r *Robot) readNodeInfos(now tines.Tick) {
	if !r.roster.stale {
		return
	}
	r.roster.stale = false
	latest := map[tines.NodeID]tines.Fact{}
	r.node.FoldLatest(now, []byte(topicNode), foldFunc(func(f *tines.Fact) {
		if other, ok := latest[f.Observer]; isNodeInfo(f.Topic) && !f.Addressed && (!ok || writtenAfter(f, &other)) {
			latest[f.Observer] = *f
		}
	}))
	var described []*member
	for _, f := range latest {
		if m := r.roster.get(f.Observer); r.readNodeInfo(now, m, f.ID) {
			described = append(described, m)
		}
	}
	r.roster.stale = r.readFault(now) != nil
	byName := map[string][]*member{}
	for _, m := range described {
		m.label, m.replaced = "", false
		if m.info.Name != "" {
			name := strings.ToLower(m.info.Name)
			byName[name] = append(byName[name], m)
		}
	}
	for _, m := range r.roster.members {
		if m.listed != "" && m.info.Name == "" { // a robot that says so itself comes first
			m.label, m.replaced = "", byName[strings.ToLower(m.listed)] != nil
			if !m.replaced {
				m.label = m.listed
			}
		}
	}
	for _, namesakes := range byName {
		for _, m := range namesakes {
			m.replaced = slices.ContainsFunc(namesakes, func(other *member) bool {
				return other.info.NameEpoch > m.info.NameEpoch && slices.Contains(other.info.Replaces, m.id)
			})
		}
		if holders := slices.DeleteFunc(namesakes, func(m *member) bool { return m.replaced }); len(holders) == 1 {
			holders[0].label = holders[0].info.Name
		}
	}
}

// writtenAfter orders two facts of one robot.
func writtenAfter(f, other *tines.Fact) bool {
	if wire.Lane(f.Seq) == wire.Lane(other.Seq) {
		return f.Seq > other.Seq
	}
	return f.AgeMS < other.AgeMS
}

// readNodeInfo makes a fact the member's nodeInfo, and reports whether it is one.
func (r *Robot) readNodeInfo(now tines.Tick, m *member, id tines.ID) bool {
	if m.infoID == id {
		return true
	}
	var c nodeInfo
	f, ok := r.node.Get(now, id)
	if !ok || json.Unmarshal(f.Payload, &c) != nil {
		return false
	}
	m.info, m.infoID = c.sanitized(), id
	return true
}

// sanitized keeps a nodeInfo from another node short, and free of control characters.
func (c nodeInfo) sanitized() nodeInfo {
	if !ValidName(c.Name) {
		c.Name = ""
	}
	if !ValidName(strings.ReplaceAll(c.Version, "+", ".")) {
		c.Version = ""
	}
	c.Faults = slices.DeleteFunc(c.Faults[:min(len(c.Faults), 8)], func(code string) bool { return len(code) > 24 || !ValidName(code) })
	return c
}

// label returns a robot's name, or "". It needs readNodeInfos first.
func (r *roster) label(id tines.NodeID) string {
	if known := r.members[id]; known != nil {
		return known.label
	}
	return ""
}

// nameOf returns a robot's name, or else its id.
func (r *roster) nameOf(id tines.NodeID) string {
	if known := r.members[id]; known != nil && known.name() != "" {
		return known.name()
	}
	return id.String()
}

func (r *roster) sorted(keep func(*member) bool) []*member {
	var all []*member
	for _, m := range r.members {
		if keep(m) {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b *member) int {
		return cmp.Or(compareNames(a.name(), b.name()), bytes.Compare(a.id[:], b.id[:]))
	})
	return all
}

// compareNames puts r9 before r10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func (r *Robot) namesakes(now tines.Tick, name string) []*member {
	r.readNodeInfos(now)
	return r.roster.sorted(func(m *member) bool { return name != "" && strings.EqualFold(m.name(), name) })
}

// Resolve takes an id, a name, or the start of a known id.
func (r *Robot) Resolve(now tines.Tick, name string) (id tines.NodeID, err error) {
	if id.UnmarshalText([]byte(name)) == nil {
		return id, nil
	}
	found := slices.DeleteFunc(r.namesakes(now, name), func(m *member) bool { return m.replaced })
	if len(found) == 0 && len(name) >= minIDPrefix {
		found = r.roster.sorted(func(m *member) bool { return strings.HasPrefix(m.id.String(), strings.ToLower(name)) })
	}
	switch len(found) {
	case 0:
		return id, refusal(client.NotFound, "no robot named %.64q has been heard of here; `tines status` lists those that have, and a full id always works", name)
	case 1:
		return found[0].id, nil
	}
	var candidates []string
	for _, m := range found[:min(len(found), 16)] {
		candidates = append(candidates, fmt.Sprint(m.id))
	}
	return id, refusal(client.Ambiguous, "%q is ambiguous: it could be %s; use an id, or run `tines take-name` on the robot that should have the name",
		name, strings.Join(candidates, " or "))
}
