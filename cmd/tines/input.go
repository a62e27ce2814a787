package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/wire"
)

// input turns arguments into a topic and a payload.
type input struct {
	hexTopic, hexPayload bool
	file                 string
}

func (in *input) defineTopic(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&in.hexTopic, "hex-topic", false, "the topic is given as hex")
}

const topicHelp = `TOPIC means itself and what lies below it at a slash: door/3 matches door/3/lock,
but not door/30.`

// defineMatch is defineTopic for a command that reads.
func (in *input) defineMatch(cmd *cobra.Command, exact, prefix *bool) {
	in.defineTopic(cmd)
	cmd.Flags().BoolVar(exact, "exact", false, "match only the topic itself")
	cmd.Flags().BoolVar(prefix, "prefix", false, "match every topic that starts with the same bytes")
	cmd.MarkFlagsMutuallyExclusive("exact", "prefix")
	cmd.Long = cmp.Or(cmd.Long, cmd.Short+".") + "\n\n" + topicHelp
}

func (in *input) define(cmd *cobra.Command) {
	in.defineTopic(cmd)
	cmd.Flags().BoolVar(&in.hexPayload, "hex", false, "the payload is given as hex")
	cmd.Flags().StringVar(&in.file, "file", "", "take the payload from `FILE`, whole; - is standard input")
}

func (in *input) topic(text string) ([]byte, error) {
	return decode("topic", text, in.hexTopic, wire.MaxTopic)
}

// optionalTopic is topic for an argument that may be left out.
func (in *input) optionalTopic(args []string) ([]byte, error) {
	if len(args) == 0 {
		return nil, nil
	}
	return in.topic(args[0])
}

func (in *input) draft(topic, payload string) (d client.Draft, err error) {
	if d.Topic, err = in.topic(topic); err == nil {
		d.Payload, err = decode("payload", payload, in.hexPayload, wire.MaxPayload)
	}
	return d, err
}

// draftOf takes TOPIC and PAYLOAD, or TOPIC and --file.
func (in *input) draftOf(args []string, stdin io.Reader) (client.Draft, error) {
	if len(args) == 0 || (in.file == "") == (len(args) == 1) {
		return client.Draft{}, fmt.Errorf("%w: give a topic, and either a payload or --file", errUsage)
	}
	if in.file == "" {
		return in.draft(args[0], args[1])
	}
	if in.file != "-" {
		f, err := smallfile.Open(in.file)
		if err != nil {
			return client.Draft{}, fmt.Errorf("%w: --file: %w", errUsage, err)
		}
		defer f.Close()
		stdin = f
	}
	const limit = 4 * wire.MaxPayload
	payload, err := io.ReadAll(io.LimitReader(stdin, limit))
	if err != nil {
		return client.Draft{}, err
	} else if len(payload) == limit {
		return client.Draft{}, fmt.Errorf("%w: the payload has over %d bytes, which is the limit", errUsage, wire.MaxPayload)
	}
	return in.draft(args[0], string(payload))
}

func decode(what, text string, isHex bool, limit int) ([]byte, error) {
	b := client.Hex(text)
	if isHex {
		if err := b.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
			return nil, fmt.Errorf("%w: the %s: %w", errUsage, what, err)
		}
	}
	if len(b) > limit {
		return nil, fmt.Errorf("%w: the %s has %d bytes, and the limit is %d", errUsage, what, len(b), limit)
	}
	return b, nil
}
