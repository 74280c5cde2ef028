package operate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// today is when the records of these tests are ingested. Unless they are live, they are dated years before.
var today = order.Stamp(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())

const (
	joinOnID = "FROM FEED a.f TIME JSON at JOIN FEED a.g ON JSON id = JSON id WITHIN 10s "
	toPairs  = ` SELECT '[payload.n, matched ? row.n : -1]' TO FEED a.out`
)

// dated is a record whose id is one of a few values, each spelled in several ways, or else null.
type dated struct {
	n, value, second int
	feed             uuid.UUID
}

const nullValue = 0

func (d dated) payload() string {
	at := time.Unix(int64(d.second), 0).UTC().Format(time.RFC3339)
	id := []string{`,"id":%d`, `,"id":%d.0`, `,"id":%de0`}[d.n%3]
	if d.value == nullValue {
		id = []string{`,"id":null,"x":%d`, `,"x":%d`}[d.n%2]
	}
	return fmt.Sprintf(`{"n":%d,"at":%q`+id+`}`, d.n, at, d.value)
}

func (d dated) near(other dated) bool {
	return d.value != nullValue && d.value == other.value && max(d.second-other.second, other.second-d.second) <= 10
}

// datedRecords lie on both sides of 1970.
func datedRecords(random *rand.Rand, feeds ...uuid.UUID) (records []dated) {
	for n := range 20 + random.IntN(60) {
		records = append(records, dated{n, random.IntN(5), random.IntN(200) - 100, feeds[random.IntN(len(feeds))]})
	}
	return records
}

// arrivals ingests the records in order, with pauses of up to a minute.
func arrivals(random *rand.Rand, records []dated) (inputs []Input) {
	now := today
	for _, record := range records {
		now = now.Add(1 + time.Duration(random.Int64N(int64(time.Minute))))
		inputs = append(inputs, arriving(record.feed, now, record.payload()))
	}
	return inputs
}

// plainJoin gives the pairs, and the records of the source that are in none.
func plainJoin(records []dated) (pairs [][2]int, alone []dated) {
	for _, record := range records {
		before := len(pairs)
		for _, row := range records {
			if record.feed == firstFeed && row.feed == secondFeed && record.near(row) {
				pairs = append(pairs, [2]int{record.n, row.n})
			}
		}
		if record.feed == firstFeed && len(pairs) == before {
			alone = append(alone, record)
		}
	}
	return pairs, alone
}

func decodedPayloads[T any](r *roughRun, outlet journal.Outlet) (all []T) {
	for _, record := range r.written[outlet] {
		var decoded T
		require.NoError(r.t, json.Unmarshal(record.Payload, &decoded))
		all = append(all, decoded)
	}
	return all
}

func forSeeds(t *testing.T, seeds uint64, test func(t *testing.T, seed uint64)) {
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
	}
}

func TestAJoinGivesEveryPairInWhateverOrderRecordsCome(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, seed uint64) {
		r := newRoughRun(t, seed, joinOnID+"IDLE 1h"+toPairs)
		records := datedRecords(r.random, firstFeed, secondFeed)
		r.work(arrivals(r.random, records), today.Add(5*time.Hour))

		pairs, alone := plainJoin(records)
		require.ElementsMatch(t, pairs, decodedPayloads[[2]int](r, journal.Output))
		require.EqualValues(t, len(alone), r.at.Counts.Missed)
		require.Zero(t, r.at.Counts.Rejected+r.at.Counts.Waiting)
	})
}

func TestAMissIsDecidedOnlyOnceTheOtherFeedHasPassedIt(t *testing.T) {
	forSeeds(t, 90, func(t *testing.T, seed uint64) {
		r := newRoughRun(t, seed, joinOnID+"MISS FORWARD"+toPairs)
		records := datedRecords(r.random, firstFeed, secondFeed)
		// Each Feed is in order of time. They come side by side, or one wholly before the other.
		slices.SortFunc(records, func(a, b dated) int {
			return cmp.Or((int(seed%3)-1)*slices.Compare(a.feed[:], b.feed[:]), a.second-b.second)
		})
		records = append(records, dated{n: 1000, second: 200, feed: secondFeed})
		r.work(arrivals(r.random, records), today.Add(5*time.Hour))

		pairs, alone := plainJoin(records)
		for _, record := range alone {
			pairs = append(pairs, [2]int{record.n, -1})
		}
		require.ElementsMatch(t, pairs, decodedPayloads[[2]int](r, journal.Output))
		require.EqualValues(t, len(alone), r.at.Counts.Unmatched)
	})
}

