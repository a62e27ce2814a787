package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tines/tines/client"
	"github.com/tines/tines/service"
	"github.com/tines/tines/transport/links"
	"github.com/tines/tines/transport/udp"
	"github.com/tines/tines/wire"
)

const demoLimit = 15 * time.Second

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a fact and an order cross three robots",
		Long: `Run three real services, with logs in a temporary folder and encrypted UDP links
on loopback. A fact and an order go from A to C by way of B, which restarts on
the way. Each step is checked, and everything is removed at the end.`,
		Example: "  tines demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			ctx, cancel := context.WithTimeout(ctx, demoLimit)
			defer cancel()
			dir, err := os.MkdirTemp("", "tines-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			d := &demo{ctx: ctx, out: newPrinter(cmd.OutOrStdout(), false)}
			if err := d.setUp(dir); err != nil {
				return err
			}
			return errors.Join(d.play(), d.a.stop(), d.b.stop(), d.c.stop())
		},
	}
}

type demo struct {
	ctx     context.Context
	out     *printer
	a, b, c demoRobot
}

type demoRobot struct {
	*client.Client
	config  service.Config
	running *service.Service
}

func (d *demo) setUp(dir string) error {
	var addrs [3]string
	for i := range addrs {
		socket, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer socket.Close()
		addrs[i] = socket.LocalAddr().String()
	}
	robot := func(name, listen string, peers ...string) demoRobot {
		path := filepath.Join(dir, name)
		return demoRobot{Client: client.New(path + ".sock"), config: service.Config{
			Name: name, LogPath: path + ".log", SocketPath: path + ".sock", KeyPath: filepath.Join(dir, "fleet.key"),
			Links: []links.Config{{UDP: &udp.Config{Listen: listen, Peers: peers}}},
		}}
	}
	d.a, d.b, d.c = robot("A", addrs[0], addrs[1]), robot("B", addrs[1], addrs[0], addrs[2]), robot("C", addrs[2], addrs[1])
	return nil
}

func (r *demoRobot) start() (err error) {
	r.running, err = service.Start(r.config, service.Options{Version: version()})
	return err
}

func (r *demoRobot) stop() error {
	if r.running == nil {
		return nil
	}
	return errors.Join(r.Close(), r.running.Close())
}

func (d *demo) play() error {
	a, b, c := &d.a, &d.b, &d.c
	var order client.Fact
	steps := []struct {
		title string
		do    func() error
	}{
		{"B meets C, and learns its name. Then C goes out of range.", func() error {
			return inTurn(c.start, b.start, func() error { return d.learns(b, "C") }, c.stop)
		}},
		{"A meets B. It sees an open door, and writes an order for C, which it has never met.", func() error {
			return inTurn(a.start, func() error { return d.learns(a, "C") }, func() (err error) {
				if _, err = a.Observe(d.ctx, []byte("door/3"), []byte("open")); err == nil {
					order.ID, err = a.Send(d.ctx, "C", time.Hour, []byte("task/goto"), []byte("dock 2"))
				}
				return err
			})
		}},
		{"B now holds both.", func() error { return d.holds(b, client.Carried) }},
		{"A goes out of range. B restarts, and still has them from its log.", func() error {
			return inTurn(a.stop, b.stop, b.start, func() error { return d.holds(b, client.Carried) })
		}},
		{"C meets B, and gets the fact and its order.", func() error {
			return inTurn(c.start, func() error { return d.holds(c, client.Ready) }, func() error { return d.gone(b, order.ID) })
		}},
		{"C goes out of range. A meets B, which has brought C's receipt.", func() error {
			return inTurn(c.stop, a.start, func() error { return d.holds(a, client.Delivered) })
		}},
	}
	for i, step := range steps {
		fmt.Fprintf(d.out, "%d. %s\n", i+1, step.title)
		if err := inTurn(d.out.Flush, step.do, d.out.Flush); err != nil {
			return fmt.Errorf("step %d failed: %w", i+1, err)
		}
	}
	fmt.Fprint(d.out, "\nThe fact and the order went from A to C, though the two never met.\n")
	return d.out.Flush()
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// until repeats a check until it passes, or the demo's time is up.
func (d *demo) until(check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-d.ctx.Done():
			return err
		}
	}
}

func (d *demo) learns(r *demoRobot, name string) error {
	return d.until(func() error { _, err := r.Resolve(d.ctx, name); return err })
}

// gone waits until a carrier has had the receipt, and so has dropped its copy.
func (d *demo) gone(r *demoRobot, id wire.ID) error {
	return d.until(func() error {
		if _, err := r.Message(d.ctx, id); !errors.Is(err, client.NotFound) {
			return errors.Join(errors.New("the carrier has had no receipt"), err)
		}
		return nil
	})
}

// holds waits until a robot believes the fact and has the order in this state, and shows both.
func (d *demo) holds(r *demoRobot, state client.State) error {
	var door *client.Fact
	var mail []client.Fact
	err := d.until(func() (err error) {
		if door, err = r.Belief(d.ctx, client.Question{Topic: []byte("door/3"), Exact: true}); err != nil {
			return err
		}
		mail = nil
		err = r.List(d.ctx, client.Query{Filter: client.Filter{Select: client.Mail}}, func(b client.Batch) error {
			mail = append(mail, b.Facts...)
			return nil
		})
		if err == nil && (door == nil || door.Name != "A" || string(door.Payload) != "open" ||
			len(mail) != 1 || mail[0].State != state || string(mail[0].Payload) != "dock 2") {
			err = fmt.Errorf("%s lacks the fact, or the order as %s", r.config.Name, state)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, f := range []*client.Fact{door, &mail[0]} {
		fmt.Fprintf(d.out, "     %s has  ", r.config.Name)
		_ = d.out.fact(f) // Flush reports a failure
	}
	return nil
}
