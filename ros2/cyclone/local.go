//go:build cyclone

package cyclone

/*
#include <dds/ddsi/ddsi_domaingv.h>
#include <dds/ddsi/ddsi_sertype.h>
#include <string.h>

static bool widen_loopback(const struct ddsi_sertype *type) {
  struct ddsi_domaingv *gv = ddsrt_atomic_ldvoidp(&type->gv);
  unsigned char *mask = gv->interfaces[0].netmask.address + 12;
  if (gv->n_interfaces != 1 || !gv->interfaces[0].loopback || memcmp(mask, "\xff\0\0\0", 4) != 0) return false;
  mask[0] = 0;
  return true;
}
*/
import "C"

import (
	"errors"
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

// reachOwnAddresses makes Cyclone send to any address by way of loopback. A node on
// ROS's defaults gives only its machine's outside addresses, which come and go, and
// Cyclone has no setting for this. What is sent to another machine never leaves.
func reachOwnAddresses(registered *C.struct_ddsi_sertype) error {
	if !C.widen_loopback(registered) {
		return errors.New("this is not the Cyclone DDS that the program was built for: build it again")
	}
	return nil
}
