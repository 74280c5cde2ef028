package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/process"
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

const (
	idleCPU    measure = "% of a core, idle"
	pollingCPU measure = "% of a core, with long polls"
)

func rateOf(members int) measure     { return measure(fmt.Sprint("records/s of ", members)) }
func busyOf(members int) measure     { return measure(fmt.Sprint("members that had work, of ", members)) }
func deliveryTo(kind string) measure { return measure("delivery to a " + kind + ", p50 ms") }
func appendFor(kind string) measure  { return measure("append for a " + kind + ", p50 ms") }

func acked(ctx context.Context, r riverbed) error {
	written, err := workload.Write(ctx, r.client, r.load(large))
	if err != nil {
		return err
	}
	rate, _, err := r.drain(ctx, client.ConsumerConfig{Reader: loadFeed, Feed: loadFeed}, 1, written.Records, 0)
	r.note(readRate, rate)
	return err
}

// drain runs Consumers until they have acknowledged so many records, and counts those that had any.
func (r riverbed) drain(
	ctx context.Context, cfg client.ConsumerConfig, instances int, records int64, cost time.Duration,
) (rate float64, busy int64, err error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cfg.OnError = func(err error) { stop(err) }
	var handled, worked atomic.Int64
	consumers := make([]*client.Consumer, instances)
	for i := range consumers {
		noteWork := sync.OnceFunc(func() { worked.Add(1) })
		consumers[i], err = r.client.NewConsumer(ctx, cfg, func(context.Context, api.Record) error {
			noteWork()
			time.Sleep(cost)
			if handled.Add(1) == records {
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
	all.Wait()
	if handled.Load() != records {
		return 0, 0, fmt.Errorf("%d of %d records were handled: %w", handled.Load(), records, context.Cause(running))
	}
	return meter.Finish(records, 0).RecordsPerSec, worked.Load(), nil
}

func sharing(ctx context.Context, r riverbed) error {
	source := workload.NewSource(large)
	records := int(sharedPerSecond*r.duration.Seconds()) + 1
	if err := r.produceFrom(ctx, source, records); err != nil {
		return err
	}
	for _, members := range []int{1, 16, 40} {
		cfg := client.ConsumerConfig{Subscription: fmt.Sprint(loadFeed, members), Feed: loadFeed}
		rate, busy, err := r.drain(ctx, cfg, members, int64(records), handlerCost)
		if err != nil {
			return err
		}
		r.note(rateOf(members), rate)
		r.note(busyOf(members), float64(busy))
	}
	return nil
}

func delivery(ctx context.Context, r riverbed) error {
	if err := r.createFeed(ctx, "bench.shared"); err != nil {
		return err
	}
	reader := client.ConsumerConfig{Reader: loadFeed, Feed: loadFeed}
	member := client.ConsumerConfig{Subscription: "bench.shared", Feed: "bench.shared"}
	return errors.Join(r.measureDelivery(ctx, "Reader", reader), r.measureDelivery(ctx, "Subscription", member))
}

// measureDelivery times each record from the start of its append: to the append's answer, and to the handler.
func (r riverbed) measureDelivery(ctx context.Context, kind string, cfg client.ConsumerConfig) error {
	running, stop := context.WithCancel(ctx)
	var consuming sync.WaitGroup
	defer consuming.Wait()
	defer stop()
	arrivals := make(chan time.Time, latencySamples)
	consumer, err := r.client.NewConsumer(ctx, cfg, func(context.Context, api.Record) error {
		arrivals <- time.Now()
		return nil
	})
	if err != nil {
		return err
	}
	consuming.Go(func() { consumer.Run(running) })
	appends := workload.Start()
	deliveries := workload.Start()
	for range latencySamples {
		time.Sleep(15 * time.Millisecond) // for the Consumer to be waiting again
		began := time.Now()
		if err := appendOne(ctx, r.client, cfg.Feed, large); err != nil {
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
	r.note(appendFor(kind), appends.Finish(0, 0).P50Millis)
	r.note(deliveryTo(kind), deliveries.Finish(0, 0).P50Millis)
	return nil
}

// idle compares the nodes' CPU without and with long polls.
func idle(ctx context.Context, r riverbed) error {
	readers := make([]*client.Reader, idlePolls)
	err := forEach(idlePolls, func(i int) (err error) {
		readers[i], err = r.client.OpenReader(ctx, client.ReaderConfig{Name: fmt.Sprint(loadFeed, i), Feed: loadFeed})
		return err
	})
	if err != nil {
		return err
	}
	if err := r.sampleCPU(ctx, idleCPU); err != nil {
		return err
	}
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
	err = r.sampleCPU(ctx, pollingCPU)
	stop()
	return errors.Join(err, polls.Wait())
}

func (r riverbed) sampleCPU(ctx context.Context, m measure) error {
	const settle = 3 * time.Second
	process.Sleep(ctx, settle)
	before, err := r.cpu()
	if err != nil {
		return err
	}
	process.Sleep(ctx, r.duration)
	after, err := r.cpu()
	r.note(m, 100*float64(after-before)/float64(r.duration))
	return errors.Join(err, ctx.Err())
}

// cpu is the time that the nodes have spent running. It needs Linux's /proc.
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
