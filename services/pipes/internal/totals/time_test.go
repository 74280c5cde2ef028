package totals

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

const counted = " COMPUTE n = COUNT EMIT TO FEED a.out"

// split stamps a batch again, as ranges would that each take their share of it in turn.
func split(batch []event, ranges int, random *rand.Rand) []event {
	turns, first := random.Perm(ranges), batch[0].stamp
	turn := func(e event) int { return turns[int(order.WindowOf([]byte(e.key)))*ranges/order.Windows] }
	slices.SortStableFunc(batch, func(a, b event) int { return cmp.Compare(turn(a), turn(b)) })
	for i := range batch {
		batch[i].stamp = first + int64(i)
	}
	return batch
}

func TestASplitChangesNoResult(t *testing.T) {
	for _, disorder := range []int64{1, 40} {
		play := func(ranges int) *rig {
			r := newRig(t, "WINDOW 10s WATERMARK 5s BY k = KEY"+counted)
			random, turns := rand.New(rand.NewPCG(1, 0)), rand.New(rand.NewPCG(2, 0))
			for n := int64(0); n < 1000; n += 200 {
				batch := make([]event, 200)
				for i := range batch {
					at := n + int64(i) - random.Int64N(disorder)
					batch[i] = event{at: at * second, key: fmt.Sprint(random.IntN(12)), payload: "{}"}
				}
				r.read(split(r.write(batch...), ranges, turns)...)
			}
			r.wait(time.Hour)
			return r
		}
		whole, parted := play(1), play(4)
		require.Equal(t, whole.payloads(), parted.payloads())
		require.Equal(t, whole.late(), parted.late())
		require.Equal(t, disorder > 1, whole.late() > 0, "records are late only if they were written out of order")
		if disorder == 1 {
			require.Equal(t, whole.emitted, parted.emitted, "no window is emitted before its other shares are in")
		}
	}
}

func TestARecordIsLateBehindAnotherProducerOrBehindItsOwnOfLongAgo(t *testing.T) {
	r := newRig(t, "WINDOW 10s WATERMARK 1s IDLE 1h"+counted)
	r.send(1, 100)
	r.read(r.write(event{at: 2 * second, key: "other", payload: "{}", producer: 1})...)
	require.Equal(t, 1, r.late())

	r.wait(time.Duration(2 * maxSkew))
	r.read(r.write(event{at: 50 * second, key: "other", payload: "{}"})...)
	require.Equal(t, 2, r.late())
	require.Equal(t, "0=1#1", r.results())
}

func TestADomainGoesByItsSlowestFeedThatIsNotIdle(t *testing.T) {
	r := newRig(t, "WINDOW 10s WATERMARK 1s IDLE 1m"+counted)
	r.feeds = []uuid.UUID{{0}, {1}}
	slow := func(at int64) { r.read(r.write(event{at: at * second, key: "k", payload: "{}", feed: 1})...) }
	r.send(1, 15, 25)
	require.Empty(t, r.results(), "the second Feed has yet to begin")
	slow(2)
	slow(12)
	require.Equal(t, "0=2#1", r.results())

	r.wait(59 * time.Second)
	r.send(26)
	require.Equal(t, "0=2#1", r.results())
	r.wait(time.Second)
	require.Equal(t, "0=2#1 10=2#1", r.results(), "the second Feed is idle")
	require.Zero(t, r.late())
}

func TestARecordFromTheFutureMakesNothingLate(t *testing.T) {
	r := newRig(t, "WINDOW 1m WATERMARK 30s"+counted)
	now := present / second
	r.send(now, now+1800, now, now)
	require.Zero(t, r.late())
	require.Less(t, r.Watermark(), r.now)
	r.wait(time.Hour)
	require.Equal(t, fmt.Sprintf("%d=3#1 %d=1#1", now, now+1800), r.results())
}

func TestIdlenessEmitsAWindowButKeepsIt(t *testing.T) {
	r := newRig(t, "WINDOW 10s WATERMARK 1s IDLE 2s"+counted)
	r.send(1, 2)
	r.wait(time.Hour)
	require.Equal(t, "0=2#1", r.results())
	r.restart()
	r.send(3, 12)
	require.Equal(t, "0=2#1 0=3#2", r.results())
	r.send(4)
	require.Equal(t, 1, r.late(), "it is behind the events before it")
}

func TestAWindowThatIsGoneIsNeverBegunAgain(t *testing.T) {
	r := newRig(t, "WINDOW 10s WATERMARK 1s IDLE 2s LIMIT BYTES 200"+counted)
	r.send(1, 2)
	r.wait(time.Hour)
	// Another key's record needs the room, and shows the first key no later event.
	r.read(r.write(event{at: 100 * second, key: "other", payload: "{}"})...)
	r.wait(time.Minute)
	r.restart()
	r.send(3)
	require.Equal(t, "0=2#1 100=1#1", r.results())
	require.Equal(t, 1, r.late())
}

func TestRecordsThatAreReadAgainAreNotCountedTwice(t *testing.T) {
	r := newRig(t, "COMPUTE n = COUNT")
	batch := r.write(event{key: "k", payload: "{}"}, event{key: "l", payload: "{}"})
	r.read(batch...)
	r.restart()
	r.read(batch...)
	require.Equal(t, []string{`{"n":2}`}, r.payloads())
	require.Equal(t, 2, r.late())
}

func TestASessionThatMovesOrMergesWithdrawsWhatWasEmitted(t *testing.T) {
	r := newRig(t, "SESSION 10s WATERMARK 1s GRACE 1h"+counted)
	r.send(5, 20, 100)
	require.Equal(t, "5=1#1 20=1#1", r.results())
	r.send(12, 1)
	require.Equal(t, "5=1#1 20=1#1 20=gone 5=3#2 5=gone 1=4#1", r.results())
	require.Len(t, r.rows, 2)
}

