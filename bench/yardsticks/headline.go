package main

import (
	"fmt"

	"github.com/tines/tines/sim"
)

// summary is a table of chosen rows, each with its method in words. The long
// sections measure the same things, and many more.
type summary struct {
	*options
	*table
}

// summarize measures each row in turn.
func (o *options) summarize(title string, rows ...func(summary) error) (*table, error) {
	s := summary{o, newTable(title,
		fmt.Sprintf("Two robots that meet have never met, so their handshake and their own facts are part of the cost. Means of %d seeds for two robots (%d for the large fact), and of %d for a fleet.", o.seeds, o.largeSeeds(), o.fleetSeeds),
		"What is measured", "Classic", "tines", "Ideal")}
	for _, row := range rows {
		if err := row(s); err != nil {
			return nil, err
		}
	}
	return s.table, nil
}

func headline(o *options) (*table, error) {
	return o.summarize("Headline figures",
		pairRow("Two robots on LoRa hold the same 1,000 facts, and each has 50 new ones. The time until both have them all.",
			sim.LoRa, standard(1000, 100, newest), catchUps.timeCell),
		pairRow("The same meeting. The bytes on the air.",
			sim.LoRa, standard(1000, 100, newest), catchUps.airCell),
		pairRow("The same two robots on Bluetooth, each with 500 new facts. The time until both have them all.",
			sim.BLE, standard(1000, 1000, newest), catchUps.timeCell),
		summary.idleRow, summary.neighboursRow, summary.alarmRow, summary.largeRow, summary.fleetRows, summary.mailRows)
}

func worse(o *options) (*table, error) {
	manyObservers, uniqueTopics := standard(10_000, 100, scattered), standard(10_000, 1000, newest)
	manyObservers.observers = 100
	uniqueTopics.topic = uniqueTopic
	return o.summarize("Where tines does worse",
		pairRow("Two robots on LoRa share 10,000 facts written by 100 robots, and differ in 100 more, scattered through the history. The time to swap those.",
			sim.LoRa, manyObservers, catchUps.timeCell),
		pairRow("Two robots on LoRa share 10,000 facts and swap 1,000 new ones, each on a random topic of its own. The bytes on the air.",
			sim.LoRa, uniqueTopics, catchUps.airCell),
		summary.smallFleetMailRows)
}

func pairRow(method string, radio sim.Radio, k workload, cell func(catchUps) string) func(summary) error {
	return func(s summary) error {
		p, err := s.runPair(radio, k)
		if err != nil {
			return err
		}
		s.add(method, cell(p.classic), cell(p.ours), cell(p.ideal))
		return nil
	}
}

func (s summary) idleRow() error {
	classic, ours, err := beside(s.seeds, func(p sim.Protocol, seed uint64) (idle, error) { return keeping{}.settle(sim.LoRa, p, seed) })
	if err != nil {
		return err
	}
	air := func(i idle) float64 { return i.air }
	s.add("Two robots on LoRa hold the same 400 facts, and stay in range with nothing new. The bytes on the air each minute.",
		count(classic.mean(air))+" B", count(ours.mean(air))+" B", skipped)
	return nil
}

func (s summary) neighboursRow() error {
	classic, ours, err := beside(s.seeds, func(p sim.Protocol, seed uint64) (refill, error) { return meetNeighbours(sim.BLE, p, seed) })
	if err != nil {
		return err
	}
	twice := func(r refill) float64 { return r.twice }
	s.add("An empty robot on Bluetooth meets five that hold the same 1,000 facts. The needless copies that it gets, as a share of those facts.",
		percent(classic.mean(twice)), percent(ours.mean(twice)), skipped)
	return nil
}

func (s summary) alarmRow() error {
	radio := lossless(sim.LoRa)
	classic, ours, err := beside(s.seeds, func(p sim.Protocol, seed uint64) (float64, error) { return alarmFrame(radio, p, seed) })
	if err != nil {
		return err
	}
	s.add("A robot writes an alarm of high priority, then a minute of readings at 5 Hz. It meets another on LoRa, without loss. Which frame of facts brings the alarm, at worst.",
		count(classic.most(itself)), count(ours.most(itself)), skipped)
	return nil
}

func (s summary) largeRow() error {
	classic, ours, err := s.crossLarge(sim.LoRa.MTU, 0.1)
	if err != nil {
		return err
	}
	s.add("A 1,024-byte fact crosses a link of 125 bytes a second, in frames of 222 bytes. The time from the start of the contact.",
		crossingTime(classic), crossingTime(ours), skipped)
	return nil
}

func (s summary) fleetRows() error {
	workplace, err := s.workplace()
	if err != nil {
		return err
	}
	all, err := s.compare(func(uint64) sim.Scenario { return hourly(workplace) }, s.factVariants()...)
	if err != nil {
		return err
	}
	cell := func(v sim.Variant, of func(*sim.Result) float64, format func(float64) string) string {
		if all[v.Name] == nil {
			return skipped
		}
		return format(all[v.Name].mean(of))
	}
	s.add(fmt.Sprintf("%d robots on LoRa follow the workplace trace for %.1f days, and each writes a fact an hour. The copies of facts that reach other robots.",
		len(workplace.Names), workplace.End().Hours()/24),
		cell(sim.Original, copies, count), cell(sim.Default, copies, count), cell(sim.Perfect, copies, count))
	s.add("The same run. How much older a robot's latest value of a topic is, on average, than with an instant radio.",
		cell(sim.Original, lateness, minutes), cell(sim.Default, lateness, minutes), cell(sim.Perfect, lateness, minutes))
	return nil
}

func (s summary) mailRows() error {
	return s.addMail("workplace", "The same fleet on Bluetooth sends 400 orders, each to a random robot. The share that arrive within their lifetime of a day.")
}

func (s summary) smallFleetMailRows() error {
	return s.addMail("patrol", "30 robots on Bluetooth patrol for 8 hours, and send 400 orders. The share that arrive within their lifetime of an hour.")
}

// addMail shows a flood as the ideal, since the ideal sender carries no mail.
func (s summary) addMail(traceName, method string) error {
	all, err := s.runMail(traceName)
	if err != nil {
		return err
	}
	arrived := func(v sim.Variant) string { return percent(all.perMessage(v, onTime)) }
	sent := func(v sim.Variant) string { return fmt.Sprintf("%.1f", all.perMessage(v, transfers)) }
	s.add(method, arrived(sim.Original), arrived(sim.Default), arrived(sim.Flood)+" (flood)")
	s.add("The same run. How many times an order is sent over the air, on average.", sent(sim.Original), sent(sim.Default), sent(sim.Flood)+" (flood)")
	return nil
}
