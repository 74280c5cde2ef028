package host

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// committer puts whatever all ranges have written since its last sync into the
// next one. The Set bounds how much can wait.
type committer struct {
	store *logstore.Store
	wake  chan struct{}
	// tasks are other changes to the disk, which run between commits.
	tasks chan func() error
	// busySince is nil while the disk is idle.
	busySince atomic.Pointer[time.Time]
	synced    metrics.Timer
	tracer    tracing.Tracer

	mu     sync.Mutex
	queued []replica.Write
}

func newCommitter(store *logstore.Store, tracer tracing.Tracer) *committer {
	return &committer{store: store, tracer: tracer, wake: make(chan struct{}, 1), tasks: make(chan func() error)}
}

func (c *committer) add(writes []replica.Write) {
	if len(writes) == 0 {
		return
	}
	c.mu.Lock()
	c.queued = append(c.queued, writes...)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// run stops at the first failure, without reporting its Writes as done.
func (c *committer) run(ctx context.Context, written func(n int)) error {
	for {
		var writes []replica.Write
		work := func() error { return c.store.Commit(writes) }
		select {
		case <-ctx.Done():
			return nil
		case work = <-c.tasks:
		case <-c.wake:
			c.mu.Lock()
			writes = c.queued
			c.queued = nil
			c.mu.Unlock()
		}
		began := time.Now()
		c.busySince.Store(&began)
		syncs := c.traceSyncs(writes)
		err := work()
		syncs.End(err)
		if err != nil {
			return err
		}
		c.busySince.Store(nil)
		if len(writes) > 0 {
			c.synced.Since(began)
			written(len(writes))
		}
	}
}

// do runs a task on the committer and waits for it. Its failure stops the node.
func (c *committer) do(ctx context.Context, task func() error) {
	done := make(chan struct{})
	run := func() error {
		defer close(done)
		return task()
	}
	select {
	case c.tasks <- run:
		<-done
	case <-ctx.Done():
	}
}

func (c *committer) stuckFor() time.Duration {
	if since := c.busySince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

func (h *Host) commit() error {
	return h.committer.run(h.ctx, func(n int) { h.post(func() { h.set.Written(n) }) })
}
