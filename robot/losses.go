package robot

import (
	"slices"
	"strings"

	"github.com/tines/tines/client"
)

// maxTopics bounds the topics that are counted one by one.
const maxTopics = 256

// losses counts by topic what the node trims and refuses. It implements tines.Auditor.
type losses struct {
	byTopic          map[string]*client.TopicLosses
	trimmed, refused uint64
}

func (l *losses) Trimmed(topic []byte) {
	if !IsOwn(topic) {
		l.trimmed++
		l.of(topic).Trimmed++
	}
}

func (l *losses) Refused(topic []byte) {
	if !IsOwn(topic) {
		l.refused++
		l.of(topic).Refused++
	}
}

func (l *losses) of(topic []byte) *client.TopicLosses {
	t := l.byTopic[string(topic)]
	if t == nil {
		if l.byTopic == nil {
			l.byTopic = map[string]*client.TopicLosses{}
		}
		t = (&client.TopicLosses{Topic: slices.Clone(topic)})
		if len(l.byTopic) < maxTopics {
			l.byTopic[string(topic)] = t
		}
	}
	return t
}

func (l *losses) list() (all []client.TopicLosses) {
	for _, t := range l.byTopic {
		all = append(all, *t)
	}
	slices.SortFunc(all, func(a, b client.TopicLosses) int { return strings.Compare(string(a.Topic), string(b.Topic)) })
	return all
}
