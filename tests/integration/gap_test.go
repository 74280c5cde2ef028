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
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// longestGap appends one record after another for d, and returns the slowest.
func (g benchBed) longestGap(b *testing.B, d time.Duration) (longest time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
		sent := time.Now()
		_, err := g.AppendToFeed(b.Context(), api.FeedAppend{Feed: g.feed, Content: content(sent.String(), "v")})
		require.NoError(b, err)
		longest = max(longest, time.Since(sent))
	}
	return longest
}

func (g benchBed) placement(b *testing.B) api.Placement {
	g.longestGap(b, 100*time.Millisecond)
	placement, err := g.Placement(b.Context(), g.feed)
	require.NoError(b, err)
	return placement
}

// BenchmarkWriteGap strikes the whole node that owns a Feed, and reports the
// longest that an append then took.
func BenchmarkWriteGap(b *testing.B) {
	for _, fault := range []struct {
		name   string
		strike func(*rig.Riverbed, *rig.Host) (undo func() error, err error)
	}{
		{"stop", func(_ *rig.Riverbed, h *rig.Host) (func() error, error) {
			stopped := make(chan error)
			go func() { stopped <- h.Processes().Stop() }()
			return func() error { return <-stopped }, nil
		}},
		{"kill", func(_ *rig.Riverbed, h *rig.Host) (func() error, error) {
			h.Processes(rig.Control, rig.Gateway).Kill()
			h.Processes(rig.Storage).Kill()
			return h.Processes().Start, nil
		}},
		{"freeze", func(_ *rig.Riverbed, h *rig.Host) (func() error, error) {
			return h.Processes().Thaw, h.Processes().Freeze()
		}},
		{"partition", func(r *rig.Riverbed, h *rig.Host) (func() error, error) { return r.Heal, r.Isolate(h) }},
	} {
		b.Run(fault.name, func(b *testing.B) {
			if fault.name == "partition" && !rig.CanIsolate() {
				b.Skip("needs namespaces")
			}
			g := newBenchBed(b)
			var gaps []time.Duration
			for b.Loop() {
				owner := g.nodes.Host(g.placement(b).Owner)
				g.use(b, (slices.Index(g.nodes.Hosts, owner)+1)%rig.Voters)
				g.placement(b)
				undo, err := fault.strike(g.nodes, owner)
				require.NoError(b, err)
				gaps = append(gaps, g.longestGap(b, time.Second))
				require.NoError(b, undo())
				require.NoError(b, g.nodes.Start(b.Context()))
				time.Sleep(7 * time.Second) // for ownership to go home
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
	g := newBenchBed(b)
	before := g.placement(b).OwnershipEpoch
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
		g.longestGap(b, 10*time.Second)
	}
	stop()
	spinning.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(g.placement(b).OwnershipEpoch-before), "elections")
}

// BenchmarkReshapePause reports the longest append while a Feed splits, and while it merges.
func BenchmarkReshapePause(b *testing.B) {
	g := newBenchBed(b)
	longest := map[string]time.Duration{}
	for b.Loop() {
		for _, verb := range []string{"SPLIT", "SPLIT", "MERGE", "MERGE"} {
			done := make(chan error)
			time.AfterFunc(50*time.Millisecond, func() {
				_, err := g.Execute(b.Context(), verb+" FEED "+g.feed)
				done <- err
			})
			longest[verb] = max(longest[verb], g.longestGap(b, 500*time.Millisecond))
			require.NoError(b, <-done)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(longest["SPLIT"].Milliseconds()), "split-max-ms")
	b.ReportMetric(float64(longest["MERGE"].Milliseconds()), "merge-max-ms")
}
