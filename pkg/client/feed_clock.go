package client

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// feedClock tells the time by a Feed's clock, which this machine's need not agree with. An unnamed Producer
// dates its batches by it, and so is served even by a range that has forgotten it. The zero value gives no dates.
type feedClock struct {
	stamp      order.Stamp
	observedAt time.Time
}

// observe takes a time from the Feed, if the clock is in use. It never sets the clock back: a receipt that
// waited in a socket while the machine was suspended tells a time that is long past.
func (c *feedClock) observe(stamp order.Stamp, now time.Time) {
	if c.stamp != 0 && stamp != 0 {
		c.stamp, c.observedAt = max(stamp, c.date(now)), now
	}
}

// date errs on the late side, which only has the Feed remember the Producer for longer. The monotonic
// clock stands still while a machine is suspended, and the wall clock may be set back.
func (c *feedClock) date(now time.Time) order.Stamp {
	if c.stamp == 0 {
		return 0
	}
	return c.stamp.Add(max(now.Sub(c.observedAt), now.Round(0).Sub(c.observedAt.Round(0))))
}
