//go:build !nocoding

package fast

const codesPayloads = true
