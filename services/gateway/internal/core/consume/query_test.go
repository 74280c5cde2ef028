package consume

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (w *world) query(request api.QueryRecords) (*Page, api.MatchInfo) {
	request.Feed = orders
	page, info, err := w.service.Query(w.Context(), request, nil)
	require.NoError(w, err)
	return page, info
}

// queryAll gives the payloads of all a query's pages.
func (w *world) queryAll(request api.QueryRecords) string {
	var words []string
	for {
		page, info := w.query(request)
		words = append(words, strings.Fields(payloads(page.Records()))...)
		switch {
		case info.Done:
			return strings.Join(words, " ")
		case request.Reverse:
			request.Through = info.Next
		default:
			request.After = info.Next
		}
	}
}

func TestAQueryInPagesOrInReverseGivesWhatAPlainFilterDoes(t *testing.T) {
	inWorld(t, func(w *world) {
		random := rand.New(rand.NewPCG(1, 0))
		w.write(orders, "gone gone")
		w.expire(orders)
		for i := range 80 {
			w.append(orders, api.Content{Key: fmt.Append(nil, random.IntN(4)), Payload: fmt.Append(nil, i)})
		}
		all := slices.Collect(w.fetch(api.Fetch{}).Records())
		for range 200 {
			request := api.QueryRecords{Limit: 1 + random.Int64N(12), Reverse: random.IntN(2) == 0}
			from, to, every := 0, len(all), 1+random.IntN(5)
			if every > 1 {
				request.Where = fmt.Sprintf("payload %% %d == 0", every)
			}
			if random.IntN(2) == 0 {
				request.Key = fmt.Append(nil, random.IntN(5))
			}
			if random.IntN(2) == 0 {
				from, to = 1+random.IntN(len(all)), 1+random.IntN(len(all))
				request.After, request.Through = all[from-1].Cursor, all[to-1].Cursor
			}
			var want []string
			for i := from; i < to; i++ {
				if i%every == 0 && (request.Key == nil || string(request.Key) == string(all[i].Key)) {
					want = append(want, fmt.Sprint(i))
				}
			}
			if request.Reverse {
				slices.Reverse(want)
			}
			require.Equal(w, strings.Join(want, " "), w.queryAll(request), "%+v", request)
		}
	})
}

func TestAQueryTellsOfTheRecordsThatItsFilterCannotJudge(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, `{"n":2} {"n":"two"} plain {}`)
		w.append(orders, api.Content{Key: []byte("k"), Metadata: map[string][]byte{api.Tombstone: []byte("true")}})
		page, info := w.query(api.QueryRecords{Where: "payload.n > 1"})
		require.Equal(w, `{"n":2}`, payloads(page.Records()))
		require.Len(w, info.Warnings, 1)
		require.EqualValues(w, 2, info.Warnings[0].Count, "neither null nor a tombstone is a failure")
	})
}

func TestAQueryThatFindsNothingIsChargedForWhatItRead(t *testing.T) {
	for _, request := range []api.QueryRecords{{Where: `key == "other"`}, {Key: []byte("other"), Reverse: true}} {
		inWorld(t, func(w *world) {
			w.limitReads()
			page, info := w.query(request)
			require.Zero(w, page.Len())
			require.False(w, info.Done)
			require.ErrorIs(w, w.service.Quotas.Admit(w.feedID(orders), quota.Read), api.RateLimited)
		})
	}
}

func TestAQueryDoesNotStepOverRecordsThatExpiredBetweenItsPages(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a1 a2 a3")
		_, forward := w.query(api.QueryRecords{Limit: 1})
		_, back := w.query(api.QueryRecords{Limit: 1, Reverse: true})
		w.expire(orders)
		w.write(orders, "a4")

		_, _, err := w.service.Query(w.Context(), api.QueryRecords{Feed: orders, After: forward.Next}, nil)
		require.ErrorIs(w, err, api.CursorExpired)
		require.Empty(w, w.queryAll(api.QueryRecords{Through: back.Next, Reverse: true}), "it ends at what is kept")
	})
}

func TestAQueryWaitsForARecordThatMatches(t *testing.T) {
	inWorld(t, func(w *world) {
		time.AfterFunc(time.Second, func() { w.write(orders, "b1") })
		time.AfterFunc(2*time.Second, func() { w.write(orders, "a1") })
		page, _ := w.query(api.QueryRecords{Key: []byte("a"), WaitMillis: 5000})
		require.Equal(w, "a1", payloads(page.Records()))
	})
}

func TestAQueryOfAFeedThatHasPartlyExpiredGivesWhatIsKept(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a1 a2 b3 a4 b5 a6")
		all, id := slices.Collect(w.fetch(api.Fetch{}).Records()), w.feedID(orders)
		w.change(func() {
			head := w.heads[id]
			head.Expired = w.records[id][1].First
			w.heads[id], w.records[id] = head, w.records[id][2:]
		})
		for want, request := range map[string]api.QueryRecords{
			"b3 a4 b5 a6": {},
			"a6 b5 a4 b3": {Reverse: true},
			"a4 a6":       {Key: []byte("a")},
			"a6 a4":       {Key: []byte("a"), Reverse: true},
			"b3 b5":       {Where: `key == "b"`, After: all[1].Cursor},
			"b5 b3":       {Where: `key == "b"`, After: all[1].Cursor, Reverse: true},
			"":            {Through: all[0].Cursor},
		} {
			request.Limit = 1
			require.Equal(w, want, w.queryAll(request))
		}
		for _, reverse := range []bool{false, true} {
			request := api.QueryRecords{Feed: orders, After: all[0].Cursor, Reverse: reverse}
			_, _, err := w.service.Query(w.Context(), request, nil)
			require.ErrorIs(w, err, api.CursorExpired)
		}
	})
}

func TestAScanGoesOnPastPagesThatEndEarly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a1")
		w.append(orders, api.Content{Key: []byte("b"), Payload: make([]byte, maxQueriedBytes)})
		w.write(orders, "a2 a3")
		scan := func(query api.QueryRecords) (words, message string) {
			query.Feed, query.Where = orders, `key == "a"`
			result, err := w.service.Scan(w.Context(), w.State(), api.ScanFeed{QueryRecords: query})
			require.NoError(w, err)
			var found api.Matches
			require.NoError(w, json.Unmarshal(result.Data, &found))
			return payloads(slices.Values(found.Records)), result.Message
		}
		words, message := scan(api.QueryRecords{Reverse: true})
		require.Equal(w, "a3 a2 a1", words)
		require.NotContains(w, message, "more")
		words, message = scan(api.QueryRecords{Limit: 2})
		require.Equal(w, "a1 a2", words)
		require.Contains(w, message, "more may follow AFTER ")
	})
}
