package totals

import (
	"errors"
	"math"
	"time"
)

// Times are nanoseconds since 1970. dawn is before every time, and never after it.
const (
	dawn  = math.MinInt64
	never = math.MaxInt64

	day  = int64(24 * time.Hour)
	week = 7 * day
	// firstMonday is 5 January 1970.
	firstMonday = 4 * day
)

// plus adds a duration that is not negative, and stops at never.
func plus(t, d int64) int64 {
	if t > never-d {
		return never
	}
	return t + d
}

// minus takes off a duration that is not negative, and stops at dawn.
func minus(t, d int64) int64 {
	if t < dawn+d {
		return dawn
	}
	return t - d
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// span is a window: from start, up to but not including end.
type span struct{ start, end int64 }

var errTimeRange = errors.New("its window does not lie within the years 1678 to 2262")

// calendar cuts time into windows. Window k begins when the zone's clocks first show k steps after the origin, or k
// times so many months after 1970. So a day on which they change is 23 or 25 hours long.
type calendar struct {
	width, step, origin int64
	months              int64
	// zone is nil for UTC.
	zone *time.Location
	// recent is the last window that was found by the zone's clocks, if windows do not overlap.
	recent span
}

// windows appends those that hold a time, the latest first.
func (c *calendar) windows(to []span, at int64) ([]span, error) {
	if c.zone == nil && c.months == 0 {
		return c.even(to, at, c.origin)
	}
	if c.recent.start <= at && at < c.recent.end {
		return append(to, c.recent), nil
	}
	reach := plus(plus(c.width, c.step), (c.months+1)*31*day)
	if minus(at, reach) == dawn || plus(at, reach) == never {
		return to, errTimeRange
	}
	if c.months == 0 && int64(time.Hour)%c.step == 0 {
		// An hour that the clocks repeat has windows of its own, as with PostgreSQL's date_trunc.
		return c.even(to, at, -c.offset(at))
	}
	return c.byClocks(to, at), nil
}

// even gives windows of one length, of which one begins at the origin.
func (c *calendar) even(to []span, at, origin int64) ([]span, error) {
	into := (at%c.step - origin%c.step) % c.step
	if into < 0 {
		into += c.step
	}
	for ; into < c.width; into = plus(into, c.step) {
		start := minus(at, into)
		if start == dawn {
			return to, errTimeRange
		}
		to = append(to, span{start, plus(start, c.width)})
	}
	return to, nil
}

func (c *calendar) byClocks(to []span, at int64) []span {
	k := c.index(at + c.offset(at))
	for c.window(k+1).start <= at { // the clocks have gone back over a window's start
		k++
	}
	later := int64(never)
	for w := c.window(k); w.end > at; w = c.window(k) {
		if w.start < later { // otherwise the clocks skipped its start
			to = append(to, w)
		}
		if c.width == c.step {
			c.recent = w
			break
		}
		later = w.start
		k--
	}
	return to
}

// index numbers the last window to begin by a reading of the clocks.
func (c *calendar) index(wall int64) int64 {
	if c.months == 0 {
		return floorDiv(wall-c.origin, c.step)
	}
	year, month, _ := time.Unix(0, wall).UTC().Date()
	return floorDiv(int64(year-1970)*12+int64(month-time.January), c.months)
}

func (c *calendar) window(k int64) span {
	if c.months == 0 {
		wall := c.origin + k*c.step
		return span{c.firstShows(wall), c.firstShows(plus(wall, c.width))}
	}
	begins := func(k int64) int64 {
		return c.firstShows(time.Date(1970, time.January+time.Month(k*c.months), 1, 0, 0, 0, 0, time.UTC).UnixNano())
	}
	return span{begins(k), begins(k + 1)}
}

// firstShows is when the clocks first show a reading, or jump over it.
func (c *calendar) firstShows(wall int64) int64 {
	before, after := c.offset(wall-day), c.offset(wall+day)
	for _, offset := range [...]int64{before, after} {
		if c.offset(wall-offset) == offset {
			return wall - offset
		}
	}
	jump, _ := time.Unix(0, wall-before).In(c.zone).ZoneBounds()
	return jump.UnixNano()
}

func (c *calendar) offset(at int64) int64 {
	if c.zone == nil {
		return 0
	}
	_, seconds := time.Unix(0, at).In(c.zone).Zone()
	return int64(seconds) * int64(time.Second)
}

// appendTime writes RFC 3339 with the zone's offset, or in UTC if that offset has seconds, which it cannot spell.
func (c *calendar) appendTime(to []byte, at int64) []byte {
	t := time.Unix(0, at).UTC()
	if c.zone != nil && c.offset(at)%int64(time.Minute) == 0 {
		t = t.In(c.zone)
	}
	return t.AppendFormat(to, time.RFC3339Nano)
}
