//go:build !linux

package client

// BootMS is 0, since only Linux has the clock of Batch.BootMS.
func BootMS() uint64 { return 0 }
