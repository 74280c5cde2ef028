package main

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	served      measure = "% served"
	earlierHeap measure = "peak heap MiB in the third quarter"
	lateHeap    measure = "peak heap MiB in the last quarter"

	// Four splits make 16 ranges.
	producerSplits = 4
	// producersAtOnce is enough for many to share each sync.
	producersAtOnce = 256
	// producerParts is how often the run reports.
	producerParts = 20
	// longLivedPause is how often a Producer that outlives all the others writes.
	longLivedPause = 90 * time.Second
)

// shortLived opens producers that each write one record or none, and never come back. The Feed is never
// told of a Close, so one that closes and one that vanishes are alike to it.
func shortLived(ctx context.Context, r riverbed) error {
	for range producerSplits {
		if _, err := r.client.Run(ctx, api.SplitFeed{Feed: loadFeed}); err != nil {
			return err
		}
	}
	longLived, err := r.client.NewProducer(ctx, client.ProducerConfig{Feed: loadFeed})
	if err != nil {
		return err
	}
	defer longLived.Close()

	counts := &producerCounts{client: r.client}
	began := time.Now()
	var quarters [4]float64
	var longLivedWrote time.Time
	for part := range producerParts {
		from, to := r.producers*part/producerParts, r.producers*(part+1)/producerParts
		heap, err := r.heapDuring(ctx, func(ctx context.Context) error { return counts.run(ctx, from, to) })
		if err != nil {
			return err
		}
		quarter := part * len(quarters) / producerParts
		quarters[quarter] = max(quarters[quarter], heap)
		log.Printf("    %d producers in %.0f s: %d refused; a node's heap reached %.0f MiB",
			to, time.Since(began).Seconds(), counts.refused.Load(), heap)

		if time.Since(longLivedWrote) > longLivedPause || part == producerParts-1 {
			longLivedWrote = time.Now()
			if err := counts.write(ctx, longLived, part); err != nil {
				return fmt.Errorf("a Producer that was idle among the others: %w", err)
			}
		}
	}
	r.note(served, 100*(1-float64(counts.refused.Load())/float64(r.producers)))
	r.note(writeRate, float64(r.producers)/time.Since(began).Seconds())
	r.note(earlierHeap, quarters[2])
	r.note(lateHeap, quarters[3])
	if refused := counts.refused.Load(); refused > 0 {
		return fmt.Errorf("%d producers were refused", refused)
	}
	_, err = r.readBack(ctx, loadFeed, counts.written.Load())
	return err
}

// producerCounts counts what became of many producers.
type producerCounts struct {
	client           *client.Client
	written, refused atomic.Int64
}

func (c *producerCounts) run(ctx context.Context, from, to int) error {
	var all errgroup.Group
	all.SetLimit(producersAtOnce)
	for n := from; n < to && ctx.Err() == nil; n++ {
		all.Go(func() error {
			err := c.visit(ctx, n)
			if err != nil && c.refused.Add(1) == 1 {
				log.Printf("    the first refusal: %v", err)
			}
			return ctx.Err()
		})
	}
	return all.Wait()
}

// visit is the life of one producer. Every other one writes.
func (c *producerCounts) visit(ctx context.Context, n int) error {
	p, err := c.client.NewProducer(ctx, client.ProducerConfig{Feed: loadFeed})
	if err != nil {
		return err
	}
	defer p.Close()
	if n%2 == 1 {
		return nil
	}
	return c.write(ctx, p, n)
}

func (c *producerCounts) write(ctx context.Context, p *client.Producer, n int) error {
	pending, err := p.Send(ctx, client.Message{Key: fmt.Append(nil, n), Payload: []byte("hello")})
	if err == nil {
		_, err = pending.Wait(ctx)
	}
	if err == nil {
		c.written.Add(1)
	}
	return err
}
