//go:build mps2

// This file takes the place of TinyGo's runtime for QEMU. It adds a real clock,
// and ends each console line with a reading of the memory used so far.

package runtime

import (
	"device/arm"
	"runtime/volatile"
	"unsafe"
)

const (
	coreMHz = 25
	// paint fills the stack at reset, so that what is overwritten shows its peak.
	paint = 0xA5C3F00D
)

func register(address uintptr) *volatile.Register32 {
	return (*volatile.Register32)(unsafe.Pointer(address))
}

var (
	counter, prescale     = register(0x40028018), register(0x4002801C)
	console, consoleSetup = register(0x40005000), register(0x40005008) // UART1
)

//go:extern _stack_bottom
var stackBottom [0]byte

//export Reset_Handler
func main() {
	preinit()
	for at, end := uintptr(unsafe.Pointer(&stackBottom)), getCurrentStackPointer()-64; at < end; at += 4 {
		register(at).Set(paint)
	}
	consoleSetup.Set(1)
	prescale.Set(coreMHz - 1)
	arm.SetupSystemTimer(coreMHz * 1000)
	run()
	exit(0)
}

// The tick only wakes the core. A busy host drops some, so time is the counter's.
//
//export SysTick_Handler
func tick() {}

var microseconds timeUnit

func ticks() timeUnit {
	microseconds += timeUnit(counter.Get() - uint32(microseconds))
	return microseconds
}

func ticksToNanoseconds(t timeUnit) int64  { return int64(t) * 1000 }
func nanosecondsToTicks(ns int64) timeUnit { return timeUnit(ns / 1000) }

func sleepTicks(d timeUnit) {
	for end := ticks() + d; ticks() < end; {
		waitForEvents()
	}
}

func waitForEvents() { arm.Asm("wfi") }

func putchar(c byte) {
	switch c {
	case '\r':
		return
	case '\n':
		deepest := uintptr(unsafe.Pointer(&stackBottom))
		for register(deepest).Get() == paint {
			deepest += 4
		}
		print(" | allocations ", uint32(gcMallocs), " heap ", uint32(gcTotalAlloc), " stack ", uint32(stackTop-deepest))
	}
	console.Set(uint32(c))
}

func getchar() byte { return 0 }
func buffered() int { return 0 }
func abort()        { exit(1) }

func exit(code int) {
	reason := uintptr(arm.SemihostingApplicationExit)
	if code != 0 {
		reason = arm.SemihostingRunTimeErrorUnknown
	}
	for {
		arm.SemihostingCall(arm.SemihostingReportException, reason)
	}
}
