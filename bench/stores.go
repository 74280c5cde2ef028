package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/whitewater-go/whitewater/internal/workload"
)

const (
	// rowBytes is the size of each payload, and storeRows how many keys are written over and over.
	rowBytes  = 100
	storeRows = 10_000
)

// keyValue is one side's map from keys to values, with three synced copies.
type keyValue interface {
	put(ctx context.Context, key string, value []byte) error
	get(ctx context.Context, key string) ([]byte, error)
	// putMany writes the keys over and over in the side's best way, and returns its rate and that way's name.
	putMany(ctx context.Context, duration time.Duration) (float64, string, error)
}

func rowKey(n int) string { return fmt.Sprintf("row-%06d", n%storeRows) }

// compareStores measures a manual StateStore beside JetStream KV, an Index beside bare
// Badger, and how query time and disk use grow.
func compareStores(ctx context.Context, o options, ours whitewater, scratch string) error {
	var maps, builds, growth report
	for round := 1; round <= o.rounds; round++ {
		for _, s := range []system{ours, jetStream{synced: true}} {
			log.Printf("round %d of %d: %s", round, o.rounds, s.name())
			if err := with(ctx, s, scratch, func(c cluster, _ string) error { return mapTrial(ctx, s.name(), c, o.duration, &maps) }); err != nil {
				return fmt.Errorf("%s: %w", s.name(), err)
			}
		}
		log.Printf("round %d of %d: an Index", round, o.rounds)
		if err := with(ctx, ours, scratch, func(c cluster, _ string) error { return c.(riverbed).indexTrial(ctx, &builds, &growth) }); err != nil {
			return err
		}
		if err := badgerTrial(scratch, &builds); err != nil {
			return err
		}
	}
	for _, figures := range []*report{&maps, &builds, &growth} {
		if err := figures.print(os.Stdout); err != nil {
			return err
		}
		fmt.Println()
	}
	return with(ctx, ours, scratch, func(c cluster, dir string) error { return c.(riverbed).diskTrial(ctx, dir) })
}

func mapTrial(ctx context.Context, name string, c cluster, duration time.Duration, figures *report) error {
	kv, err := c.keyValue(ctx)
	if err != nil {
		return err
	}
	source, written := workload.NewSource(rowBytes), 0
	puts, err := oneAtATime(duration/2, func() error {
		_, payload := source.Next()
		written++
		return kv.put(ctx, rowKey(written-1), payload)
	})
	if err != nil {
		return fmt.Errorf("putting: %w", err)
	}
	gets, err := oneAtATime(duration/2, func() error {
		value, err := kv.get(ctx, rowKey(rand.IntN(written)))
		if err == nil && len(value) != rowBytes {
			err = fmt.Errorf("a value has %d bytes", len(value))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("getting: %w", err)
	}
	rate, mode, err := kv.putMany(ctx, duration)
	log.Printf("  put %.2f ms, get %.3f ms, %.0f puts/s (%s)", puts.P50Millis, gets.P50Millis, rate, mode)
	figures.add(name, "one put at a time, p50 µs", 1000*puts.P50Millis)
	figures.add(name, "one put at a time, p99 µs", 1000*puts.P99Millis)
	figures.add(name, "one get at a time, p50 µs", 1000*gets.P50Millis)
	figures.add(name, "one get at a time, p99 µs", 1000*gets.P99Millis)
	figures.add(name, "batched puts/s", rate)
	return err
}

func oneAtATime(duration time.Duration, call func() error) (workload.Result, error) {
	meter := workload.Start()
	for meter.Elapsed() < duration {
		began := time.Now()
		if err := call(); err != nil {
			return workload.Result{}, err
		}
		meter.Observe(time.Since(began))
	}
	return meter.Finish(0, 0), nil
}
