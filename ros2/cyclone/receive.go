//go:build cyclone

package cyclone

// #include "opaque.h"
import "C"

import (
	"context"
	"math"
	"strings"
	"unsafe"

	"github.com/tines/tines/ros2"
)

func (n *node) Receive(ctx context.Context) (news ros2.News, err error) {
	defer context.AfterFunc(ctx, func() { C.dds_waitset_set_trigger(n.waitset, true) })()
	ready := make([]C.dds_attach_t, 64)
	count := C.dds_waitset_wait(n.waitset, &ready[0], C.size_t(len(ready)), math.MaxInt64)
	if err := check("wait for DDS", count); err != nil {
		return news, err
	}
	for _, attached := range ready[:min(int(count), len(ready))] {
		if reader := C.dds_entity_t(attached); reader != 0 && reader != n.publications && reader != n.subscriptions {
			n.takeSamples(reader, &news)
		}
	}
	// Last, so that the publisher of every sample is known.
	for n.takeEndpoint(n.publications, &news) || n.takeEndpoint(n.subscriptions, &news) {
	}
	return news, nil
}

func (n *node) takeSamples(reader C.dds_entity_t, news *ros2.News) {
	count := max(C.opaque_take(reader, &n.samples[0]), 0)
	for _, s := range n.samples[:count] {
		sample := ros2.Sample{Reader: ros2.ReaderID(reader), Publisher: ros2.Handle(s.publisher), Stamp: int64(s.stamp), Size: int(s.size)}
		if s.size <= ros2.MaxSample {
			sample.CDR = C.GoBytes(s.bytes, C.int(s.size))
		}
		news.Samples = append(news.Samples, sample)
	}
	C.opaque_release(&n.samples[0], count)
	clear(n.samples[:count])
}

func (n *node) takeEndpoint(reader C.dds_entity_t, news *ros2.News) bool {
	var loan unsafe.Pointer
	var info C.dds_sample_info_t
	if C.dds_take(reader, &loan, &info, 1, 1) <= 0 {
		return false
	}
	defer C.dds_return_loan(reader, &loan, 1)
	e, handle := (*C.dds_builtintopic_endpoint_t)(loan), ros2.Handle(info.instance_handle)
	if info.instance_state != C.DDS_IST_ALIVE {
		news.Gone = append(news.Gone, handle)
	}
	if !info.valid_data || toGUID(&e.participant_key) == n.listing.Participant {
		return true
	}
	if topic, ok := strings.CutPrefix(C.GoString(e.topic_name), "rt/"); ok {
		found := describe(e)
		found.Topic, found.Handle, found.Publishes = "/"+topic, handle, reader == n.publications
		news.Found = append(news.Found, found)
	}
	return true
}

func describe(e *C.dds_builtintopic_endpoint_t) (out ros2.Endpoint) {
	var (
		reliability C.dds_reliability_kind_t
		durability  C.dds_durability_kind_t
		data        unsafe.Pointer
		size        C.size_t
	)
	C.dds_qget_reliability(e.qos, &reliability, nil)
	C.dds_qget_durability(e.qos, &durability)
	C.dds_qget_userdata(e.qos, &data, &size)
	defer C.dds_free(data)
	out.GUID = toGUID(&e.key)
	out.Reliable, out.Durable = reliability == C.DDS_RELIABILITY_RELIABLE, durability != C.DDS_DURABILITY_VOLATILE
	kind := out.GUID[15] & 0xf
	out.Type = ros2.Type{Name: C.GoString(e.type_name), Keyed: kind == 2 || kind == 7}
	for pair := range strings.SplitAfterSeq(string(C.GoBytes(data, C.int(size))), ";") {
		if hash, ok := strings.CutPrefix(pair, "typehash="); ok && ros2.ValidHash(strings.TrimSuffix(hash, ";")) {
			out.Type.Hash = strings.TrimSuffix(hash, ";")
		}
		out.Bridge = out.Bridge || pair == bridgeMark
	}
	return out
}