func TestTheTotalsOfAJoinAreThoseOfItsPairs(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, seed uint64) {
		r := newRoughRun(t, seed, joinOnID+`IDLE 1h WHERE 'row.n % 4 != 0' SELECT '{"n": row.n}' `+
			"WINDOW 20s WATERMARK 1s COMPUTE total = SUM JSON n EMIT TO FEED a.out")
		records := datedRecords(r.random, firstFeed, secondFeed)
		byNumber := slices.Clone(records)
		slices.SortFunc(records, func(a, b dated) int {
			return cmp.Or(int(seed%2)*slices.Compare(a.feed[:], b.feed[:]), a.second-b.second)
		})
		r.work(arrivals(r.random, records), today.Add(5*time.Hour))

		want, got := map[int64]int{}, map[int64]int{}
		pairs, _ := plainJoin(records)
		for _, pair := range pairs {
			if pair[1]%4 != 0 {
				want[int64(byNumber[pair[0]].second+100)/20*20-100] += pair[1]
			}
		}
		type result struct {
			Start time.Time `json:"window_start"`
			Total int       `json:"total"`
		}
		results := decodedPayloads[result](r, journal.Output)
		for _, result := range results {
			got[result.Start.Unix()] = result.Total
		}
		require.Equal(t, want, got)
		require.Len(t, results, len(want), "no window closes while a pair may yet fall in it")
		require.Zero(t, r.at.Counts.Rejected)
	})
}

func TestAJoinAtItsLimitLosesNoPairInSilence(t *testing.T) {
	var rejects uint64
	forSeeds(t, 60, func(t *testing.T, seed uint64) {
		r := newRoughRun(t, seed, joinOnID+"LIMIT BYTES 2000"+toPairs)
		records := datedRecords(r.random, firstFeed, secondFeed)
		for _, in := range arrivals(r.random, records) {
			r.work([]Input{in}, 0)
			_, bytes := r.chain.Size()
			require.Less(t, bytes, int64(2500))
		}
		rejected := map[int]bool{}
		for _, reject := range decodedPayloads[struct{ N int }](r, journal.Rejects) {
			rejected[reject.N] = true
		}
		pairs, _ := plainJoin(records)
		pairs = slices.DeleteFunc(pairs, func(pair [2]int) bool { return rejected[pair[0]] || rejected[pair[1]] })
		require.ElementsMatch(t, pairs, decodedPayloads[[2]int](r, journal.Output))
		rejects += r.at.Counts.Rejected
	})
	require.Positive(t, rejects)
}

func TestARetryMakesJustThePairsThatFailed(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, seed uint64) {
		const from = "DEDUPLICATE BY JSON n WITHIN 1s "
		r := newRoughRun(t, seed, joinOnID+from+`WHERE '1 / ((payload.n + row.n) % 7) >= 0'`+toPairs)
		records := datedRecords(r.random, firstFeed, secondFeed)
		r.work(arrivals(r.random, records), 0)
		require.Len(t, r.written[journal.Rejects], int(r.at.Counts.Rejected))
		r.define(joinOnID + from + toPairs)
		r.retry()

		pairs, _ := plainJoin(records)
		require.ElementsMatch(t, pairs, decodedPayloads[[2]int](r, journal.Output))
		require.Zero(t, r.at.Counts.Rejected)
	})
}

func TestABadRecordTakesNoPairFromTheOthersOfItsValue(t *testing.T) {
	r := newRoughRun(t, 1, "FROM FEED a.f JOIN FEED a.g ON JSON id = KEY WITHIN 1m "+
		"SELECT 'payload.fare + row.tip' TO FEED a.out")
	r.work([]Input{
		arriving(firstFeed, today+1, `{"id":"k","fare":"free"}`),
		arriving(firstFeed, today+2, `{"id":"k","fare":7}`),
		arriving(secondFeed, today+3, `{"tip":2}`),
	}, 0)
	require.Equal(t, []string{"9"}, r.payloads(journal.Output))
	require.Equal(t, []string{`{"id":"k","fare":"free"}`}, r.payloads(journal.Rejects))
	cursor := api.Cursor(r.written[journal.Rejects][0].Metadata[api.RejectCursor])
	require.Equal(t, arriving(firstFeed, today+1, "").Place().Cursor(firstFeed), cursor)
}

func TestTheClockEndsTheWaitOfALiveRecordButNotOfHistory(t *testing.T) {
	const rest = "JOIN FEED a.g ON JSON id = JSON id WITHIN 1m MISS QUARANTINE a.bad TO FEED a.out"
	record := arriving(firstFeed, today, `{"id":1,"at":"2019-01-01T00:00:00Z"}`)

	live := newRoughRun(t, 1, "FROM FEED a.f "+rest)
	live.work([]Input{record}, today.Add(time.Minute))
	require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Waiting: 1}, live.at.Counts)
	live.work(nil, today.Add(90*time.Second))
	require.Equal(t, api.PipeCounts{Consumed: 1, Missed: 1, Quarantined: 1}, live.at.Counts)
	live.work(nil, today.Add(26*time.Hour))
	held, _ := live.chain.Size()
	require.Zero(t, held)

	history := newRoughRun(t, 1, "FROM FEED a.f TIME JSON at "+rest)
	history.work([]Input{record}, today.Add(100*time.Hour))
	require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Waiting: 1}, history.at.Counts)
}

