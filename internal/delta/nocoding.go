//go:build nocoding

package delta

// Encodes is false, so that firmware does not link the encoder. It still decodes.
const Encodes = false

type seenTable [0]uint16
