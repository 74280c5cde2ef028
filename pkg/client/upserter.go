package client

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// upsertBufferBytes may wait in an Upserter, or any one row.
	upsertBufferBytes = 32 << 20
	// upsertBatchBytes go in one mutation, or any one row, until a mutation is refused for its size.
	upsertBatchBytes = 2 << 20
	// maxRefusals are kept between two Flushes. Further ones are only counted.
	maxRefusals = 100
)

// Upserter writes rows in the background, in batches and in the order given. It is
// safe for concurrent use.
//
// A row that is refused holds up no other, and Flush reports it. Any other failure
// that outlasts the Client's retries ends the Upserter, so that no row overtakes one
// whose outcome is unknown.
type Upserter[K, V any] struct {
	store Store[K, V]
	stop  context.CancelFunc
	// batchBytes belongs to the goroutine that writes.
	batchBytes int

	mu sync.Mutex
	// queue begins with the batch that is on its way.
	queue        []api.RowOp
	queuedBytes  int
	taken, ended int64
	refused      Refusals
	failure      error
	// changed is closed when any of those changes.
	changed chan struct{}
}

// Refusals is the error of a Flush after which all rows but some are written.
type Refusals struct {
	Count int
	// First holds up to a hundred of them.
	First []Refusal
}

// Refusal is a row that an Upserter did not write.
type Refusal struct {
	// Index counts the operations that the Upserter has taken, from 0.
	Index int64
	Key   api.RowKey
	Err   error
}

func (r *Refusals) Error() string {
	return fmt.Sprintf("%d rows were refused, the first because %v", r.Count, r.First[0].Err)
}

// Unwrap lets errors.Is find why the first was refused.
func (r *Refusals) Unwrap() error { return r.First[0].Err }

// NewUpserter starts one, which the caller must Close.
func (s Store[K, V]) NewUpserter() *Upserter[K, V] {
	ctx, stop := context.WithCancel(context.Background())
	u := &Upserter[K, V]{store: s, stop: stop, batchBytes: upsertBatchBytes, changed: make(chan struct{})}
	go u.run(ctx)
	return u
}

// Upsert queues a put and returns at once. It fails with api.BufferFull if 32 MiB are
// waiting. The row's encoded bytes must not change until it is flushed.
func (u *Upserter[K, V]) Upsert(key K, value V, options ...WriteOption) error {
	return u.TrySend(u.store.PutOp(key, value, options...))
}

// TrySend is Upsert for any Op.
func (u *Upserter[K, V]) TrySend(op Op) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if op.err == nil && u.failure == nil && !u.hasRoom(op) {
		return api.Errorf(api.BufferFull, "%d bytes of rows are waiting to be written", u.queuedBytes).
			WithRemedy("try again shortly, or use Send, which waits")
	}
	return u.take(op)
}

// Send is TrySend, but waits for room until ctx ends.
func (u *Upserter[K, V]) Send(ctx context.Context, op Op) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.await(ctx, func() bool { return u.hasRoom(op) }); err != nil {
		return err
	}
	return u.take(op)
}

// Flush waits until every row queued before it is synced on two of three replicas, or
// refused. It returns a *Refusals if any has been since the last Flush.
func (u *Upserter[K, V]) Flush(ctx context.Context) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	wanted := u.taken
	if err := u.await(ctx, func() bool { return u.ended >= wanted }); err != nil || u.refused.Count == 0 {
		return err
	}
	refused := u.refused
	u.refused = Refusals{}
	return &refused
}

// Close gives up on what has not been flushed, some of which may yet be written.
func (u *Upserter[K, V]) Close() {
	u.fail(api.Errorf(api.ProducerClosed, "the Upserter is closed").
		WithRemedy("Flush before closing, or start another"))
}

func opBytes(op api.RowOp) int {
	size := 64 + len(op.Key) + len(op.Payload)
	for _, entry := range op.Named {
		for _, value := range entry.Values {
			size += 64 + len(value.Data)
		}
	}
	return size
}

func opsBytes(ops []api.RowOp) (size int) {
	for _, op := range ops {
		size += opBytes(op)
	}
	return size
}

func (u *Upserter[K, V]) hasRoom(op Op) bool {
	return len(u.queue) == 0 || u.queuedBytes+opBytes(op.op) <= upsertBufferBytes
}

func (u *Upserter[K, V]) take(op Op) error {
	if err := errors.Join(op.err, u.failure); err != nil {
		return err
	}
	u.queue = append(u.queue, op.op)
	u.queuedBytes += opBytes(op.op)
	u.taken++
	if len(u.queue) == 1 {
		u.notify()
	}
	return nil
}

func (u *Upserter[K, V]) notify() {
	close(u.changed)
	u.changed = make(chan struct{})
}

// await is called with the lock held, and lets go of it while it waits.
func (u *Upserter[K, V]) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if u.failure != nil || ctx.Err() != nil {
			return errors.Join(u.failure, ctx.Err())
		}
		changed := u.changed
		u.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		u.mu.Lock()
	}
	return nil
}

func (u *Upserter[K, V]) fail(err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.failure == nil {
		u.failure = err
	}
	u.stop()
	u.notify()
}

func (u *Upserter[K, V]) run(ctx context.Context) {
	for {
		batch, err := u.nextBatch(ctx)
		if err == nil {
			err = u.write(ctx, batch)
		}
		if err != nil {
			u.fail(err)
			return
		}
	}
}

func (u *Upserter[K, V]) nextBatch(ctx context.Context) ([]api.RowOp, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.await(ctx, func() bool { return len(u.queue) > 0 }); err != nil {
		return nil, err
	}
	n := 1
	for size := opBytes(u.queue[0]); n < min(len(u.queue), api.MaxRows); n++ {
		if size += opBytes(u.queue[n]); size > u.batchBytes {
			break
		}
	}
	return u.queue[:n], nil
}

// write halves a refused batch until it has found the rows at fault.
func (u *Upserter[K, V]) write(ctx context.Context, batch []api.RowOp) error {
	upsert := mutateRoute
	upsert.patient = true
	_, err := upsert.call(ctx, u.store.client, sendable(api.Mutate{Store: u.store.name, Ops: batch}))
	switch {
	case err != nil && !isAboutRow(err):
		return err
	case err != nil && len(batch) > 1:
		if errors.Is(err, api.TooLarge) {
			u.batchBytes = min(u.batchBytes, opsBytes(batch)/2)
		}
		if err := u.write(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return u.write(ctx, batch[len(batch)/2:])
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil {
		u.refused.Count++
		if u.refused.Count <= maxRefusals {
			u.refused.First = append(u.refused.First, Refusal{u.ended, batch[0].RowKey, err})
		}
	}
	u.queuedBytes -= opsBytes(batch)
	clear(u.queue[:len(batch)])
	u.queue = u.queue[len(batch):]
	u.ended += int64(len(batch))
	u.notify()
	return nil
}

func isAboutRow(err error) bool {
	switch api.AsError(err).Code {
	case api.ConditionFailed, api.UniqueCollision, api.SchemaViolation,
		api.StoreTooLarge, api.TooLarge, api.InvalidRequest:
		return errors.Is(err, api.Refused)
	}
	return false
}