func TestATombstonePassesDeduplicationAndAJoin(t *testing.T) {
	r := newRoughRun(t, 1, "FROM FEED a.f DEDUPLICATE BY KEY WITHIN 1m "+
		"JOIN FEED a.g ON KEY = KEY WITHIN 1m TO FEED a.out")
	deleting := func(feed uuid.UUID, ingest order.Stamp) Input {
		in := arriving(feed, ingest, "")
		in.Batch = batchOfOne(api.Content{Key: []byte("k"), Metadata: tombstoneMetadata})
		return in
	}
	r.work([]Input{
		arriving(firstFeed, today+1, "order"), deleting(secondFeed, today+2),
		arriving(secondFeed, today+3, "payment"), deleting(firstFeed, today+4),
	}, 0)
	out := r.written[journal.Output]
	require.Len(t, out, 2)
	require.Equal(t, map[string][]byte{api.JoinMatched: yes, api.JoinPayload: []byte("payment")}, out[0].Metadata)
	require.Equal(t, tombstoneMetadata, out[1].Metadata)
}

func TestDeduplicationKeepsTheFirstOfThoseThatAreNear(t *testing.T) {
	forSeeds(t, 80, func(t *testing.T, seed uint64) {
		limit := []string{"", " LIMIT BYTES 1000"}[seed%2]
		r := newRoughRun(t, seed, "FROM FEED a.f TIME JSON at DEDUPLICATE BY JSON id WITHIN 10s"+limit+
			" SELECT 'payload.n' TO FEED a.out")
		records := datedRecords(r.random, firstFeed)
		r.work(arrivals(r.random, records), 0)

		rejects := decodedPayloads[struct{ N int }](r, journal.Rejects)
		var passed []dated
		var want []int
		for _, record := range records {
			if !slices.ContainsFunc(passed, record.near) && !slices.Contains(rejects, struct{ N int }{record.n}) {
				passed, want = append(passed, record), append(want, record.n)
			}
		}
		require.Equal(t, want, decodedPayloads[int](r, journal.Output))
		require.Equal(t, limit != "", len(rejects) > 0)
	})
}

func TestARejectedRecordMakesNoDuplicateOfTheNext(t *testing.T) {
	r := newRoughRun(t, 1, "FROM FEED a.f DEDUPLICATE BY JSON id WITHIN 1m COMPUTE total = SUM JSON n")
	r.work([]Input{
		arriving(firstFeed, today+1, `{"id":1,"n":"many"}`),
		arriving(firstFeed, today+2, `{"id":1,"n":2}`),
		arriving(firstFeed, today+3, `{"id":1,"n":3}`),
	}, 0)
	require.Equal(t, map[string]string{"total": `{"total":2}`}, r.table)
}

func TestDeduplicationGoesOnThoughEveryRecordIsDatedAhead(t *testing.T) {
	r := newRoughRun(t, 1, "FROM FEED a.f TIME JSON at DEDUPLICATE BY JSON id WITHIN 1m LIMIT BYTES 5000 TO FEED a.out")
	const count = 100
	for id := range count {
		ingest := today.Add(time.Duration(id) * time.Minute)
		payload := fmt.Sprintf(`{"id":%d,"at":%d}`, id, int64(ingest.Add(5*time.Minute)))
		r.work([]Input{arriving(firstFeed, ingest, payload), arriving(firstFeed, ingest+1, payload)}, 0)
	}
	require.Equal(t, api.PipeCounts{Consumed: 2 * count, Used: count, Filtered: count, Written: count}, r.at.Counts)
}

func ingested(after time.Duration, d dated) Input {
	return arriving(d.feed, today.Add(after), d.payload())
}

func TestAJoinOfHistoryGivesItsWholeAnswerOnceBothFeedsAreSilent(t *testing.T) {
	for last, patience := range map[int]time.Duration{5: time.Minute, 500: time.Hour} {
		r := newRoughRun(t, 1, joinOnID+"MISS FORWARD WINDOW 1h WATERMARK 1s COMPUTE n = COUNT EMIT TO FEED a.out")
		r.work([]Input{
			ingested(1, dated{1, 1, 0, firstFeed}), ingested(2, dated{2, 2, last, firstFeed}),
			ingested(3, dated{3, 1, 1, secondFeed}),
		}, today.Add(patience-time.Second))
		require.EqualValues(t, 1, r.at.Counts.Waiting)

		r.work(nil, today.Add(patience+10*time.Second))
		require.Zero(t, r.at.Counts.Waiting)
		r.work(nil, today.Add(2*time.Hour))
		require.Equal(t, []struct{ N int }{{2}}, decodedPayloads[struct{ N int }](r, journal.Output))
	}
}

func TestARowThatComesAfterAForwardedMissIsLate(t *testing.T) {
	r := newRoughRun(t, 1, joinOnID+"MISS FORWARD"+toPairs)
	r.work([]Input{
		ingested(1, dated{1, 1, 0, firstFeed}), ingested(2, dated{2, 2, 100, secondFeed}),
		ingested(time.Hour, dated{3, 1, 1, secondFeed}),
	}, 0)
	require.Equal(t, []string{"[1,-1]"}, r.payloads(journal.Output))
	require.EqualValues(t, 1, r.at.Counts.Late)
	r.retry()
	require.Equal(t, []string{"[1,-1]", "[1,3]"}, r.payloads(journal.Output))
}
