package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	restartTime measure = "restart ms"
	seekTime    measure = "seek p50 ms"
	// seekTargetEvery records, one is remembered to seek to.
	seekTargetEvery = 97
)

func grown(m measure) measure { return m + " at ten times" }

// growth measures one Riverbed twice. The heap is that of nodes which have restarted and are serving the seeks.
func growth(ctx context.Context, r riverbed) error {
	source := workload.NewSource(large)
	stored := 0
	for _, step := range []struct {
		times int
		name  func(measure) measure
	}{{1, func(m measure) measure { return m }}, {10, grown}} {
		records := step.times * r.storedMiB << 20 / large
		if err := r.produceFrom(ctx, source, records-stored); err != nil {
			return err
		}
		stored = records
		seekTargets, err := r.seekTargets(ctx, stored)
		if err != nil {
			return err
		}
		restarts := make([]float64, len(r.nodes.Nodes))
		for n := range restarts {
			restarts[n], err = r.restart(ctx, n, stored)
			if err != nil {
				return fmt.Errorf("restarting node %d: %w", n+1, err)
			}
		}
		var seeks workload.Result
		heap, err := r.heapDuring(ctx, func(ctx context.Context) (err error) {
			err = r.seek(ctx, seekTargets[0]) // this one may wait for an election
			if err == nil {
				seekAnywhere := func() error { return r.seek(ctx, seekTargets[rand.IntN(len(seekTargets))]) }
				seeks, err = oneAtATime(r.duration/2, seekAnywhere)
			}
			return err
		})
		if err != nil {
			return err
		}
		r.note(step.name(restartTime), median(restarts))
		r.note(step.name(seekTime), seeks.P50Millis)
		r.note(step.name(peakHeap), heap)
	}
	return nil
}

// seekTargets reads the Feed back, and gives ingest times from all through it.
func (r riverbed) seekTargets(ctx context.Context, stored int) (times []api.Nanos, err error) {
	var read int64
	for record, err := range r.client.Records(ctx, api.StreamRead{Feed: loadFeed}) {
		if err != nil {
			return nil, err
		}
		read++
		if read%seekTargetEvery == 0 {
			times = append(times, record.IngestTime)
		}
	}
	return times, sameRecords(int64(stored), read)
}

// seek finds a record by its ingest time, and fetches it.
func (r riverbed) seek(ctx context.Context, to api.Nanos) error {
	after, err := r.client.CursorAt(ctx, loadFeed, to.Time())
	if err != nil {
		return err
	}
	page, err := r.client.Fetch(ctx, api.Fetch{Feed: loadFeed, After: after, Limit: 1})
	if err == nil && (len(page.Records) != 1 || page.Records[0].IngestTime != to) {
		err = fmt.Errorf("a seek did not find the record of %v", to.Time())
	}
	return err
}

// restart kills a node, and gives the milliseconds from its start until its gateway serves, and its
// storage has every record and can help to commit on every range.
func (r riverbed) restart(ctx context.Context, n, stored int) (float64, error) {
	own, err := client.New(client.Config{Endpoints: r.nodes.Endpoints[n : n+1], RetryFor: -1})
	if err != nil {
		return 0, err
	}
	defer own.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	r.nodes.Nodes[n].Kill()
	began := time.Now()
	if err := r.nodes.Start(ctx); err != nil {
		return 0, err
	}
	err = proctest.Until(ctx, func() error {
		node, err := own.NodeMetrics(ctx)
		if held := node.Storage; err == nil && (held.RangesBehind > 0 || held.RecordCount < uint64(stored)) {
			err = fmt.Errorf("its storage is at %+v", held)
		}
		return err
	})
	return 1000 * time.Since(began).Seconds(), err
}
