// Gate drives the whole core API on a small fleet inside one program, and counts
// the heap allocations made outside start-up. Built with TinyGo and -gc=leaking, it
// fails if there are any. Standard Go allocates differently, so there it only shows
// what the run covers.
package main

import "runtime"

var stats runtime.MemStats

func allocations() uint64 {
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// atStartUp counts the allocations that are allowed.
var atStartUp uint64

var stages = [...]struct {
	name string
	run  func(*fleet)
}{
	{"broadcasts", broadcasts}, {"beliefs", beliefs}, {"mail", mail}, {"cancellation", cancellation},
	{"trust", trust}, {"trimming", trimming}, {"downtime", downtime}, {"classic", classic},
	{"crowd", crowd}, {"ragged", ragged}, {"garbage", garbage}, {"full store", fullStore}, {"churn", churn},
	{"parts", parts}, {"slow sync", slowSync}, {"byte bound", byteBound}, {"fork", fork}, {"incarnations", incarnations},
	{"damage", damage}, {"doubt", doubt}, {"late order", lateOrder}, {"lossy orders", lossyOrders}, {"trim notes", trimNotes},
	{"coding", coding},
}

func main() {
	printCosts()
	f := newFleet()
	for _, stage := range stages {
		before := allocations() - atStartUp
		stage.run(f)
		made := allocations() - atStartUp - before
		println("gate:", stage.name, "made", made)
		expect(made == 0 || runtime.Compiler != "tinygo", "no allocation after start-up")
	}
	println("gate: passed")
}

// expect keeps a stage honest: one that did nothing would allocate nothing too.
func expect(ok bool, what string) {
	if !ok {
		println("gate: expected", what)
		panic("gate failed")
	}
}

func check(err error) {
	if err != nil {
		expect(false, err.Error())
	}
}
