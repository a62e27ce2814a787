package main

import (
	"fmt"
	"time"

	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
)

func mail(o *options) (*table, error) {
	workplace, err := o.workplace()
	if err != nil {
		return nil, err
	}
	t := newTable("Mail", fmt.Sprintf(
		"400 messages on ble, each written just before one of its sender's contacts, for a random other robot. They live 24 hours on the workplace trace, "+
			"and one hour on the generated ones (30 robots, 8 hours). The chain is classic's. The default must deliver 70%% of what the flood does, "+
			"with no more transfers than the chain. Transfers are per message, receipts apart. Means of %d seeds.", o.fleetSeeds),
		"Trace", "Policy", "On time", "Of flood", "Confirmed", "Transfers", "Receipt transfers", "Delivery", "Cost")
	chain, budget := sim.Original, bareDefault
	chain.Name, budget.Name = "chain", "default"
	for _, name := range []string{"workplace", "patrol", "ferry", "teams"} {
		all, err := o.compare(func(seed uint64) sim.Scenario {
			s := sim.Scenario{Trace: workplace, Radio: sim.BLE, Mail: sim.Mail{Count: 400, Lifetime: 24 * time.Hour, Payload: 16}}
			if generate, ok := trace.Generators[name]; ok {
				s.Trace, s.Mail.Lifetime = generate(30, 8*time.Hour, seed), time.Hour
			}
			return s
		}, chain, budget, bareFlood)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		each := func(v sim.Variant, of func(*sim.Result) int) float64 {
			return all[v.Name].mean(func(r *sim.Result) float64 { return float64(of(r)) / float64(r.Mail.Sent) })
		}
		onTime := func(r *sim.Result) int { return r.Mail.OnTime }
		transfers := func(r *sim.Result) int { return int(r.Traffic.MailTransfers) }
		for _, v := range []sim.Variant{chain, budget, bareFlood} {
			ofFlood, delivers, thrifty := each(v, onTime)/each(bareFlood, onTime), "", ""
			if v == budget {
				delivers, thrifty = verdict(ofFlood >= 0.7), verdict(each(v, transfers) <= each(chain, transfers))
			}
			t.add(name, v.Name, percent(each(v, onTime)), percent(ofFlood),
				percent(each(v, func(r *sim.Result) int { return r.Mail.Confirmed })),
				fmt.Sprintf("%.1f", each(v, transfers)),
				fmt.Sprintf("%.1f", each(v, func(r *sim.Result) int { return int(r.Traffic.NoticeTransfers) })),
				delivers, thrifty)
		}
	}
	return t, nil
}
