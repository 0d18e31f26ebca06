package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow between two collections by what one has to scan, which
// is what it costs, and not by all that is live. Go's own rule would collect a small heap
// many times a second, delaying tokens, and let a long run's tables of numbers take twice
// their size.
func paceCollector() {
	const leastRoom, leastPercent, mostPercent = 16 << 20, 5, 400
	if _, chosen := os.LookupEnv("GOGC"); chosen {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	live := max(heap[0].Value.Uint64(), 1)
	room := max(heap[1].Value.Uint64(), leastRoom)
	debug.SetGCPercent(int(min(max(100*room/live, leastPercent), mostPercent)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{}) // after the next one
}
