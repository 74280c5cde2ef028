//go:build unix

package integration

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// longestGap appends one record after another for d, and returns the slowest.
func (bc benchCluster) longestGap(b *testing.B, d time.Duration) (longest time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
		sent := time.Now()
		_, err := bc.AppendToFeed(b.Context(), api.FeedAppend{Feed: bc.feed, Content: content(sent.String(), "v")})
		require.NoError(b, err)
		longest = max(longest, time.Since(sent))
	}
	return longest
}

func (bc benchCluster) placement(b *testing.B) api.Placement {
	bc.longestGap(b, 100*time.Millisecond)
	placement, err := bc.Placement(b.Context(), bc.feed)
	require.NoError(b, err)
	return placement
}

// BenchmarkWriteGap injects a fault into the node that owns a Feed, and reports the
// longest that an append then took.
func BenchmarkWriteGap(b *testing.B) {
	for _, fault := range []struct {
		name   string
		inject func(*harness.Cluster, *harness.Host) (undo func() error, err error)
	}{
		{"stop", func(_ *harness.Cluster, h *harness.Host) (func() error, error) {
			stopped := make(chan error)
			go func() { stopped <- h.Processes().Stop() }()
			return func() error { return <-stopped }, nil
		}},
		{"kill", func(_ *harness.Cluster, h *harness.Host) (func() error, error) {
			h.Processes(harness.Control, harness.Gateway).Kill()
			h.Processes(harness.Storage).Kill()
			return h.Processes().Start, nil
		}},
		{"freeze", func(_ *harness.Cluster, h *harness.Host) (func() error, error) {
			return h.Processes().Thaw, h.Processes().Freeze()
		}},
		{"partition", func(r *harness.Cluster, h *harness.Host) (func() error, error) { return r.Heal, r.Isolate(h) }},
	} {
		b.Run(fault.name, func(b *testing.B) {
			if fault.name == "partition" && !harness.CanIsolate() {
				b.Skip("needs namespaces")
			}
			bc := startBenchCluster(b)
			var gaps []time.Duration
			for b.Loop() {
				owner := bc.nodes.Host(bc.placement(b).Owner)
				bc.use(b, (slices.Index(bc.nodes.Hosts, owner)+1)%harness.Voters)
				bc.placement(b)
				undo, err := fault.inject(bc.nodes, owner)
				require.NoError(b, err)
				gaps = append(gaps, bc.longestGap(b, time.Second))
				require.NoError(b, undo())
				require.NoError(b, bc.nodes.Start(b.Context()))
				time.Sleep(7 * time.Second) // for ownership to return to its preferred node
			}
			slices.Sort(gaps)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(gaps[len(gaps)/2].Milliseconds()), "median-ms")
			b.ReportMetric(float64(gaps[len(gaps)-1].Milliseconds()), "max-ms")
		})
	}
}

// BenchmarkElectionsOnBusyCPUs writes for ten seconds beside 16 spinning threads a core.
func BenchmarkElectionsOnBusyCPUs(b *testing.B) {
	bc := startBenchCluster(b)
	before := bc.placement(b).OwnershipEpoch
	spinners := 16 * runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(spinners + 1))
	ctx, stop := context.WithCancel(b.Context())
	var spinning sync.WaitGroup
	for range spinners {
		spinning.Go(func() {
			for ctx.Err() == nil {
				runtime.KeepAlive(ctx)
			}
		})
	}
	for b.Loop() {
		bc.longestGap(b, 10*time.Second)
	}
	stop()
	spinning.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(bc.placement(b).OwnershipEpoch-before), "elections")
}

// BenchmarkReshapePause reports the longest append while a Feed splits, and while it merges.
func BenchmarkReshapePause(b *testing.B) {
	bc := startBenchCluster(b)
	longest := map[string]time.Duration{}
	for b.Loop() {
		for _, verb := range []string{"SPLIT", "SPLIT", "MERGE", "MERGE"} {
			done := make(chan error)
			time.AfterFunc(50*time.Millisecond, func() {
				_, err := bc.Execute(b.Context(), verb+" FEED "+bc.feed)
				done <- err
			})
			longest[verb] = max(longest[verb], bc.longestGap(b, 500*time.Millisecond))
			require.NoError(b, <-done)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(longest["SPLIT"].Milliseconds()), "split-max-ms")
	b.ReportMetric(float64(longest["MERGE"].Milliseconds()), "merge-max-ms")
}
