package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/whitewater-go/whitewater/internal/memory"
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

// heapShare of a container's memory is for Go. The rest is for the program's own pages, sockets and mapped files.
const heapShare = 0.85

// limitHeap tells the collector of the container's memory limit, unless GOMEMLIMIT has told it of a lower one.
// Services size their budgets and caches by what it is left with.
func limitHeap(container memlimit.Provider) {
	bytes, err := memlimit.ApplyRatio(container, heapShare)()
	if err != nil {
		return // there is no container, or it has no limit
	}
	if current := memory.ProcessLimit(); current == 0 || memory.Limit(bytes) < current {
		debug.SetMemoryLimit(int64(bytes))
	}
}
