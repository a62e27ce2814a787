//go:build mps2

// This file gives QEMU's MPS2 board the part of TinyGo's machine package that the
// example uses, so that the example runs there unchanged.

package machine

import (
	"device/arm"
	"io"
	"runtime/volatile"
	"unsafe"
)

const deviceName = "mps2-an386"

// Set does nothing, as the board has no pins.
func (Pin) Set(bool) {}

// DeviceID stands for a chip's serial number.
func DeviceID() []byte { return deviceID[:] }

var deviceID = [...]byte{'m', 'p', 's', '2', 0, 0, 0, 1}

// GetRNG stands for a chip's generator. It reads a counter that follows the host's clock.
func GetRNG() (uint32, error) {
	return (*volatile.Register32)(unsafe.Pointer(uintptr(0x40028018))).Get() * 0x9E3779B1, nil
}

// UART is UART0. As on TinyGo's boards, an interrupt fills a buffer of 128 bytes.
type UART struct{ buffer RingBuffer }

// DefaultUART is QEMU's first serial port.
var DefaultUART = &UART{}

var uart0 = (*struct{ data, state, control, clear, divisor volatile.Register32 })(unsafe.Pointer(uintptr(0x40004000)))

const (
	txBit, rxBit = 1, 2 // of state, control and clear
	rxInterrupt  = 8
	uart0IRQ     = 0
)

// Configure turns the port on.
func (u *UART) Configure(config UARTConfig) error {
	uart0.divisor.Set(25 * MHz / config.BaudRate)
	uart0.control.Set(txBit | rxBit | rxInterrupt)
	arm.EnableIRQ(uart0IRQ)
	return nil
}

// QEMU ignores the baud rate, and sends a byte as soon as the last is taken. So
// one that does not fit waits in the port.
//
//export UART0RX_Handler
func receive() {
	uart0.clear.Set(rxBit)
	for DefaultUART.buffer.Used() < bufferSize && uart0.state.HasBits(rxBit) {
		DefaultUART.buffer.Put(byte(uart0.data.Get()))
	}
}

// Buffered returns how many bytes can be read.
func (u *UART) Buffered() int {
	if u.buffer.Used() == 0 {
		mask := arm.DisableInterrupts()
		receive()
		arm.EnableInterrupts(mask)
	}
	return int(u.buffer.Used())
}

// ReadByte does not wait.
func (u *UART) ReadByte() (byte, error) {
	if b, ok := u.buffer.Get(); ok {
		return b, nil
	}
	return 0, io.EOF
}

// WriteByte waits for the byte before it to leave.
func (u *UART) WriteByte(b byte) error {
	for uart0.state.HasBits(txBit) {
	}
	uart0.data.Set(uint32(b))
	return nil
}
