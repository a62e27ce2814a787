package wire

// Kind tells an application's observation from a notice about one. A notice is
// mail whose topic is 00 74 and its kind, and whose payload is the order's id.
type Kind uint8

// The kinds of observation.
const (
	KindData          Kind = 0   // a fact or an order
	KindCancel        Kind = 'c' // sender to recipient
	KindReceipt       Kind = 'd' // recipient to sender: delivered
	KindCancelReceipt Kind = 'x' // recipient to sender: cancelled in time
)

// NoticeTopic is the topic of a notice.
type NoticeTopic [3]byte

// Topic returns the topic of the notices of a kind.
func (k Kind) Topic() NoticeTopic { return NoticeTopic{0, 't', byte(k)} }

// IsNoticeTopic reports whether mail on a topic could be taken for a notice.
func IsNoticeTopic(topic []byte) bool {
	return len(topic) == len(NoticeTopic{}) && topic[0] == 0 && topic[1] == 't'
}

// Kind returns the kind of o.
func (o *Observation) Kind() Kind {
	if !o.Addressed || !IsNoticeTopic(o.Topic) || len(o.Payload) != len(ID{}) {
		return KindData
	}
	if kind := Kind(o.Topic[2]); kind == KindCancel || kind == KindReceipt || kind == KindCancelReceipt {
		return kind
	}
	return KindData
}
