//go:build !linux

package tcp

import (
	"net"
	"syscall"
)

func tune(string, string, syscall.RawConn) error { return nil }

func write(socket *net.TCPConn, record []byte) error {
	_, err := socket.Write(record)
	return err
}
