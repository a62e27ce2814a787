package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tines/tines"
	"github.com/tines/tines/internal/telemetry"
	"github.com/tines/tines/sim"
)

// waits is the seconds from the start of a contact until each rare topic has crossed.
type waits struct{ alarm, detections float64 }

// writeBacklog has robot 0 write the rare facts, which it returns, and then the busy ones.
func writeBacklog(w *sim.World, seed uint64) (alarm, detections []tines.ID, err error) {
	const period, posesATile = 20 * time.Millisecond, 15
	write := func(topic string, payload []byte) tines.ID {
		id, refused := w.Observe(0, []byte(topic), payload)
		err = errors.Join(err, refused, w.RunUntil(w.Now()+period))
		return id
	}
	small, tile := telemetry.Random(64).Stream(seed, period), telemetry.Random(1000).Stream(^seed, period)
	pose := telemetry.JSON.Stream(seed, period)
	alarm = append(alarm, write("r000/alarm", small()))
	for range 200 {
		detections = append(detections, write("r000/detection", small()))
	}
	for n := 0; n < 60_000 && err == nil; n++ {
		write("r000/pose", pose())
		if n%posesATile == 0 {
			write(fmt.Sprintf("r000/tile/%04d", n/posesATile), tile())
		}
	}
	return alarm, detections, err
}

func meetBehindBacklog(seed uint64) (waits, error) {
	radio := sim.WiFi
	radio.Rate = 2_000_000 / 8
	w, err := newWorld(sim.Config{Robots: 2, Radio: radio, Seed: seed})
	if err != nil {
		return waits{}, err
	}
	alarm, detections, err := writeBacklog(w, seed)
	if err != nil {
		return waits{}, err
	}
	var took waits
	began := w.Now()
	w.Connect(0, 1)
	awaits := func(ids *[]tines.ID, seconds *float64) bool {
		if len(*ids) > 0 {
			*ids, *seconds = slices.DeleteFunc(*ids, w.Node(1).Has), (w.Now() - began).Seconds()
		}
		return len(*ids) > 0
	}
	err = w.RunWhile(began+patience, func() bool {
		noAlarm, noDetections := awaits(&alarm, &took.alarm), awaits(&detections, &took.detections)
		return noAlarm || noDetections
	})
	return took, err
}

func rare(o *options) (*table, error) {
	t := newTable("Rare topics behind busy ones", fmt.Sprintf(
		"With no priorities set, a robot writes an alarm and 200 detections on one topic, each of 64 random bytes. Then it writes 60,000 JSON poses "+
			"on one topic, and among them 4,000 random tiles of 1,000 bytes on a topic each. It meets another on wifi slowed to 2 Mbit/s. "+
			"The time from the start of the contact, with the handshake. The worst of %d seeds.", o.seeds),
		"What arrives", "tines", "Limit", "")
	runs, err := sample(o.seeds, meetBehindBacklog)
	if err != nil {
		return nil, err
	}
	add := func(name string, took, limit float64) {
		t.add(name, seconds(took), seconds(limit), verdict(took <= limit))
	}
	add("the alarm", runs.most(func(w waits) float64 { return w.alarm }), 1)
	add("all detections", runs.most(func(w waits) float64 { return w.detections }), 2)
	return t, nil
}
