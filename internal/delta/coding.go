//go:build !nocoding

package delta

// Encodes says that this build may call Coder.Append.
const Encodes = true

type seenTable [hashes]uint16
