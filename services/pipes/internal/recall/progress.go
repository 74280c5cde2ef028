package recall

import (
	"cmp"
	"math"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

const (
	// A record is live if it was ingested within liveLag of its event time. One dated further ahead says nothing of
	// how far its Feed has come, unless all have been for that long. They then count as dated at their ingest.
	liveLag = time.Minute

	never   = math.MaxInt64
	longAgo = math.MinInt64
)

// shift adds to a time, and stops at the ends of the scale.
func shift(t int64, d time.Duration) int64 {
	switch sum := t + int64(d); {
	case d > 0 && sum < t:
		return never
	case d < 0 && sum > t:
		return longAgo
	default:
		return sum
	}
}

// hear notes a record's event time. Doing so twice changes nothing.
func (p *progress) hear(event int64, ingest order.Stamp) {
	if event <= int64(ingest.Add(liveLag)) {
		p.AheadSince = 0
	} else if p.AheadSince = cmp.Or(p.AheadSince, ingest); ingest < p.AheadSince.Add(liveLag) {
		return
	}
	if !p.Active {
		p.Active, p.Earliest, p.Pace = true, never, undated
	}
	switch {
	case event < int64(ingest.Add(-liveLag)):
		p.Pace = behind
	case event != int64(ingest):
		p.Pace = max(p.Pace, live)
	}
	p.Slowest = max(p.Slowest, p.Pace)
	event = min(event, int64(ingest))
	p.Newest = max(p.Newest, event)
	if event > p.Mark { // so a clock that has stopped does not hold the Mark for ever
		p.Earliest = min(p.Earliest, event)
	}
}

// tick ends one period of grace. The Mark rises only to what was the newest time a whole period ago, and stays below
// all that has come since. So neither the ranges of a split Feed nor a file in no order put a record behind it.
func (p *progress) tick() {
	mark := p.Ripe
	if p.Active {
		mark = min(mark, p.Earliest)
	}
	p.Mark = max(p.Mark, mark)
	p.Ripe = p.Newest
	p.Active = false
}

// resting reports whether another tick would change nothing.
func (p *progress) resting() bool { return !p.Active && p.Mark >= p.Ripe }

// followClock lets event time go on through a silence that has lasted since a stamp. That is right only for a Feed
// whose records are live: the rest of a history may come at any time.
func (p *progress) followClock(since order.Stamp, at pace) {
	switch at {
	case undated:
		p.Mark = max(p.Mark, int64(since))
	case live:
		p.Mark = max(p.Mark, int64(since.Add(-liveLag)))
	default:
	}
}
