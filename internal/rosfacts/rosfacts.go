// Package rosfacts lays out the topics that carry ROS messages. A topic names its
// own class and priority, so a robot that only carries it needs no settings.
package rosfacts

import "strconv"

// Root starts every such topic, and a class follows.
const (
	Root = "ros2/"

	Types  = Root + "type/"
	Latest = Root + "latest/"
	Every  = Root + "every/"
)

// MaxLevel bounds a priority, either side of 0.
const MaxLevel = 9

// Prefix starts the topics of one class and priority.
func Prefix(class string, level int8) string { return class + strconv.Itoa(int(level)) + "/" }
