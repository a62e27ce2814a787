package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tines/tines/client"
	"github.com/tines/tines/wire"
)

const maxLine = 8 << 10

func observeCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{
		Use:   "observe [TOPIC [PAYLOAD]]",
		Short: "Record a fact for the whole fleet",
		Long: `Record a fact for the whole fleet, and print its id once it is on disk.

With no PAYLOAD, each line of standard input is a payload. With no TOPIC either,
each line is a topic, a space or tab, and a payload. Blank lines are skipped.
A bad line ends the command, after the lines before it have been stored.`,
		Example: `  tines observe door/3 open
  tines observe --hex pose/r7 01ff3c00
  tines observe map/tile/12 --file tile.bin
  read-sensor | tines observe gas/ch4 --no-sync`,
		Args: cobra.MaximumNArgs(2),
	}
	in.define(cmd)
	noSync := cmd.Flags().Bool("no-sync", false, "do not wait for the disk; a power cut may lose the last few seconds")
	return withClient(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		write := c.Write
		if *noSync {
			write = c.WriteNoSync
		}
		store := func(drafts ...client.Draft) error {
			ids, err := write(ctx, drafts...)
			for _, id := range ids {
				_ = emit(out, struct {
					ID wire.ID `json:"id"`
				}{id}, id.String())
			}
			return errors.Join(err, out.Flush())
		}
		if len(args) < 2 && in.file == "" {
			return in.stream(cmd.InOrStdin(), args, store)
		}
		d, err := in.draftOf(args, cmd.InOrStdin())
		if err != nil {
			return err
		}
		return store(d)
	})
}

// stream stores a fact for each line. Those that come during one write form the
// next, so a slow source waits for nothing and a fast one shares its syncs.
func (in *input) stream(r io.Reader, topic []string, store func(...client.Draft) error) error {
	queue, quit := make(chan client.Draft, 8192), make(chan struct{})
	defer close(quit)
	var readErr error
	go func() {
		defer close(queue)
		readErr = in.readLines(r, topic, func(d client.Draft) bool {
			select {
			case queue <- d:
				return true
			case <-quit:
				return false
			}
		})
	}()
	var batch []client.Draft
	for first := range queue {
		batch = append(batch[:0], first)
		for range len(queue) {
			batch = append(batch, <-queue)
		}
		if err := store(batch...); err != nil {
			return err
		}
	}
	return readErr
}

func (in *input) readLines(r io.Reader, fixedTopic []string, yield func(client.Draft) bool) error {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	lines.Buffer(nil, maxLine)
	n := 1
	for ; lines.Scan(); n++ {
		topic, payload := strings.TrimLeft(lines.Text(), " \t"), ""
		if topic == "" {
			continue
		}
		if len(fixedTopic) > 0 {
			topic, payload = fixedTopic[0], lines.Text()
		} else if i := strings.IndexAny(topic, " \t"); i >= 0 {
			topic, payload = topic[:i], strings.TrimLeft(topic[i:], " \t")
		}
		d, err := in.draft(topic, payload)
		if err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
		if !yield(d) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w: too long, since a payload has at most %d bytes", n, errUsage, wire.MaxPayload)
	}
	return lines.Err()
}
