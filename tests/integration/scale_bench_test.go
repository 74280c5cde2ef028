//go:build unix

package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// BenchmarkIdleFeeds reports what 10,000 Feeds cost a node, with all of its
// services, and how soon they are back when it restarts or dies.
func BenchmarkIdleFeeds(b *testing.B) {
	const feeds = 10_000
	bc := startBenchCluster(b)
	onEach := func(do func(feed string) error) time.Duration {
		began := time.Now()
		var calls errgroup.Group
		calls.SetLimit(256)
		for n := range feeds {
			calls.Go(func() error { return do(fmt.Sprint("bench.f", n)) })
		}
		require.NoError(b, calls.Wait())
		return time.Since(began)
	}
	write := func(feed string) error {
		_, err := bc.AppendToFeed(b.Context(), api.FeedAppend{Feed: feed, Content: content("k", "v")})
		return err
	}
	onEach(func(feed string) error {
		_, err := bc.Run(b.Context(), api.CreateFeed{Name: feed})
		return err
	})
	b.ReportMetric(onEach(write).Seconds(), "s-to-write-each")

	for b.Loop() {
		const idle = 20 * time.Second
		time.Sleep(idle) // for the last writes to be saved, and their owners to settle
		var before []time.Duration
		for _, h := range bc.nodes.Hosts {
			before = append(before, cpuTime(b, h.Processes()))
		}
		time.Sleep(idle)
		var cpu, memory float64
		for i, h := range bc.nodes.Hosts {
			cpu = max(cpu, 100*float64(cpuTime(b, h.Processes())-before[i])/float64(idle))
			memory = max(memory, memoryMiB(b, h.Processes(), "VmRSS"))
		}
		b.ReportMetric(cpu, "%-of-a-core")
		b.ReportMetric(memory, "MiB")

		victim := bc.nodes.Hosts[1].Processes()
		victim.Kill()
		b.ReportMetric(onEach(write).Seconds(), "s-to-write-each-after-a-death")
		began := time.Now()
		require.NoError(b, bc.nodes.Start(b.Context()))
		b.ReportMetric(time.Since(began).Seconds(), "s-to-restart")
	}
	b.ReportMetric(0, "ns/op")
}

// fill writes 1 KiB records with many keys.
func (bc benchCluster) fill(b *testing.B, feed string, bytes int) {
	p, err := bc.NewProducer(b.Context(), client.ProducerConfig{Feed: feed})
	require.NoError(b, err)
	defer p.Close()
	source := workload.NewSource(1 << 10)
	for range bytes >> 10 {
		var m client.Message
		m.Key, m.Payload = source.Next()
		if err == nil {
			_, err = p.Send(b.Context(), m)
		}
	}
	require.NoError(b, err)
	_, err = p.Flush(b.Context())
	require.NoError(b, err)
}

// BenchmarkReadingManyRanges compares a Feed of 16 ranges with a Feed of one.
func BenchmarkReadingManyRanges(b *testing.B) {
	const wide = "bench.wide"
	bc := startBenchCluster(b)
	bc.run(b, "CREATE FEED %[1]s; SPLIT FEED %[1]s; SPLIT FEED %[1]s; SPLIT FEED %[1]s; SPLIT FEED %[1]s", wide)
	bc.fill(b, bc.feed, 256<<20)
	bc.fill(b, wide, 256<<20)
	rate := func(feed string) float64 {
		result, err := workload.Read(b.Context(), bc.Client, workload.Spec{Feed: feed})
		require.NoError(b, err)
		return result.RecordsPerSec
	}
	var ratios []float64
	for b.Loop() {
		ratios = append(ratios, rate(wide)/rate(bc.feed))
	}
	slices.Sort(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "ratio")
}

// BenchmarkRetention writes ten times a Feed's byte limit, and reports a storage
// node's disk use and its heap after the second and the last of those.
func BenchmarkRetention(b *testing.B) {
	const limit = 256 << 20
	bc := startBenchCluster(b)
	bc.run(b, "SET HISTORY POLICY ON FEED %s MAX RETAINED BYTES %d", bc.feed, limit)
	h := bc.nodes.Hosts[0]
	var peak int64
	for b.Loop() {
		for n := 1; n <= 10; n++ {
			bc.fill(b, bc.feed, limit)
			peak = max(peak, h.DiskUse(harness.Storage))
			if n == 2 || n == 10 {
				heap := memoryMiB(b, h.Processes(harness.Storage), "RssAnon")
				b.ReportMetric(heap, fmt.Sprint("heap-MiB-at-", n, "x"))
			}
		}
	}
	time.Sleep(5 * time.Second)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(peak>>20), "peak-disk-MiB")
	b.ReportMetric(float64(h.DiskUse(harness.Storage)>>20), "disk-MiB-after")
}
