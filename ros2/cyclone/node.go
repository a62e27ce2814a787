//go:build cyclone

package cyclone

// #cgo pkg-config: CycloneDDS
// #include <stdlib.h>
// #include "opaque.h"
import "C"

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/tines/tines/ros2"
	"github.com/tines/tines/ros2/msg"
)

const (
	// Without key hashes, Fast DDS does not understand that we have left. The watermarks
	// keep a burst within a subscriber's socket buffer, since a loss is slow to repair.
	commonConfig = `<CycloneDDS><Domain><Internal>
  <GenerateKeyhash>true</GenerateKeyhash>
  <Watermarks><WhcHigh>16kB</WhcHigh><WhcHighInit>16kB</WhcHighInit><WhcAdaptive>false</WhcAdaptive></Watermarks>
</Internal></Domain></CycloneDDS>`
	// bridgeMark, in an endpoint's user data, keeps bridges from recording each other.
	bridgeMark = "tines=bridge;"
	// writeLimit is how long a subscriber that has stopped reading can hold up a write.
	writeLimit = 100 * time.Millisecond
	// listingDelay lets one announcement cover a burst of new endpoints.
	listingDelay = 20 * time.Millisecond
)

type node struct {
	domain, participant, waitset C.dds_entity_t
	publications, subscriptions  C.dds_entity_t
	gidSize                      int
	samples                      [C.OPAQUE_BATCH]C.opaque_sample

	mu       sync.Mutex
	listing  msg.Node
	lister   *writer
	announce *time.Timer
}

// Join starts a node. A process can have one at a time.
func Join(d ros2.Domain) (_ Node, err error) {
	config := localConfig
	if d.Network {
		config = os.Getenv("CYCLONEDDS_URI")
	}
	text := C.CString(commonConfig + "," + config)
	defer C.free(unsafe.Pointer(text))
	n := &node{gidSize: d.GidSize, domain: C.dds_create_domain(C.dds_domainid_t(d.ID), text)}
	if err := check("join the DDS domain", n.domain); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			C.dds_delete(n.domain)
		}
	}()
	if !d.Network {
		if err := confineSockets(); err != nil {
			return nil, err
		}
	}
	qos := newQoS("enclave=/;")
	defer C.dds_delete_qos(qos)
	n.participant = C.dds_create_participant(C.dds_domainid_t(d.ID), qos, nil)
	if err := check("create a DDS participant", n.participant); err != nil {
		return nil, err
	}
	n.listing = msg.Node{Participant: guidOf(n.participant), Name: d.Node}
	n.waitset = C.dds_create_waitset(n.participant)
	C.dds_waitset_attach(n.waitset, n.waitset, 0) // so that it can be woken
	n.publications = C.dds_create_reader(n.participant, C.DDS_BUILTIN_TOPIC_DCPSPUBLICATION, nil, nil)
	n.subscriptions = C.dds_create_reader(n.participant, C.DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, nil, nil)
	for _, reader := range []C.dds_entity_t{n.publications, n.subscriptions} {
		if err := n.await(reader); err != nil {
			return nil, err
		}
	}
	n.lister, err = n.newWriter("ros_discovery_info", ros2.Channel{Type: ros2.Type{Name: msg.NodeType}, Reliable: true, Durable: true, LastOnly: true})
	if err == nil && !d.Network {
		err = reachOwnAddresses(n.lister.sertype)
	}
	if err != nil {
		return nil, err
	}
	n.announce = time.AfterFunc(listingDelay, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.lister != nil {
			_ = n.lister.Write(n.listing.Encode(n.gidSize)) // a writer that keeps only its last never blocks
		}
	})
	return n, nil
}

// Close tells the other nodes that this one has gone.
func (n *node) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lister = nil
	C.dds_delete(n.domain)
}

func (n *node) relist(change func(*msg.Node)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change(&n.listing)
	n.announce.Reset(listingDelay)
}

func (n *node) await(reader C.dds_entity_t) error {
	condition := C.dds_create_readcondition(reader, C.DDS_ANY_STATE)
	return check("wait on a DDS reader", C.dds_waitset_attach(n.waitset, condition, C.dds_attach_t(reader)))
}

