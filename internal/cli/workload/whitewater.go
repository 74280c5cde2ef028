package workload

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// SampleEvery is how many records share one latency sample in the bulk workloads.
const SampleEvery = 64

// Spec says what to run.
type Spec struct {
	Feed     string
	Size     int
	Duration time.Duration
}

// Workload is Write, Latency or Read.
type Workload func(context.Context, *client.Client, Spec) (Result, error)

// OnFeed runs the workload, after creating the Feed and a Domain for it if they are missing.
func (w Workload) OnFeed(ctx context.Context, c *client.Client, spec Spec) (Result, error) {
	if err := ensureFeed(ctx, c, spec.Feed); err != nil {
		return Result{}, err
	}
	return w(ctx, c, spec)
}

func ensureFeed(ctx context.Context, c *client.Client, feed string) error {
	if _, err := c.Run(ctx, api.Describe{Kind: api.KindFeed, Name: feed}); !errors.Is(err, api.NotFound) {
		return err
	}
	_, err := c.Run(ctx, api.CreateFeed{Name: feed})
	domain, _, dotted := strings.Cut(feed, ".")
	if errors.Is(err, api.NotFound) && dotted {
		_, err = c.Run(ctx, api.CreateDomain{Name: domain})
		if err == nil || errors.Is(err, api.AlreadyExists) {
			_, err = c.Run(ctx, api.CreateFeed{Name: feed})
		}
	}
	if errors.Is(err, api.AlreadyExists) {
		return nil
	}
	return err
}

// Write sends through one Producer as fast as it takes records, and includes the
// final Flush in its time. Latency runs from Send to the acknowledgement.
func Write(ctx context.Context, c *client.Client, spec Spec) (Result, error) {
	return produce(ctx, c, spec, func(p *client.Producer, source *Source, meter *Meter) error {
		for i := range SampleEvery {
			var m client.Message
			m.Key, m.Payload = source.Next()
			if i == 0 {
				sent := time.Now()
				m.OnDone = func(client.Result, error) { meter.Observe(time.Since(sent)) }
			}
			if _, err := p.Send(ctx, m); err != nil || spec.Size > client.DefaultBatchBytes {
				return err
			}
		}
		return nil
	})
}

// Latency sends one record at a time, each after the last is acknowledged.
func Latency(ctx context.Context, c *client.Client, spec Spec) (Result, error) {
	return produce(ctx, c, spec, func(p *client.Producer, source *Source, meter *Meter) error {
		var m client.Message
		m.Key, m.Payload = source.Next()
		sent := time.Now()
		pending, err := p.Send(ctx, m)
		if err == nil {
			_, err = pending.Wait(ctx)
		}
		meter.Observe(time.Since(sent))
		return err
	})
}

func produce(
	ctx context.Context, c *client.Client, spec Spec, step func(*client.Producer, *Source, *Meter) error,
) (Result, error) {
	p, err := c.NewProducer(ctx, client.ProducerConfig{Feed: spec.Feed})
	if err != nil {
		return Result{}, err
	}
	defer p.Close()
	source := NewSource(spec.Size)
	meter := Start()
	for meter.Elapsed() < spec.Duration {
		if err := step(p, source, meter); err != nil {
			return Result{}, err
		}
	}
	last, err := p.Flush(ctx)
	return meter.Finish(last+1, (last+1)*int64(spec.Size)), err
}

// ReadSampleRecords is how many records one latency sample of a read spans.
const ReadSampleRecords = 1000

// Read reads the Feed once from its start. Latency is the time for each
// ReadSampleRecords, or for all of a shorter Feed.
func Read(ctx context.Context, c *client.Client, spec Spec) (Result, error) {
	meter := Start()
	var records, bytes int64
	var sampled time.Duration
	for record, err := range c.Records(ctx, api.StreamRead{Feed: spec.Feed}) {
		if err != nil {
			return Result{}, err
		}
		records++
		bytes += int64(len(record.Payload))
		if records%ReadSampleRecords == 0 {
			now := meter.Elapsed()
			meter.Observe(now - sampled)
			sampled = now
		}
	}
	if 0 < records && records < ReadSampleRecords {
		meter.Observe(meter.Elapsed())
	}
	return meter.Finish(records, bytes), nil
}
