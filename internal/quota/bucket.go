package quota

import (
	"math"
	"time"
)

const (
	// burst is how much of its rate a bucket lets through at once.
	burst = time.Second
	// maxWait keeps a wait within what a Duration holds, whatever the debt.
	maxWait = 24 * time.Hour
)

// bucket is a leaky bucket of bytes. It takes any amount while it is below its brim, which is one burst at the
// present rate. So a request of any size gets through, and those that follow wait for it to drain.
//
// It keeps the level and not the room that is left, so a process whose share of a rate shrinks pays for what it took
// while it had more. It touches no clock.
type bucket struct {
	// rate is in bytes a second.
	rate  float64
	level float64
	at    time.Time
}

// drain brings the level up to date, and goes on at the given rate.
func (b *bucket) drain(now time.Time, rate float64) {
	if now.After(b.at) {
		b.level = max(b.level-b.rate*now.Sub(b.at).Seconds(), 0)
		b.at = now
	}
	if rate == 0 {
		b.level = 0
	}
	b.rate = rate
}

// add never refuses. A bucket without a rate stays empty.
func (b *bucket) add(bytes int) {
	if b.rate > 0 {
		b.level += float64(bytes)
	}
}

func (b *bucket) full() bool { return b.rate > 0 && b.level >= b.rate*burst.Seconds() }

// timeTo is how long the bucket takes to drain to a fraction of its brim.
func (b *bucket) timeTo(fraction float64) time.Duration {
	if b.rate == 0 {
		return 0
	}
	seconds := min(b.level/b.rate-fraction*burst.Seconds(), maxWait.Seconds())
	return time.Duration(math.Ceil(max(seconds, 0)*1000)) * time.Millisecond
}
