package host

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// minDuePause gathers the rows that expire close together, since closing a time costs storage a log entry.
const minDuePause = 100 * time.Millisecond

// feedClock carries on from a reading of the clock that stamps a Feed's records. Rows expire by that, and not by this
// node's, which stands in only until there is a reading.
type feedClock struct {
	reading order.Stamp
	readAt  time.Time
}

func (c feedClock) now() order.Stamp {
	if c.readAt.IsZero() {
		return order.Stamp(time.Now().UnixNano())
	}
	return c.reading.Add(time.Since(c.readAt))
}

func (c feedClock) stale() bool { return time.Since(c.readAt) > recheckInterval }

// patience is how long a follower may wait for a record, when something is due at a time, or at none.
func (c feedClock) patience(due order.Stamp) time.Duration {
	if due == 0 {
		return recheckInterval
	}
	return min(max(time.Duration(due-c.now()), minDuePause), recheckInterval)
}

func (r *replica) readClock() (order.Stamp, error) {
	now, err := r.host.router.Now(r.ctx, r.row.Feed)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.latest.clock = feedClock{now, time.Now()}
	}
	return now, err
}
