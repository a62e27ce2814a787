package ros2

import (
	"context"
	"time"

	"github.com/tines/tines/ros2/msg"
)

// Bus is the robot's ROS graph, which package cyclone provides. It is safe for
// concurrent use, and never reports its own endpoints or messages.
type Bus interface {
	Subscribe(Channel) (ReaderID, error)
	Advertise(Channel) (Writer, error)
	// Receive waits for news, or for the context to end, which is no error. A sample
	// comes no earlier than its publisher is found.
	Receive(context.Context) (News, error)
}

// Writer publishes on one topic.
type Writer interface {
	// Write fails if a subscriber has stopped taking messages.
	Write(cdr []byte) error
	// Heard reports whether any subscriber matches.
	Heard() bool
	// Flush reports whether, within the limit, reliable subscribers had all that was written.
	Flush(limit time.Duration) bool
	Close()
}

// Type is a message type, as discovery tells of it.
type Type struct {
	// Name is in DDS's form, such as "std_msgs::msg::dds_::String_".
	Name string `json:"type"`
	// Hash is empty before ROS 2 Iron.
	Hash  string `json:"hash,omitzero"`
	Keyed bool   `json:"keyed,omitzero"`
}

// Channel is a ROS topic with a type and a quality of service.
type Channel struct {
	Topic string
	Type  Type
	// Durable is transient-local. A writer keeps its last message for late subscribers.
	Reliable, Durable bool
	// LastOnly lets a message replace one that is still on its way.
	LastOnly bool
}

// ReaderID names one of our subscriptions, and Handle another node's endpoint.
type (
	ReaderID int32
	Handle   uint64
)

// Endpoint is another node's publisher or subscription.
type Endpoint struct {
	Channel
	Handle    Handle
	GUID      msg.GUID
	Publishes bool
	// Bridge says that it belongs to another tines-ros2.
	Bridge bool
}

// MaxSample is the size of the largest message whose bytes a Bus hands over.
const MaxSample = 16 << 10

// Sample is a message from ROS.
type Sample struct {
	Reader    ReaderID
	Publisher Handle
	// Stamp is when it was published, in Unix nanoseconds.
	Stamp int64
	// CDR is nil if Size is over MaxSample.
	CDR  []byte
	Size int
}

// News is what has happened on a Bus.
type News struct {
	Found   []Endpoint
	Samples []Sample
	Gone    []Handle
}
