// Package retry repeats calls that have failed. It owns what every such loop needs: pauses that grow and have
// jitter, a time limit, and the memory that an earlier attempt may have been written.
//
// Callers say which failures are worth another attempt, and choose the node that gets it. A Backoff or a Loop
// belongs to one goroutine, and neither allocates for a call that succeeds at once.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Policy says how attempts are paced.
type Policy struct {
	// The longest possible pause doubles from MinPause to MaxPause. Each pause is drawn between half of that and
	// all of it, so that callers which failed together do not come back together.
	MinPause, MaxPause time.Duration
	// FirstRetryAtOnce leaves out the pause before the second attempt, which usually goes to another node.
	FirstRetryAtOnce bool
	// Timeout is how long a Loop goes on starting attempts. It does not cut one short. Zero means no limit, and a
	// negative value means a single attempt.
	Timeout time.Duration
	// Patient keeps a wait that the callee asks for from counting against the Timeout. Otherwise a Loop gives up
	// at once if such a wait would outlast it.
	Patient bool
}

// Backoff gives the pauses of a Policy, for a caller that has a loop of its own.
type Backoff struct {
	policy      Policy
	exponential backoff.ExponentialBackOff
	retried     bool
}

// Backoff starts at the shortest pause.
func (p Policy) Backoff() Backoff {
	// The library draws on both sides of an interval. A third on each side of 3/4 reaches from 1/2 to 1.
	return Backoff{policy: p, exponential: backoff.ExponentialBackOff{
		InitialInterval:     p.MinPause * 3 / 4,
		MaxInterval:         p.MaxPause * 3 / 4,
		RandomizationFactor: 1.0 / 3,
		Multiplier:          2,
	}}
}

// Next is the pause to take before the next attempt.
func (b *Backoff) Next() time.Duration {
	first := !b.retried
	b.retried = true
	if first && b.policy.FirstRetryAtOnce {
		return 0
	}
	return b.exponential.NextBackOff()
}

// Wait takes the next pause. It reports false if ctx ends first, or has ended.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-time.After(b.Next()):
	}
	return ctx.Err() == nil
}

// Reset goes back to the shortest pause.
func (b *Backoff) Reset() {
	b.retried = false
	b.exponential.Reset()
}
