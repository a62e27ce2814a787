package client

import "github.com/tines/tines/internal/bootclock"

// BootMS reads the clock of Batch.BootMS, which counts from the machine's boot and through a suspend.
func BootMS() uint64 { return uint64(bootclock.Now().Milliseconds()) }
