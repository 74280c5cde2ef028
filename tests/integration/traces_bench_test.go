package integration

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// BenchmarkTracing compares the write throughput of two Riverbeds that take short turns: one
// with tracing off, and one whose client and services sample 1% and export by OTLP. The
// collector's work counts against the second. An iteration is four turns: off, on, on, off.
//
//	go test ./tests/integration -run '^$' -bench Tracing -benchtime 30x
func BenchmarkTracing(b *testing.B) {
	const turn = 250 * time.Millisecond
	b.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	b.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.01")
	// The usual five seconds would put half of the exports in the other's turns.
	b.Setenv("OTEL_BSP_SCHEDULE_DELAY", "100")
	spans, providers := newCollector(b)
	off := benchClient(b, nil)
	on := benchClient(b, providers)

	for _, way := range []struct {
		name string
		open func(b *testing.B, c *client.Client, feed string) writeUntil
	}{{"stream", streamWrites}, {"requests", requestWrites}} {
		b.Run(way.name, func(b *testing.B) {
			var sides []writeUntil
			for _, c := range []*client.Client{off, on} {
				domain := fmt.Sprint("d", names.Add(1))
				_, err := c.Execute(b.Context(), fmt.Sprintf("CREATE DOMAIN %[1]s; CREATE FEED %[1]s.events", domain))
				require.NoError(b, err)
				write := way.open(b, c, domain+".events")
				_, err = write(time.Now().Add(2 * turn)) // to warm up
				require.NoError(b, err)
				sides = append(sides, write)
			}
			var records, seconds [2]float64
			var ratios []float64
			before := len(spans.snapshot())
			for b.Loop() {
				var rates [2]float64
				for _, side := range []int{0, 1, 1, 0} {
					began := time.Now()
					written, err := sides[side](began.Add(turn))
					require.NoError(b, err)
					took := time.Since(began).Seconds()
					records[side] += float64(written)
					seconds[side] += took
					rates[side] += float64(written) / took
				}
				ratios = append(ratios, rates[1]/rates[0])
			}
			slices.Sort(ratios)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(records[0]/seconds[0], "off-records/s")
			b.ReportMetric(records[1]/seconds[1], "1%-records/s")
			b.ReportMetric(records[1]/seconds[1]/(records[0]/seconds[0]), "ratio")
			b.ReportMetric(ratios[len(ratios)/2], "median-ratio")
			b.ReportMetric(ratios[len(ratios)*3/4]-ratios[len(ratios)/4], "ratio-IQR")
			b.ReportMetric(float64(len(spans.snapshot())-before), "spans")
		})
	}
}

// benchClient starts a Riverbed in this process. It and the client trace if there are providers.
func benchClient(b *testing.B, providers tracing.Providers) *client.Client {
	riverbed, stop, err := startInProcess(b.TempDir(), func(_ int, s *cluster.Services) {
		s.Control.Traces = providers
		s.Storage.Traces = providers
		s.Index.Traces = providers
		s.Pipes.Traces = providers
		s.Gateway.Traces = providers
	})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, stop()) })
	cfg := client.Config{Endpoints: riverbed.endpoints}
	if providers != nil {
		cfg.TracerProvider = providers("app", "bench")
	}
	c, err := client.New(cfg)
	require.NoError(b, err)
	b.Cleanup(c.Close)
	return c
}

// writeUntil writes for a while, and counts the records once all are acknowledged.
type writeUntil func(end time.Time) (int64, error)

var benchPayload = make([]byte, 100)

func streamWrites(b *testing.B, c *client.Client, feed string) writeUntil {
	p, err := c.NewProducer(b.Context(), client.ProducerConfig{Feed: feed})
	require.NoError(b, err)
	b.Cleanup(p.Close)
	ctx := b.Context()
	return func(end time.Time) (written int64, err error) {
		for key := []byte("key-?"); written%256 != 0 || time.Now().Before(end); written++ {
			key[4] = byte(written)
			if _, err := p.Send(ctx, client.Message{Key: key, Payload: benchPayload}); err != nil {
				return written, err
			}
		}
		_, err = p.Flush(ctx)
		return written, err
	}
}

// requestWrites makes a request for each record, which is where spans weigh most.
func requestWrites(b *testing.B, c *client.Client, feed string) writeUntil {
	const callers = 32
	w, err := c.OpenWriter(b.Context(), feed, feed)
	require.NoError(b, err)
	return func(end time.Time) (int64, error) {
		var written atomic.Int64
		calls, ctx := errgroup.WithContext(b.Context())
		for caller := range callers {
			calls.Go(func() (err error) {
				record := content(fmt.Sprint("key-", caller), string(benchPayload))
				for ; err == nil && time.Now().Before(end); written.Add(1) {
					_, err = w.Append(ctx, record)
				}
				return err
			})
		}
		err := calls.Wait()
		return written.Load(), err
	}
}
