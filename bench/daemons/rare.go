package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
)

const detections = 200

// rare buries an alarm and some detections under 8 MB of younger facts, sets no priorities,
// and meets a base at 2 Mbit/s. The payloads are random, so that the backlog stays 8 MB on the wire.
func rare(r *rig) {
	var alarm, detected []time.Duration
	for range *runs {
		from, to := r.route(2, 0)
		rover := r.daemonAt(from).start()
		rover.writeRandom(1, 32, func(int) string { return "alarm/fire" })
		rover.writeRandom(detections, 100, func(int) string { return "detection/person" })
		rover.writeRandom(60_000, 64, func(int) string { return "pose" })
		rover.writeRandom(4000, 1000, func(i int) string { return fmt.Sprintf("tile/%d/%d", i/64, i%64) })

		launch, base := time.Now(), r.daemonAt(to, rover.addr).start()
		var watchers sync.WaitGroup
		watchers.Go(func() { alarm = append(alarm, base.await("alarm", 1).Sub(launch)) })
		watchers.Go(func() { detected = append(detected, base.await("detection", detections).Sub(launch)) })
		watchers.Wait()
		r.stopAll()
	}
	row("the alarm, from the base's launch", "%.2f s", median(alarm).Seconds())
	row(fmt.Sprint("the last of ", detections, " detections"), "%.2f s", median(detected).Seconds())
}

func (d *daemon) writeRandom(n, size int, topic func(i int) string) {
	drafts := make([]client.Draft, n)
	for i := range drafts {
		drafts[i] = client.Draft{Topic: []byte(topic(i)), Payload: make([]byte, size)}
		rand.Read(drafts[i].Payload)
	}
	must.Get(d.Write(ctx, drafts...))
}

// await returns when a watcher has had n facts under a topic.
func (d *daemon) await(topic string, n int) time.Time {
	patience, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	enough := errors.New("enough")
	err := d.Watch(patience, client.Query{Topic: []byte(topic)}, func(b client.Batch) error {
		n -= len(b.Facts)
		if n <= 0 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		panic(err)
	}
	return time.Now()
}
