//go:build !linux

package logstore

import (
	"errors"
	"time"
)

var processStart = time.Now()

// BootID implements Clock. Only Linux names its boots.
func (SystemClock) BootID() [16]byte { return [16]byte{} }

// Uptime implements Clock. Only on Linux is it sure to count a suspend.
func (SystemClock) Uptime() time.Duration { return time.Since(processStart) }

func synchronised() bool { return false }

func (osFile) Reserve(_, _ int64) error { return errors.ErrUnsupported }

func (osFile) Punch(_, _ int64) error { return errors.ErrUnsupported }

func (osDisk) Exchange(_, _ string) error { return errors.ErrUnsupported }
