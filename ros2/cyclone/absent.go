//go:build !cyclone

package cyclone

import (
	"errors"

	"github.com/tines/tines/ros2"
)

// Join fails, since this build has no DDS.
func Join(ros2.Domain) (Node, error) {
	return nil, errors.New("this program was built without DDS: install cyclonedds-dev, and build it with -tags cyclone")
}
