package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	manyFeeds = 1000
	// spreadBufferBytes is for each of manyFeeds Producers. With the default they could hold 16 GiB between them.
	spreadBufferBytes = 64 << 10
)

// sameRecords is the check behind every rate: what was acknowledged is what can be read.
func sameRecords(acknowledged, read int64) error {
	if acknowledged != read || read == 0 {
		return fmt.Errorf("%d records were acknowledged, and %d were read back", acknowledged, read)
	}
	return nil
}

func (r riverbed) readBack(ctx context.Context, feed string, acknowledged int64) (workload.Result, error) {
	read, err := workload.Read(ctx, r.client, workload.Spec{Feed: feed})
	if err != nil {
		return read, fmt.Errorf("reading: %w", err)
	}
	return read, sameRecords(acknowledged, read.Records)
}

func (r riverbed) load(size int) workload.Spec {
	return workload.Spec{Feed: loadFeed, Size: size, Duration: r.duration}
}

func writeAndRead(size int) func(context.Context, riverbed) error {
	return func(ctx context.Context, r riverbed) error {
		written, err := workload.Write(ctx, r.client, r.load(size))
		if err != nil {
			return err
		}
		r.note(writeRate, written.RecordsPerSec)
		r.note(syncedRate, copies*written.MiBPerSec)
		read, err := r.readBack(ctx, loadFeed, written.Records)
		r.note(readRate, read.RecordsPerSec)
		return err
	}
}

func single(ctx context.Context, r riverbed) error {
	written, err := workload.Latency(ctx, r.client, r.load(large))
	if err != nil {
		return err
	}
	r.noteLatency(written)
	_, err = r.readBack(ctx, loadFeed, written.Records)
	return err
}

func (l trialEnv) noteLatency(result workload.Result) {
	l.note(p50, result.P50Millis)
	l.note(p99, result.P99Millis)
}

// inParallel times so many writers of records of one size, until the last has had its answer.
func inParallel(
	writers, size int, write func(i int, meter *workload.Meter) (acked int64, err error),
) (workload.Result, error) {
	var all errgroup.Group
	counts := make([]int64, writers)
	meter := workload.Start()
	for i := range counts {
		all.Go(func() (err error) {
			counts[i], err = write(i, meter)
			return err
		})
	}
	err := all.Wait()
	var acked int64
	for _, count := range counts {
		acked += count
	}
	return meter.Finish(acked, acked*int64(size)), err
}

// forEach makes so many calls, a few at a time.
func forEach(count int, call func(i int) error) error {
	var all errgroup.Group
	all.SetLimit(32)
	for i := range count {
		all.Go(func() error { return call(i) })
	}
	return all.Wait()
}

// spread deals records out in turn, one to each Feed's Producer.
func spread(ctx context.Context, r riverbed) error {
	producers := make([]*client.Producer, manyFeeds)
	defer func() {
		for _, p := range producers {
			if p != nil {
				p.Close()
			}
		}
	}()
	name := func(i int) string { return fmt.Sprint("bench.feed", i) }
	err := forEach(manyFeeds, func(i int) (err error) {
		err = r.createFeed(ctx, name(i))
		if err == nil {
			cfg := client.ProducerConfig{Feed: name(i), BufferBytes: spreadBufferBytes}
			producers[i], err = r.client.NewProducer(ctx, cfg)
		}
		return err
	})
	if err != nil {
		return err
	}
	source := workload.NewSource(large)
	var each int64
	meter := workload.Start()
	for ; meter.Elapsed() < r.duration; each++ {
		for _, p := range producers {
			var m client.Message
			m.Key, m.Payload = source.Next()
			if _, err := p.Send(ctx, m); err != nil {
				return err
			}
		}
	}
	for _, p := range producers {
		if _, err := p.Flush(ctx); err != nil {
			return err
		}
	}
	r.note(writeRate, meter.Finish(each*manyFeeds, 0).RecordsPerSec)
	return forEach(manyFeeds, func(i int) error {
		_, err := r.readBack(ctx, name(i), each)
		return err
	})
}
