package produce

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// An append that waits saturatedAfter for its commit has met full pressure.
	saturatedAfter = time.Second
	// hotInterval is how often a gateway that takes appends asks which keys are hot.
	hotInterval = time.Second
)

// pressureOf is the worse of two strains: on the gateway's memory, and on the ranges
// that an append went to, whose queues show in how long it waited.
func pressureOf(memory float64, waited time.Duration) float64 {
	return math.Round(min(max(memory, float64(waited)/float64(saturatedAfter)), 1)*100) / 100
}

// advise asks a writer to ease off under pressure, and more so on a hot key, which
// no split can help.
func advise(pressure float64, hot bool) api.Feedback {
	f := api.Feedback{
		RecommendedBatchCount: 100, RecommendedBatchBytes: 1 << 20,
		Pressure: pressure, MaxFrameBytes: api.MaxRecordBytes, HotKey: hot,
	}
	switch {
	case hot:
		f.RecommendedBatchCount, f.RecommendedBatchBytes = 8, 64<<10
		f.RetryAfterMillis = 25
	case pressure > 0.75:
		f.RecommendedBatchCount, f.RecommendedBatchBytes = 16, 256<<10
	}
	if pressure > 0.9 {
		f.RetryAfterMillis = 50
	}
	return f
}

// BatchFeedback is the most cautious advice that any record of a batch was given.
func BatchFeedback(results []api.AppendResult) api.Feedback {
	pressure, hot := 0.0, false
	for _, r := range results {
		pressure = max(pressure, r.Feedback.Pressure)
		hot = hot || r.Feedback.HotKey
	}
	return advise(pressure, hot)
}

// HotKeys caches control's list of the keys that dominate a range. It is safe for
// concurrent use, and the zero HotKeys knows of none.
type HotKeys struct {
	known atomic.Pointer[hotSet]
	// wanted says that there has been an append since control was last asked.
	wanted atomic.Bool
}

// hotSet has each Feed's hot keys, of which there is at most one a range.
type hotSet map[uuid.UUID][]order.KeyHash

// of never waits, so control is not on an append's path.
func (h *HotKeys) of(feed uuid.UUID) []order.KeyHash {
	if !h.wanted.Load() {
		h.wanted.Store(true)
	}
	if known := h.known.Load(); known != nil {
		return (*known)[feed]
	}
	return nil
}

// Run keeps them current until ctx ends. While control is silent, no key is hot.
func (h *HotKeys) Run(ctx context.Context, bus rpc.Bus) error {
	for process.Sleep(ctx, hotInterval) {
		known := hotSet{}
		if h.wanted.Swap(false) {
			attempt, cancel := context.WithTimeout(ctx, hotInterval)
			traffic, _ := controlrpc.Demand.Call(attempt, bus, controlrpc.DemandRequest{OnlyHot: true})
			cancel()
			for _, hot := range traffic.Hot {
				known[hot.Feed] = append(known[hot.Feed], hot.Traffic.Hot.Hash)
			}
		}
		h.known.Store(&known)
	}
	return nil
}
