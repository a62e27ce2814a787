//go:build !linux

package ble

import (
	"errors"

	"github.com/tines/tines/wire"
)

func systemStack(wire.NodeID, string) (stack, error) {
	return nil, errors.New("a ble link needs Linux and BlueZ")
}