func TestWindowsFollowTheCalendar(t *testing.T) {
	const york, oslo = " ZONE 'America/New_York'", " ZONE 'Europe/Oslo'"
	for _, c := range []struct{ window, at, start, end string }{
		{"1d", "1906-04-18T13:12:00Z", "1906-04-18T00:00:00Z", "1906-04-19T00:00:00Z"},
		{"1h", "1969-12-31T23:59:59Z", "1969-12-31T23:00:00Z", "1970-01-01T00:00:00Z"},
		{"7d", "2024-02-29T12:00:00Z", "2024-02-26T00:00:00Z", "2024-03-04T00:00:00Z"},
		{"1d" + york, "2019-03-11T03:59:59Z", "2019-03-10T00:00:00-05:00", "2019-03-11T00:00:00-04:00"},
		{"1d" + york, "2019-11-04T04:30:00Z", "2019-11-03T00:00:00-04:00", "2019-11-04T00:00:00-05:00"},
		{"1h" + york, "2019-11-03T05:30:00Z", "2019-11-03T01:00:00-04:00", "2019-11-03T01:00:00-05:00"},
		{"1h" + york, "2019-11-03T06:30:00Z", "2019-11-03T01:00:00-05:00", "2019-11-03T02:00:00-05:00"},
		{"2h" + york, "2019-03-10T07:30:00Z", "2019-03-10T03:00:00-04:00", "2019-03-10T04:00:00-04:00"},
		{"1h ZONE 'Asia/Kolkata'", "2024-01-01T00:00:00Z", "2024-01-01T05:00:00+05:30", "2024-01-01T06:00:00+05:30"},
		{"1d ZONE 'Brazil/East'", "2018-11-04T12:00:00Z", "2018-11-04T01:00:00-02:00", "2018-11-05T00:00:00-02:00"},
		{"1 MONTH" + oslo, "2024-02-29T23:00:00Z", "2024-03-01T00:00:00+01:00", "2024-04-01T00:00:00+02:00"},
		{"3 MONTHS", "1969-11-15T00:00:00Z", "1969-10-01T00:00:00Z", "1970-01-01T00:00:00Z"},
		{"1 YEAR" + oslo, "2023-12-31T22:59:59Z", "2023-01-01T00:00:00+01:00", "2024-01-01T00:00:00+01:00"},
	} {
		r := newRig(t, "WINDOW "+c.window+" COMPUTE n = COUNT")
		r.send(instant(c.at) / second)
		want := fmt.Sprintf(`{"window_start":%q,"window_end":%q,"n":1}`, c.start, c.end)
		require.Equal(t, []string{want}, r.payloads(), c.window)
	}
}

func TestADayIsOneLocalDateWhereMidnightIsRepeatedOrSkipped(t *testing.T) {
	for _, name := range []string{"America/Havana", "Asia/Beirut", "America/Santiago", "Atlantic/Azores"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		date := func(at int64) string { return time.Unix(0, at).In(zone).Format(time.DateOnly) }
		for at := instant("2024-01-01T00:00:00Z"); at < instant("2025-01-01T00:00:00Z"); at += day / 48 {
			c := calendar{width: day, step: day, zone: zone}
			windows, err := c.windows(nil, at)
			require.NoError(t, err)
			require.Len(t, windows, 1)
			w, own := windows[0], date(at)
			whole := date(w.start-1) < own && date(w.start) == own && date(w.end-1) == own && date(w.end) > own
			require.True(t, whole && w.start <= at && at < w.end, "%s on %s", name, own)
		}
	}
}

func TestWindowsThatNeverCloseGiveWayAtTheLimit(t *testing.T) {
	const days = 1000
	for window, rows := range map[string]int{"WINDOW 1d": days, "WINDOW 2d SLIDE 1d": days + 1, "SESSION 1h": days} {
		r := newRig(t, window+" LIMIT BYTES 1500"+counted)
		for n := range int64(days) {
			r.send(n * day / second)
			if n%100 == 0 {
				r.restart()
			}
		}
		r.send((days - 3) * day / second)
		require.Empty(t, r.refused, window)
		require.Len(t, r.rows, rows, window)

		whole := r.payloads()
		held, _ := r.Size()
		r.send(0, int64(days-held-1)*day/second)
		require.Equal(t, []error{errGaveWay, errGaveWay}, r.refused, window)
		require.Equal(t, whole, r.payloads(), window)
	}
}

func TestThePresentWindowDoesNotGiveWayToOneFromTheFuture(t *testing.T) {
	r := newRig(t, "WINDOW 1h LIMIT BYTES 200"+counted)
	now := present / second
	r.send(now, now+7200, now)
	require.Equal(t, []error{errByteLimit}, r.refused)
}

func TestASplitChangesNoFirstOrLastOfRecordsWithoutATime(t *testing.T) {
	for seed := range uint64(4) {
		r := newRig(t, "COMPUTE first = FIRST JSON n, last = LAST JSON n")
		batch := make([]event, 50)
		for i := range batch {
			batch[i] = event{key: fmt.Sprint(i), payload: fmt.Sprintf(`{"n":%d}`, i)}
		}
		for i, e := range split(r.write(batch...), 4, rand.New(rand.NewPCG(seed, 0))) {
			batch[i].at = e.stamp
		}
		r.read(batch...)
		require.Equal(t, []string{`{"first":0,"last":49}`}, r.payloads())
	}
}
