// Package memory bounds what a service's work may hold, so that overload is a short wait or a 503 and never a crash.
//
// A Limit is what a service may use in all, and it makes Budgets out of that. Each request has a Lease on a Budget,
// and takes memory before it allocates it:
//
//	lease := budget.Lease(key)
//	defer lease.Release()
//	if err := lease.Take(ctx, size); err != nil {
//		return err // api.Overloaded
//	}
//
// No owner can hold a whole Budget, and part of each is kept for small requests. A request that fits never queues
// behind one that does not. Work that another's depends on has a Budget of its own, even in the same process, so
// nothing waits for memory that only its caller could give back.
package memory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxWait is how long Take waits for room.
	maxWait = 2 * time.Second
	// A request that waits may have waiterBytes unread in its connection's buffers. So an owner may have only so many
	// waiting as the Budget could pay for, or minWaiters.
	waiterBytes = 2 << 20
	minWaiters  = 64
)

// Budget is a number of bytes that requests share. It is safe for concurrent use. A nil Budget bounds nothing.
type Budget struct {
	refusal error

	mu      sync.Mutex
	ledger  ledger
	waiters []*waiter
	// waiting counts them by owner.
	waiting map[uuid.UUID]int64
}

// waiter is a Lease that waits for bytes. granted is closed once it has them.
type waiter struct {
	lease   *Lease
	bytes   int64
	granted chan struct{}
}

// NewBudget shares out total bytes. Its refusals name the service and the purpose, as in "the gateway" and "requests".
func NewBudget(service, purpose string, total int64) *Budget {
	const cause = "%s is overloaded: its memory for %s is all in use, or this caller's share of it is"
	return &Budget{
		refusal: api.Errorf(api.Overloaded, cause, service, purpose).
			WithRemedy("slow down and send the same request again, or add memory or nodes"),
		ledger:  ledger{total: total, accounts: map[uuid.UUID]account{}},
		waiting: map[uuid.UUID]int64{},
	}
}

// Pressure is the share in use, from 0 to 1.
func (b *Budget) Pressure() float64 {
	if b == nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return float64(b.ledger.used) / float64(b.ledger.total)
}

// Lease starts with nothing. The owner is who must not crowd others out: an API key, say. The caller releases it.
func (b *Budget) Lease(owner uuid.UUID) *Lease {
	if b == nil {
		return nil
	}
	l := &Lease{budget: b, owner: owner}
	l.root = l
	return l
}

// takeOrQueue gives neither a waiter nor an error if the Lease has got the bytes.
func (b *Budget) takeOrQueue(l *Lease, bytes int64) (*waiter, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.grow(bytes) {
		return nil, nil
	}
	if l.ended() || b.waiting[l.owner] >= max(minWaiters, b.ledger.total/waiterBytes) {
		return nil, b.refusal
	}
	w := &waiter{lease: l, bytes: bytes, granted: make(chan struct{})}
	b.waiting[l.owner]++
	if b.ledger.isSmall(l.root.held) {
		b.waiters = append(b.waiters, w)
	} else {
		b.waiters = slices.Insert(b.waiters, 0, w) // what it holds comes free only when it finishes
	}
	return w, nil
}

// await reports whether the waiter has got its bytes before ctx ended.
func (b *Budget) await(ctx context.Context, w *waiter) bool {
	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	at := slices.Index(b.waiters, w)
	if at >= 0 {
		b.waiters = slices.Delete(b.waiters, at, at+1)
		b.stopCounting(w)
	}
	return at < 0
}

// wake serves every waiter that now fits.
func (b *Budget) wake() {
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if !w.lease.grow(w.bytes) {
			return false
		}
		b.stopCounting(w)
		close(w.granted)
		return true
	})
}

func (b *Budget) stopCounting(w *waiter) {
	owner := w.lease.owner
	b.waiting[owner]--
	if b.waiting[owner] == 0 {
		delete(b.waiting, owner)
	}
}
