package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow between collections by headroomPerScanned for each byte that one has to scan, or by minHeadroom.
const minHeadroom, headroomPerScanned = 64 << 20, 3

// gcPercent never lets the heap grow more than Go's default would.
func gcPercent(live, scanned uint64) int {
	return int(min(100*max(minHeadroom, headroomPerScanned*scanned)/max(live, 1)+1, 100))
}

// keepHeapTight paces the collector by its cost, unless GOGC does. Most of a node's heap is
// batches and Badger's arenas, which hold no pointers and cost nothing to scan. Doubling
// it would only have each batch written to memory that is in no cache, or not yet mapped.
func keepHeapTight() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(gcPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(again func()) { again() }, keepHeapTight) // after the next collection
}
