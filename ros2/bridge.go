// Package ros2 shares ROS 2 topics across a fleet. It is a client of the service
// on one side and a Bus on the other; docs/ros2.md is its manual.
//
// Messages go from ROS through capture and the outbox to the service, and from the
// service through delivery to ROS. A session lasts as long as the service stays up.
package ros2

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tines/tines/client"
)

const (
	reviewPeriod = 50 * time.Millisecond
	retryPeriod  = 200 * time.Millisecond
	// lastChance is how long a stopping bridge tries to hand over what it holds.
	lastChance = 2 * time.Second
)

// Options are what a program, rather than an operator, chooses.
type Options struct {
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// Settle is the time that a subscriber is given to find a new publisher of ours,
	// since DDS tells only of our side of a match. The default is half a second.
	Settle time.Duration
	// Report is the period of diagnostics. The default is a second.
	Report time.Duration
}

type bridge struct {
	opts     Options
	service  *client.Client
	state    *stateFile
	health   *health
	outbox   *outbox
	delivery *delivery
	receipts *receipts
}

// Run bridges until ctx ends. It waits for the service, and reconnects to it.
func Run(ctx context.Context, cfg Config, bus Bus, opts Options) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Settle, opts.Report = cmp.Or(opts.Settle, 500*time.Millisecond), cmp.Or(opts.Report, time.Second)
	state, err := openState(cfg.StatePath)
	if err != nil {
		return err
	}
	defer state.close()
	b := &bridge{opts: opts, service: client.New(cfg.SocketPath), state: state}
	defer b.service.Close()
	audiences := &audiences{settle: opts.Settle}
	if b.health, err = newHealth(bus, cfg.Share, opts.Logger); err != nil {
		return err
	}
	if b.receipts, err = newReceipts(bus, b.service, audiences, state, b.health); err != nil {
		return err
	}
	b.outbox = newOutbox(b.service, state, b.health)
	b.delivery = newDelivery(cfg, bus, b.service, audiences, state, b.health)
	capture := newCapture(cfg, bus, b.outbox, audiences, state, b.health, b.receipts)

	// The service's side outlasts ROS's, so that what was taken from ROS is stored.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks errgroup.Group
	tasks.Go(func() error { return every(serving, retryPeriod, b.session) })
	tasks.Go(func() error { return every(serving, 2*reviewPeriod, b.checkpoint) })
	tasks.Go(func() error { return every(serving, opts.Report, b.health.publish) })
	err = capture.run(ctx)
	b.outbox.finish(lastChance)
	stop()
	_ = tasks.Wait() // none of them fails
	b.outbox.abandon()
	b.delivery.checkpoint()
	b.health.logFaults(0)
	return errors.Join(err, state.save())
}

// every calls do, with a pause after each call, until that fails or ctx ends.
func every(ctx context.Context, pause time.Duration, do func(context.Context) error) error {
	for ctx.Err() == nil {
		if err := do(ctx); err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return nil
}

func (b *bridge) session(ctx context.Context) error {
	err := b.serve(ctx)
	if ctx.Err() == nil {
		b.health.serviceLost(err)
	}
	return nil
}

func (b *bridge) serve(ctx context.Context) error {
	status, err := b.service.Status(ctx)
	if err != nil {
		return err
	}
	b.health.serviceIs(&status)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return b.outbox.run(ctx, &status) })
	tasks.Go(func() error { return every(ctx, b.opts.Report, b.survey) })
	tasks.Go(func() error { return every(ctx, reviewPeriod, b.receipts.confirmBroadcasts) })
	tasks.Go(func() error {
		cursor, err := b.delivery.load(ctx, &status)
		if err != nil {
			return err
		}
		tasks.Go(func() error { return every(ctx, reviewPeriod, b.delivery.review) })
		tasks.Go(func() error { return every(ctx, reviewPeriod, b.delivery.awaitOrder) })
		return b.delivery.watch(ctx, cursor)
	})
	return tasks.Wait()
}

// survey passes on what only polling can tell.
func (b *bridge) survey(ctx context.Context) error {
	status, err := b.service.Status(ctx)
	if err != nil {
		return err
	}
	b.health.serviceIs(&status)
	b.outbox.passed.Store(uint64(status.Cursor))
	b.delivery.rename(&status)
	return b.receipts.followMail(ctx, status.ID)
}

func (b *bridge) checkpoint(context.Context) error {
	b.delivery.checkpoint()
	if err := b.state.save(); err != nil {
		b.health.fault("state", "cannot save its place, so a restart would repeat messages", err.Error())
	}
	return nil
}
