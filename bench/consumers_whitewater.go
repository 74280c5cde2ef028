package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/internal/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	// sharedPerSecond records are drained for each second of -duration, by handlers that sleep for handlerCost.
	sharedPerSecond = 4000
	handlerCost     = time.Millisecond
	latencySamples  = 300
	idlePolls       = 1000
)

func (r riverbed) consume(ctx context.Context, spec workload.Spec) (float64, error) {
	written, err := r.run(ctx, spec, workload.Write)
	if err != nil {
		return 0, err
	}
	rate, _, err := r.drain(ctx, client.ConsumerConfig{Reader: spec.Feed, Feed: spec.Feed}, 1, written.Records, 0)
	return rate, err
}

// drain runs Consumers until they have acknowledged so many records, and counts those that had any.
func (r riverbed) drain(ctx context.Context, cfg client.ConsumerConfig, instances int, records int64, cost time.Duration) (rate float64, busy int64, err error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cfg.OnError = func(err error) { stop(err) }
	var handled, worked atomic.Int64
	consumers := make([]*client.Consumer, instances)
	for i := range consumers {
		noteWork := sync.OnceFunc(func() { worked.Add(1) })
		consumers[i], err = r.client.NewConsumer(ctx, cfg, func(context.Context, api.Record) error {
			noteWork()
			if time.Sleep(cost); handled.Add(1) == records {
				stop(nil)
			}
			return nil
		})
		if err != nil {
			return 0, 0, err
		}
	}
	meter := workload.Start()
	var all sync.WaitGroup
	for _, consumer := range consumers {
		all.Go(func() { consumer.Run(running) })
	}
	if all.Wait(); handled.Load() != records {
		return 0, 0, fmt.Errorf("%d of %d records were handled: %w", handled.Load(), records, context.Cause(running))
	}
	return meter.Finish(records, 0).RecordsPerSec, worked.Load(), nil
}

func (r riverbed) measureMembers(ctx context.Context, spec workload.Spec, add func(measure string, figure float64)) error {
	note := func(measure string, figure float64) {
		log.Printf("  %s: %s", measure, format(figure))
		add(measure, figure)
	}
	if _, err := r.client.Execute(ctx, "CREATE DOMAIN bench; CREATE FEED bench.shared; CREATE FEED bench.reader; CREATE FEED bench.member; CREATE FEED bench.idle"); err != nil {
		return err
	}
	return errors.Join(
		r.measureIdle(ctx, "bench.idle", spec.Duration, note),
		r.measureDelivery(ctx, "Reader", client.ConsumerConfig{Reader: "bench.reader", Feed: "bench.reader"}, note),
		r.measureDelivery(ctx, "Subscription", client.ConsumerConfig{Subscription: "bench.member", Feed: "bench.member"}, note),
		r.measureSharing(ctx, "bench.shared", int64(sharedPerSecond*spec.Duration.Seconds()), note))
}

func (r riverbed) measureSharing(ctx context.Context, feed string, records int64, note func(string, float64)) error {
	p, err := r.client.NewProducer(ctx, client.ProducerConfig{Feed: feed})
	if err != nil {
		return err
	}
	defer p.Close()
	for source, n := workload.NewSource(consumedBytes), int64(0); n < records && err == nil; n++ {
		var m client.Message
		m.Key, m.Payload = source.Next()
		_, err = p.Send(ctx, m)
	}
	if _, flushed := p.Flush(ctx); err != nil || flushed != nil {
		return errors.Join(err, flushed)
	}
	var one float64
	for _, members := range []int{1, 16, 40} {
		rate, busy, err := r.drain(ctx, client.ConsumerConfig{Subscription: fmt.Sprint(feed, members), Feed: feed}, members, records, handlerCost)
		if err != nil {
			return err
		}
		if members == 1 {
			one = rate
			note("1 member at 1 ms a record, records/s", rate)
			continue
		}
		note(fmt.Sprint(members, " members, times as fast"), rate/one)
		note(fmt.Sprint(members, " members, that had work"), float64(busy))
	}
	return nil
}

// measureDelivery times each record from the start of its append: to the append's answer, and to the handler.
func (r riverbed) measureDelivery(ctx context.Context, kind string, cfg client.ConsumerConfig, note func(string, float64)) error {
	running, stop := context.WithCancel(ctx)
	var consuming sync.WaitGroup
	defer consuming.Wait()
	defer stop()
	arrivals := make(chan time.Time, latencySamples)
	consumer, err := r.client.NewConsumer(ctx, cfg, func(context.Context, api.Record) error { arrivals <- time.Now(); return nil })
	if err != nil {
		return err
	}
	consuming.Go(func() { consumer.Run(running) })
	appends, deliveries := workload.Start(), workload.Start()
	for range latencySamples {
		time.Sleep(15 * time.Millisecond) // for the Consumer to be waiting again
		began := time.Now()
		if _, err := r.client.AppendToFeed(ctx, api.FeedAppend{Feed: cfg.Feed, Content: api.Content{Key: []byte("k"), Payload: make([]byte, consumedBytes)}}); err != nil {
			return err
		}
		appends.Observe(time.Since(began))
		select {
		case arrived := <-arrivals:
			deliveries.Observe(arrived.Sub(began))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	appended, delivered := appends.Finish(0, 0).P50Millis, deliveries.Finish(0, 0).P50Millis
	note("append to a waiting "+kind+", p50 ms", delivered)
	note("append to a waiting "+kind+", times the append", delivered/appended)
	return nil
}

// measureIdle compares the nodes' CPU without and with long polls. It needs Linux's /proc.
func (r riverbed) measureIdle(ctx context.Context, feed string, span time.Duration, note func(string, float64)) error {
	if _, err := r.cpu(); err != nil {
		log.Printf("  idle CPU is not measured: %v", err)
		return nil
	}
	readers := make([]*client.Reader, idlePolls)
	var opening errgroup.Group
	opening.SetLimit(16)
	for i := range readers {
		opening.Go(func() (err error) {
			readers[i], err = r.client.OpenReader(ctx, client.ReaderConfig{Name: fmt.Sprint(feed, i), Feed: feed})
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		return err
	}
	sample := func(measure string) {
		node.Sleep(ctx, 3*time.Second)
		before, _ := r.cpu()
		node.Sleep(ctx, span)
		after, _ := r.cpu()
		note(measure, 100*float64(after-before)/float64(span))
	}
	sample("three idle nodes, % of a core")
	polling, stop := context.WithCancel(ctx)
	defer stop()
	var polls errgroup.Group
	for _, reader := range readers {
		polls.Go(func() error {
			for _, err := range reader.Pages(polling) {
				if polling.Err() == nil {
					return err
				}
			}
			return nil
		})
	}
	sample("with 1,000 long polls, % of a core")
	stop()
	return polls.Wait()
}

// cpu is the time that the nodes have spent running.
func (r riverbed) cpu() (total time.Duration, err error) {
	const userField, tick = 11, 10 * time.Millisecond
	for _, process := range r.nodes.Nodes {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID()))
		if err != nil {
			return 0, err
		}
		_, rest, _ := strings.Cut(string(stat), ") ")
		for _, field := range strings.Fields(rest)[userField : userField+2] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	return total, nil
}
