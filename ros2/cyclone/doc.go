// Package cyclone joins a ROS 2 graph through Cyclone DDS 0.10. It needs cgo and
// the build tag "cyclone"; without them, Join only says so.
package cyclone

import "github.com/tines/tines/ros2"

// Node is a ros2.Bus that is listed as a ROS node until it is closed.
type Node interface {
	ros2.Bus
	Close()
}
