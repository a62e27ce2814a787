//go:build !linux

package serial

import "syscall"

func limitRetransmission(string, string, syscall.RawConn) error { return nil }
