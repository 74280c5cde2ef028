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
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// gapBed is a Feed, and a client of one gateway whose node is never the one struck.
type gapBed struct {
	*client.Client
	nodes *rig.Riverbed
	feed  string
}

func newGapBed(b *testing.B) gapBed {
	require.NoError(b, build())
	nodes, err := rig.New(rig.Config{Binary: scratch + "/whitewater", Dir: b.TempDir()})
	require.NoError(b, err)
	b.Cleanup(nodes.Close)
	require.NoError(b, nodes.Start(b.Context()))
	g := gapBed{nodes: nodes, feed: "gaps.events"}
	g.use(b, 0)
	_, err = g.Execute(b.Context(), "CREATE DOMAIN gaps; CREATE FEED gaps.events")
	require.NoError(b, err)
	return g
}

func (g *gapBed) use(b *testing.B, gateway int) {
	var err error
	g.Client, err = client.New(client.Config{Endpoints: g.nodes.Endpoints()[gateway : gateway+1], APIKey: api.DevelopmentKey})
	require.NoError(b, err)
	b.Cleanup(g.Close)
}

// longestGap appends one record after another for d, and returns the slowest.
func (g gapBed) longestGap(b *testing.B, d time.Duration) (longest time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
		sent := time.Now()
		_, err := g.AppendToFeed(b.Context(), api.FeedAppend{Feed: g.feed, Content: content("k", "v")})
		require.NoError(b, err)
		longest = max(longest, time.Since(sent))
	}
	return longest
}

func (g gapBed) placement(b *testing.B) api.Placement {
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
			g := newGapBed(b)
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
	g := newGapBed(b)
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