func (n *node) Subscribe(c ros2.Channel) (ros2.ReaderID, error) {
	topic, _, err := n.newTopic("rt"+c.Topic, c.Type)
	if err != nil {
		return 0, err
	}
	qos := endpointQoS(c)
	defer C.dds_delete_qos(qos)
	reader := C.dds_create_reader(n.participant, topic, qos, nil)
	if err := check("subscribe", reader); err != nil {
		C.dds_delete(topic)
		return 0, err
	}
	n.relist(func(l *msg.Node) { l.Readers = append(l.Readers, guidOf(reader)) })
	return ros2.ReaderID(reader), n.await(reader)
}

func (n *node) Advertise(c ros2.Channel) (ros2.Writer, error) {
	w, err := n.newWriter("rt"+c.Topic, c)
	if err != nil {
		return nil, err
	}
	n.relist(func(l *msg.Node) { l.Writers = append(l.Writers, guidOf(w.entity)) })
	return w, nil
}

func (n *node) newTopic(name string, t ros2.Type) (topic C.dds_entity_t, sertype *C.struct_ddsi_sertype, err error) {
	cName, cType := C.CString(name), C.CString(t.Name)
	defer C.free(unsafe.Pointer(cName))
	defer C.free(unsafe.Pointer(cType))
	topic = C.opaque_topic(n.participant, cName, cType, C.bool(t.Keyed), &sertype)
	return topic, sertype, check("create a DDS topic", topic)
}

type writer struct {
	node          *node
	entity, topic C.dds_entity_t
	sertype       *C.struct_ddsi_sertype
}

func (n *node) newWriter(name string, c ros2.Channel) (*writer, error) {
	topic, sertype, err := n.newTopic(name, c.Type)
	if err != nil {
		return nil, err
	}
	qos := endpointQoS(c)
	defer C.dds_delete_qos(qos)
	entity := C.dds_create_writer(n.participant, topic, qos, nil)
	if err := check("advertise", entity); err != nil {
		C.dds_delete(topic)
		return nil, err
	}
	return &writer{n, entity, topic, sertype}, nil
}

func (w *writer) Write(cdr []byte) error {
	return check("publish", C.opaque_write(w.entity, w.sertype, unsafe.Pointer(unsafe.SliceData(cdr)), C.size_t(len(cdr))))
}

func (w *writer) Heard() bool { return C.dds_get_matched_subscriptions(w.entity, nil, 0) > 0 }

func (w *writer) Flush(limit time.Duration) bool {
	return C.dds_wait_for_acks(w.entity, C.dds_duration_t(limit)) == C.DDS_RETCODE_OK
}

func (w *writer) Close() {
	guid := guidOf(w.entity)
	w.node.relist(func(l *msg.Node) {
		l.Writers = slices.DeleteFunc(l.Writers, func(g msg.GUID) bool { return g == guid })
	})
	C.dds_delete(w.entity)
	C.dds_delete(w.topic)
}

func newQoS(userData string) *C.dds_qos_t {
	qos := C.dds_create_qos()
	C.dds_qset_userdata(qos, unsafe.Pointer(unsafe.StringData(userData)), C.size_t(len(userData)))
	return qos
}

func endpointQoS(c ros2.Channel) *C.dds_qos_t {
	userData := bridgeMark
	if c.Type.Hash != "" {
		userData = "typehash=" + c.Type.Hash + ";" + bridgeMark
	}
	qos := newQoS(userData)
	C.dds_qset_ignorelocal(qos, C.DDS_IGNORELOCAL_PARTICIPANT)
	C.dds_qset_writer_data_lifecycle(qos, false)
	C.dds_qset_reliability(qos, C.DDS_RELIABILITY_BEST_EFFORT, 0)
	if c.Reliable {
		C.dds_qset_reliability(qos, C.DDS_RELIABILITY_RELIABLE, C.dds_duration_t(writeLimit))
	}
	if c.Durable {
		C.dds_qset_durability(qos, C.DDS_DURABILITY_TRANSIENT_LOCAL) // whose history is 1 by default
	}
	if !c.LastOnly {
		C.dds_qset_history(qos, C.DDS_HISTORY_KEEP_ALL, 0)
	}
	return qos
}

func guidOf(entity C.dds_entity_t) msg.GUID {
	var guid C.dds_guid_t
	C.dds_get_guid(entity, &guid)
	return toGUID(&guid)
}

func toGUID(g *C.dds_guid_t) msg.GUID { return *(*msg.GUID)(unsafe.Pointer(&g.v)) }

func check(what string, code C.int32_t) error {
	if code < 0 {
		return fmt.Errorf("cannot %s: %s", what, C.GoString(C.dds_strretcode(code)))
	}
	return nil
}
