package memory

import (
	"context"

	"github.com/google/uuid"
)

// Lease is what one request holds of a Budget. It is safe for concurrent use. A nil Lease gives all that it is asked.
type Lease struct {
	budget *Budget
	owner  uuid.UUID
	// parent is set on a Part, and root is the request's own Lease.
	parent, root *Lease

	// These are guarded by the Budget's mutex. held includes the Parts.
	held     int64
	released bool
}

// Part is a Lease for some of the request's memory, which can be released earlier than the rest. It ends with l.
func (l *Lease) Part() *Lease {
	if l == nil {
		return nil
	}
	return &Lease{budget: l.budget, owner: l.owner, parent: l, root: l.root}
}

// Owner is who the Lease is for.
func (l *Lease) Owner() uuid.UUID {
	if l == nil {
		return uuid.Nil
	}
	return l.owner
}

// Take adds to the Lease. It waits briefly for room, and then fails with api.Overloaded.
//
// A request may need more than a Budget can give to one. It then runs once it can have the most that there is to
// give, which no other can have meanwhile. It is for the caller to bound such a need; see MayEverTake.
func (l *Lease) Take(ctx context.Context, bytes int) error {
	if l == nil {
		return nil
	}
	w, err := l.budget.takeOrQueue(l, int64(bytes))
	if w == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if !l.budget.await(ctx, w) {
		return l.budget.refusal
	}
	return nil
}

// TryTake is Take, but never waits.
func (l *Lease) TryTake(bytes int) error {
	if l == nil {
		return nil
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if !l.grow(int64(bytes)) {
		return l.budget.refusal
	}
	return nil
}

// TakeSpare adds up to so many bytes for what can be done without, such as reading ahead, and says how many. It never
// waits, and gives less as the Budget fills.
func (l *Lease) TakeSpare(most int) int {
	if l == nil {
		return most
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	ledger := &l.budget.ledger
	bytes := min(int64(most), ledger.spare(l.owner), ledger.most()-l.root.held)
	if bytes <= 0 || !l.grow(bytes) {
		return 0
	}
	return int(bytes)
}

// Exceeds reports whether so many more bytes would take the request past the most that its Budget gives to one.
func (l *Lease) Exceeds(bytes int) bool {
	if l == nil {
		return false
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	return l.root.held+int64(bytes) > l.budget.ledger.most()
}

// MaxOverdraftBytes is what a request may hold however small its Budget: enough for the largest record.
const MaxOverdraftBytes = 320 << 20

// MayEverTake bounds a need that no limit of the protocol does. A request for which it is false is refused for good.
func (l *Lease) MayEverTake(bytes int) bool {
	return !l.Exceeds(bytes) || l.root.Held()+bytes <= MaxOverdraftBytes
}

// Held is what the Lease and its Parts hold.
func (l *Lease) Held() int {
	if l == nil {
		return 0
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	return int(l.held)
}

// Shrink gives back all but so many bytes. It is not for a Lease that has Parts.
func (l *Lease) Shrink(to int) {
	if l == nil {
		return
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.shrink(int64(to))
}

// Release gives back all that the Lease and its Parts hold. None of them can take any more. It may be called again.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.shrink(0)
	l.released = true
}

func (l *Lease) ended() bool { return l.released || l.parent != nil && l.parent.ended() }

func (l *Lease) grow(bytes int64) bool {
	if l.ended() || !l.budget.ledger.allows(l.owner, l.root.held, l.root.held+bytes) {
		return false
	}
	l.add(bytes)
	return true
}

func (l *Lease) shrink(to int64) {
	if to < l.held && !l.ended() {
		l.add(to - l.held)
		l.budget.wake()
	}
}

func (l *Lease) add(bytes int64) {
	l.budget.ledger.move(l.owner, l.root.held, l.root.held+bytes)
	for holder := l; holder != nil; holder = holder.parent {
		holder.held += bytes
	}
}

type leaseKey struct{}

// With has what is done under the context, such as a read from another service, take its memory from the Lease.
func With(ctx context.Context, l *Lease) context.Context {
	return context.WithValue(ctx, leaseKey{}, l)
}

// From is the Lease that With was given, or nil.
func From(ctx context.Context) *Lease {
	l, _ := ctx.Value(leaseKey{}).(*Lease)
	return l
}
