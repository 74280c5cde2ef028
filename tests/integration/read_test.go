package integration

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestFetchOptions(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		empty := httpPost(t, tc.endpoints[0]+api.RouteTemporaryFetch, jsonOf(t, api.Fetch{Feed: feed, NewOnly: true}))
		require.JSONEq(t, `{"records":[],"next_cursor":null}`, string(empty.body))

		var cursors []api.Cursor
		for i, eventTime := range []api.Nanos{50, 10, 40, 20, 30, 60} {
			record := content(fmt.Sprint("key", i), fmt.Sprint(i))
			record.EventTime = &eventTime
			cursors = append(cursors, tc.put(t, feed, record).Cursor)
		}
		for _, c := range []struct {
			request api.Fetch
			want    string
			next    int
		}{
			{api.Fetch{}, "0 1 2 3 4 5", 5},
			{api.Fetch{Limit: 2, After: cursors[0]}, "1 2", 2},
			{api.Fetch{Limit: 1 << 40, After: cursors[5]}, "", 5},
			{api.Fetch{After: cursors[5], WaitMillis: 20}, "", 5},
			{api.Fetch{Tail: true, Limit: 2}, "4 5", 5},
			{api.Fetch{Tail: true, Limit: 4, After: cursors[3]}, "4 5", 5},
			{api.Fetch{NewOnly: true, Tail: true, WaitMillis: 30_000}, "", 5},
			{api.Fetch{AfterEventTime: new(api.Nanos(30)), Limit: 3, Tail: true}, "0 2 4", 4},
		} {
			c.request.Feed = feed
			page := tc.fetchPage(t, c.request)
			require.Equal(t, c.want, payloads(page.Records), "%+v", c.request)
			require.Equal(t, cursors[c.next], *page.NextCursor, "%+v", c.request)
		}
		query := fmt.Sprintf("%s%s?feed=%s&after=%s&limit=2", tc.endpoints[2], api.RouteFeedRecords, feed, cursors[2])
		listed := httpGet(t, query)
		require.Equal(t, "3 4", payloads(decodeJSON[[]api.Record](t, listed.body)))
	})
}

func TestACursorFromTheFutureIsRefusedAndClosesNothing(t *testing.T) {
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "1"))
	first := tc.readAll(t, feed)[0]
	const century = 3e18
	future := order.Position{Stamp: order.Stamp(first.IngestTime) + century}
	_, err := tc.Fetch(t.Context(), api.Fetch{Feed: feed, After: future.Cursor(first.Source.FeedID)})
	require.ErrorIs(t, err, api.InvalidCursor)

	tc.put(t, feed, content("k", "2"))
	require.Less(t, tc.readAll(t, feed)[1].IngestTime, first.IngestTime+century)
}

func TestALongPollIsWokenByAMatchingRecord(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		var poll errgroup.Group
		var page api.Page
		poll.Go(func() (err error) {
			request := api.Fetch{Feed: feed, WaitMillis: 30_000, AfterEventTime: new(api.Nanos(10))}
			page, err = tc.Fetch(t.Context(), request)
			return err
		})
		for eventTime := range api.Nanos(11) {
			record := content(fmt.Sprint(eventTime), fmt.Sprint(eventTime))
			record.EventTime = &eventTime
			tc.put(t, feed, record)
		}
		require.NoError(t, poll.Wait())
		require.Equal(t, "10", payloads(page.Records))
	})
}

// Readers that follow the Feed while four Producers race must see exactly what a
// reader sees afterwards. Without closed time, they would pass over late commits.
func TestEveryReadGivesTheSameOrder(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		const producers, each = 4, 3000
		feed := tc.newFeed(t)
		ctx, cancel := context.WithTimeout(t.Context(), longWait)
		defer cancel()
		var all errgroup.Group
		var streamed, polled []api.Cursor
		all.Go(func() error {
			for record, err := range tc.Records(ctx, api.StreamRead{Feed: feed, Follow: true}) {
				streamed = append(streamed, record.Cursor)
				if err != nil || len(streamed) == producers*each {
					return err
				}
			}
			return nil
		})
		all.Go(func() error {
			for request := (api.Fetch{Feed: feed, Limit: 333, WaitMillis: 1000}); len(polled) < producers*each; {
				page, err := tc.Fetch(ctx, request)
				if err != nil {
					return err
				}
				for _, record := range page.Records {
					polled = append(polled, record.Cursor)
					request.After = record.Cursor
				}
			}
			return nil
		})
		for range producers {
			p := tc.newProducer(t, client.ProducerConfig{Feed: feed, BatchBytes: 2000, BufferBytes: 8000})
			all.Go(func() error { return sendNumbered(ctx, p, 0, each, false) })
		}
		require.NoError(t, all.Wait())

		records := tc.readAll(t, feed)
		var final []api.Cursor
		for _, record := range records {
			final = append(final, record.Cursor)
		}
		require.Equal(t, final, streamed)
		require.Equal(t, final, polled)
		requireKeyOrder(t, records)
		tail := tc.fetchPage(t, api.Fetch{Feed: feed, Tail: true, Limit: 777})
		require.Equal(t, payloads(records[len(records)-777:]), payloads(tail.Records))
	})
}
