//go:build cyclone

package cyclone

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// localConfig uses loopback alone. A node on ROS's defaults announces itself on
// other interfaces, so we call at every port that one can have, and often.
const localConfig = `<CycloneDDS><Domain>
  <General>
    <Interfaces><NetworkInterface address="127.0.0.1" multicast="true"/></Interfaces>
    <AllowMulticast>spdp</AllowMulticast>
  </General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex>
    <MaxAutoParticipantIndex>119</MaxAutoParticipantIndex>
    <Peers><Peer address="127.0.0.1"/></Peers>
    <SPDPInterval>500ms</SPDPInterval>
  </Discovery>
</Domain></CycloneDDS>`

// confineSockets ties every UDP socket of the process to loopback. Cyclone sends
// on the interface that it is given, but would listen on all of them.
func confineSockets() error {
	files, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return fmt.Errorf("cannot keep DDS to this machine: %w", err)
	}
	for _, f := range files {
		fd, _ := strconv.Atoi(f.Name())
		if protocol, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL); err != nil || protocol != unix.IPPROTO_UDP {
			continue
		}
		if err := unix.BindToDevice(fd, "lo"); err != nil {
			return fmt.Errorf("cannot keep DDS to this machine (before Linux 5.7, that takes CAP_NET_RAW): %w", err)
		}
	}
	return nil
}
