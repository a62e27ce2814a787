package ros2

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/ros2/msg"
	"github.com/tines/tines/wire"
)

// content is a payload: text if it can be, and otherwise hex.
type content struct {
	Topic string     `json:"topic"`
	Text  *string    `json:"text,omitzero"`
	Hex   client.Hex `json:"hex,omitzero"`
}

func contentOf(topic, payload []byte) content {
	if utf8.Valid(payload) && !strings.Contains(string(payload), "\x00") {
		return content{Topic: string(topic), Text: new(string(payload))}
	}
	return content{Topic: string(topic), Hex: payload}
}

// mail is a message, as JSON in a std_msgs/String, which any ROS program can read.
type mail struct {
	ID      wire.ID      `json:"id,omitzero"`
	From    string       `json:"from,omitzero"`
	To      string       `json:"to,omitzero"`
	Seq     uint64       `json:"seq,omitzero,string"`
	Content content      `json:",embed"`
	State   client.State `json:"state,omitzero"`
	Error   string       `json:"error,omitzero"`
	// Verified says that a listed signer wrote it.
	Verified bool `json:"verified,omitzero"`
	// Late says that a later order of its sender on its topic came first.
	Late bool `json:"late,omitzero"`
}

func (m mail) encode() []byte {
	text, _ := json.Marshal(m, jsontext.AllowInvalidUTF8(true)) // which was its only way to fail
	return msg.String(string(text))
}

func encodeMail(f *client.Fact) []byte {
	m := mail{ID: f.ID, From: nameOr(f.Name, f.Observer), Seq: f.Seq, Content: contentOf(f.Topic, f.Payload), Verified: f.Verified, Late: f.Late}
	if f.State != client.Ready {
		m.From, m.To, m.State = "", nameOr(f.ToName, *f.To), f.State
	}
	return m.encode()
}

func nameOr(name string, id wire.NodeID) string {
	if name == "" {
		return id.String()
	}
	return name
}

// parseLetter reads a request to send mail. Even with an error, the draft has what could be read.
func parseLetter(cdr []byte, allowed []string) (client.Draft, error) {
	text, err := msg.ParseString(cdr)
	if err != nil {
		return client.Draft{}, err
	}
	l, _, err := jsonfile.Read[struct {
		To         string  `json:"to"`
		Content    content `json:",embed"`
		LifetimeMS uint64  `json:"lifetime_ms"`
	}](strings.NewReader(text))
	d := client.Draft{ToName: l.To, Topic: []byte(l.Content.Topic), Payload: l.Content.Hex, LifetimeMS: &l.LifetimeMS}
	if l.Content.Text != nil {
		d.Payload = []byte(*l.Content.Text)
	}
	switch {
	case err != nil && strings.TrimSpace(text) != "":
		return d, err
	case l.To == "" || l.Content.Topic == "" || l.LifetimeMS == 0 || (l.Content.Text == nil) == (l.Content.Hex == nil):
		return d, errors.New(`mail is JSON with "to", "topic", "lifetime_ms", and either "text" or "hex"`)
	case !hasPrefix(l.Content.Topic, allowed):
		return d, fmt.Errorf(`the topic %.64q is not under "send_mail" in the bridge's config`, l.Content.Topic)
	}
	return d, nil
}
