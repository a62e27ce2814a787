// Package fleettest tests whole robots, with their default settings, under faults.
//
// Each machine runs a robot on the real log, on a disk that can fail, with the real links
// over a network in memory, all on a virtual clock. A script says what happens to them, and
// a model that knows the true time checks the four promises of docs/promises.md.
//
//	go test ./robot/fleettest                            the kept scripts, and some random ones
//	go test ./robot/fleettest -run Random -for 5m        fresh seeds until the time is up
//	go test ./robot/fleettest -run Random -seed 17 -v    one seed, step by step
//
// A random script that fails is shrunk and printed. To keep it, put it in testdata.
package fleettest
