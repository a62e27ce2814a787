package netlab

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/internal/testenv"
)

// inFlight is how many packets a long cable holds each way.
const inFlight = 1 << 14

// tunnel makes an interface whose IP packets are read from, and written to, a file.
// Not every kernel has netem, so that is how they are delayed.
func (m *Machine) tunnel(name string) *os.File {
	m.t.Helper()
	var fd int
	m.Do(func() {
		var err error
		fd, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		testenv.Need(m.t, err == nil, "/dev/net/tun")
		request := must.Get(unix.NewIfreq(name))
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		testenv.Check(m.t, unix.IoctlIfreq(fd, unix.TUNSETIFF, request))
	})
	file := os.NewFile(uintptr(fd), name)
	m.t.Cleanup(func() { file.Close() })
	m.IP("link set dev %s txqueuelen %d up", name, inFlight)
	return file
}

// delay passes on each packet after a time, until from is closed.
func delay(from, to *os.File, by time.Duration) {
	type packet struct {
		due   time.Time
		bytes []byte
	}
	waiting := make(chan packet, inFlight)
	go func() {
		defer close(waiting)
		buffer := make([]byte, 1<<16)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			waiting <- packet{time.Now().Add(by), slices.Clone(buffer[:n])}
		}
	}()
	go func() {
		for p := range waiting {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.bytes) // a cable may lose a packet
		}
	}()
}
