package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

type stateStore struct {
	riverbed
	rows client.Store[string, []byte]
}

func (r riverbed) stateStore(ctx context.Context) (stateStore, error) {
	_, err := r.client.Execute(ctx, "DEFINE STATESTORE bench.rows")
	return stateStore{r, client.NewStore(r.client, "bench.rows", codec.String(), codec.Bytes())}, err
}

func stateStoreTrial(ctx context.Context, r riverbed) error {
	store, err := r.stateStore(ctx)
	if err != nil {
		return err
	}
	return mapTrial(ctx, r.trialEnv, store)
}

func (s stateStore) put(ctx context.Context, key string, value []byte) error {
	_, err := s.rows.Put(ctx, key, value)
	return err
}

func (s stateStore) get(ctx context.Context, key string) ([]byte, error) { return s.rows.Get(ctx, key) }

func (s stateStore) putMany(ctx context.Context) (float64, error) {
	meter := workload.Start()
	written, err := s.upsert(ctx, func(int) bool { return meter.Elapsed() < s.duration })
	return meter.Finish(int64(written), 0).RecordsPerSec, err
}

// upsert writes while more says so, and returns once all three copies have the rows.
func (s stateStore) upsert(ctx context.Context, more func(written int) bool) (written int, err error) {
	rows := s.rows.NewUpserter()
	source := workload.NewSource(rowBytes)
	defer rows.Close()
	for ; more(written) && err == nil; written++ {
		_, payload := source.Next()
		err = rows.Send(ctx, s.rows.PutOp(rowKey(written), payload))
	}
	err = errors.Join(err, rows.Flush(ctx))
	if err != nil {
		return 0, err
	}
	return written, s.awaitCopies(ctx, api.KindStateStore, s.rows.Name(), min(written, storeRows))
}

func (r riverbed) awaitCopies(ctx context.Context, kind api.Kind, name string, rows int) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return proctest.Until(ctx, func() error {
		copies, err := r.client.Copies(ctx, kind, name)
		if len(copies) != 3 || slices.ContainsFunc(copies, func(c api.CopyStatus) bool {
			return !c.Ready || c.Sequence != copies[0].Sequence || c.Rows < int64(rows)
		}) {
			err = errors.Join(err, fmt.Errorf("the copies are at %+v", copies))
			process.Sleep(ctx, 20*time.Millisecond)
		}
		return err
	})
}

// The sizes of the two Indexes. Each value of their field has rowsPerValue rows.
const (
	smallIndex   = 100_000
	largeIndex   = 1_000_000
	rowsPerValue = 10
)

// indexRecord is record n of so many. Keys and values come in random order.
func indexRecord(n, of int) (key, payload []byte, value int) {
	value = int(uint64(n) * 2654435761 % uint64(of) / rowsPerValue)
	payload = fmt.Appendf(nil, `{"n":%d,"pad":"`, value)
	payload = append(payload, strings.Repeat("x", rowBytes-len(payload)-2)+`"}`...)
	return fmt.Appendf(nil, "%016x", uint64(n)*0x9E3779B97F4A7C15), payload, value
}

func queryTime(rows int) measure { return measure(fmt.Sprint("a query of ", rows, " rows, p50 ms")) }

func indexTrial(ctx context.Context, r riverbed) error {
	for _, rows := range []int{smallIndex, largeIndex} {
		rate, err := r.buildIndex(ctx, rows)
		if err != nil {
			return err
		}
		if rows == largeIndex {
			r.note(writeRate, rate)
		}
	}
	times := map[int][]float64{}
	for range 3 {
		for _, rows := range []int{largeIndex, smallIndex} {
			result, err := oneAtATime(time.Second/2, func() error {
				value := api.IntValue(rand.Int64N(int64(rows / rowsPerValue)))
				page, err := r.client.QueryIndex(ctx, api.QueryIndex{
					Index: indexName(rows), Mode: api.ModeExact, Match: api.Match{Values: []api.Value{value}},
				})
				if err == nil && len(page.Rows) != rowsPerValue {
					err = fmt.Errorf("a query found %d rows", len(page.Rows))
				}
				return err
			})
			if err != nil {
				return err
			}
			times[rows] = append(times[rows], result.P50Millis)
		}
	}
	r.note(queryTime(smallIndex), median(times[smallIndex]))
	r.note(queryTime(largeIndex), median(times[largeIndex]))
	return nil
}

func indexName(rows int) string { return fmt.Sprintf("bench.f%d.by", rows) }

func (r riverbed) buildIndex(ctx context.Context, rows int) (float64, error) {
	feed := strings.TrimSuffix(indexName(rows), ".by")
	if err := r.createFeed(ctx, feed); err != nil {
		return 0, err
	}
	err := r.produce(ctx, feed, rows, func(n int) (key, payload []byte) {
		key, payload, _ = indexRecord(n, rows)
		return key, payload
	})
	if err != nil {
		return 0, err
	}
	meter := workload.Start()
	index := api.DefineIndex{Name: indexName(rows), Feed: feed, Fields: []api.Field{api.JSONField("n")}}
	_, err = r.client.DefineIndex(ctx, index)
	if err == nil {
		err = r.awaitCopies(ctx, api.KindIndex, indexName(rows), rows)
	}
	return meter.Finish(int64(rows), 0).RecordsPerSec, err
}

// rewrites are how often each row has been written when the disk is looked at.
var rewrites = []int{100, 200, 400}

func keptBy(service string, times int) measure {
	return measure(fmt.Sprintf("MiB of %s after %d times", service, times))
}

// diskTrial rewrites the same rows, and notes what one node's services then keep.
func diskTrial(ctx context.Context, r riverbed) error {
	const settle = 15 * time.Second // for the journal to be trimmed, and its segments to go
	store, err := r.stateStore(ctx)
	if err != nil {
		return err
	}
	done := 0
	for _, until := range rewrites {
		if _, err := store.upsert(ctx, func(written int) bool { return written < (until-done)*storeRows }); err != nil {
			return err
		}
		done = until
		process.Sleep(ctx, settle)
		for _, service := range []string{"index", "storage"} {
			r.note(keptBy(service, done), float64(diskUse(r.dataDir, "node-1", service))/(1<<20))
		}
	}
	return nil
}

// diskUse counts blocks, since Badger's files are sparse.
func diskUse(path ...string) (bytes int64) {
	_ = filepath.WalkDir(filepath.Join(path...), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil { // a file may go while they are listed
				bytes += blocksOf(info)
			}
		}
		return nil
	})
	return bytes
}
