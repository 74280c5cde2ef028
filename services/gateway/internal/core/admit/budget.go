// Package admit bounds the memory that a gateway's requests may hold, so that
// overload is a quick 503 and never a crash.
package admit

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxWait is how long a stream waits for room before it too is refused.
const maxWait = 2 * time.Second

// Budget is a number of bytes that all requests share. It is safe for concurrent use.
type Budget struct {
	total int64
	room  *semaphore.Weighted
	used  atomic.Int64
}

// NewBudget shares out total bytes.
func NewBudget(total int64) *Budget { return &Budget{total: total, room: semaphore.NewWeighted(total)} }

// Pressure is the share in use, from 0 to 1.
func (b *Budget) Pressure() float64 { return float64(b.used.Load()) / float64(b.total) }

// Lease is what one request holds. It belongs to one goroutine.
type Lease struct {
	budget *Budget
	held   int64
}

// Lease starts with nothing. The caller releases it.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// Take adds to the lease, or refuses at once.
func (l *Lease) Take(bytes int) error {
	n := l.within(bytes)
	if !l.budget.room.TryAcquire(n) {
		return errOverloaded
	}
	l.add(n)
	return nil
}

// TakeSpare is Take for what may be held long and can be done without. It leaves half the budget to others.
func (l *Lease) TakeSpare(bytes int) error {
	if bytes == 0 {
		return nil
	}
	used := l.budget.used.Load()
	alone := used <= l.held
	if !alone && used+int64(bytes) > l.budget.total/2 {
		return errOverloaded
	}
	return l.Take(bytes)
}

// Await is Take for a stream, whose sender is slowed down by waiting.
func (l *Lease) Await(ctx context.Context, bytes int) error {
	if bytes == 0 || l.Take(bytes) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	n := l.within(bytes)
	if l.budget.room.Acquire(ctx, n) != nil {
		return errOverloaded
	}
	l.add(n)
	return nil
}

// within lets a request that needs more than the whole budget run, but only alone.
func (l *Lease) within(bytes int) int64 { return min(int64(bytes), l.budget.total-l.held) }

func (l *Lease) add(n int64) {
	l.held += n
	l.budget.used.Add(n)
}

// Release gives back all that the lease holds. It may then be used again.
func (l *Lease) Release() {
	l.budget.room.Release(l.held)
	l.add(-l.held)
}

var errOverloaded = api.Errorf(api.Overloaded, "the gateway is overloaded: its memory for requests is all in use").
	WithRemedy("slow down and send the same request again, or add gateways")

// ErrStopping turns a caller away from a gateway that is shutting down.
var ErrStopping = api.Errorf(api.Unavailable, "the gateway is stopping").
	WithRemedy("send the same request to another gateway")
