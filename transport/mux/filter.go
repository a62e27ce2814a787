package mux

import (
	"bytes"
	"slices"

	"github.com/tines/tines/transport"
	"github.com/tines/tines/wire"
)

// passNothing has one prefix, which is longer than any topic.
var passNothing = transport.Filter{Prefixes: [][]byte{make([]byte, wire.MaxTopic+1)}}

// covers says whether wide passes everything that narrow does.
func covers(wide, narrow transport.Filter) bool {
	for _, prefix := range prefixes(narrow) {
		if !slices.ContainsFunc(prefixes(wide), func(start []byte) bool { return bytes.HasPrefix(prefix, start) }) {
			return false
		}
	}
	return maxPayload(wide) >= maxPayload(narrow) && (!wide.LatestOnly || narrow.LatestOnly)
}

func prefixes(f transport.Filter) [][]byte {
	if len(f.Prefixes) == 0 {
		return [][]byte{nil}
	}
	return f.Prefixes
}

func maxPayload(f transport.Filter) int {
	if f.MaxPayload == 0 {
		return wire.MaxPayload
	}
	return f.MaxPayload
}
