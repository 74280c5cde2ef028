package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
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
	// putMany writes the keys over and over in the side's best way, and returns its rate.
	putMany(ctx context.Context) (float64, error)
}

func rowKey(n int) string { return fmt.Sprintf("row-%06d", n%storeRows) }

const (
	putP50 measure = "put p50 ms"
	putP99 measure = "put p99 ms"
	getP50 measure = "get p50 ms"
	getP99 measure = "get p99 ms"
)

func mapTrial(ctx context.Context, l trialEnv, kv keyValue) error {
	source := workload.NewSource(rowBytes)
	written := 0
	puts, err := oneAtATime(l.duration/2, func() error {
		_, payload := source.Next()
		written++
		return kv.put(ctx, rowKey(written-1), payload)
	})
	if err != nil {
		return fmt.Errorf("putting: %w", err)
	}
	gets, err := oneAtATime(l.duration/2, func() error {
		value, err := kv.get(ctx, rowKey(rand.IntN(written)))
		if err == nil && len(value) != rowBytes {
			err = fmt.Errorf("a value has %d bytes", len(value))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("getting: %w", err)
	}
	l.note(putP50, puts.P50Millis)
	l.note(putP99, puts.P99Millis)
	l.note(getP50, gets.P50Millis)
	l.note(getP99, gets.P99Millis)
	rate, err := kv.putMany(ctx)
	l.note(writeRate, rate)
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
