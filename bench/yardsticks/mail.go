package main

import (
	"fmt"
	"time"

	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
)

// runMail sends messages over the workplace trace or a generated one, as a chain, by default and as a flood.
func (o *options) runMail(name string) (results, error) {
	workplace, err := o.workplace()
	if err != nil {
		return nil, err
	}
	return o.compare(func(seed uint64) sim.Scenario {
		s := sim.Scenario{Trace: workplace, Radio: sim.BLE, Mail: sim.Mail{Count: 400, Lifetime: 24 * time.Hour, Payload: 16}}
		if generate, ok := trace.Generators[name]; ok {
			s.Trace, s.Mail.Lifetime = generate(30, 8*time.Hour, seed), time.Hour
		}
		return s
	}, sim.Original, sim.Default, sim.Flood)
}

// perMessage returns a mean over a variant's messages.
func (all results) perMessage(v sim.Variant, of func(*sim.Result) int) float64 {
	return all[v.Name].mean(func(r *sim.Result) float64 { return float64(of(r)) / float64(r.Mail.Sent) })
}

func onTime(r *sim.Result) int    { return r.Mail.OnTime }
func transfers(r *sim.Result) int { return int(r.Traffic.MailTransfers) }

func mail(o *options) (*table, error) {
	t := newTable("Mail", fmt.Sprintf(
		"400 messages on ble, each written just before one of its sender's contacts, for a random other robot. They live 24 hours on the workplace trace, "+
			"and one hour on the generated ones (30 robots, 8 hours). The chain is classic's. The default must deliver 70%% of what the flood does, "+
			"with no more transfers than the chain. Transfers are per message, receipts apart. Means of %d seeds.", o.fleetSeeds),
		"Trace", "Policy", "On time", "Of flood", "Confirmed", "Transfers", "Receipt transfers", "Delivery", "Cost")
	chain, budget := sim.Original, sim.Default
	policies := map[string]string{chain.Name: "chain", budget.Name: "default", sim.Flood.Name: "flood"}
	for _, name := range []string{"workplace", "patrol", "ferry", "teams"} {
		all, err := o.runMail(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		each := all.perMessage
		for _, v := range []sim.Variant{chain, budget, sim.Flood} {
			ofFlood, delivers, thrifty := each(v, onTime)/each(sim.Flood, onTime), "", ""
			if v == budget {
				delivers, thrifty = verdict(ofFlood >= 0.7), verdict(each(v, transfers) <= each(chain, transfers))
			}
			t.add(name, policies[v.Name], percent(each(v, onTime)), percent(ofFlood),
				percent(each(v, func(r *sim.Result) int { return r.Mail.Confirmed })),
				fmt.Sprintf("%.1f", each(v, transfers)),
				fmt.Sprintf("%.1f", each(v, func(r *sim.Result) int { return int(r.Traffic.NoticeTransfers) })),
				delivers, thrifty)
		}
	}
	return t, nil
}
