//go:build nocoding

package fast

// Firmware may leave out the encoder. It still decodes what its peers send.
const codesPayloads = false
