package integration

import (
	"fmt"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestASealedFeedEndsAtItsLastCursor(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newWriter(t)
		first := api.WriterAppend{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: content("a", "1")}
		_, err := tc.Append(t.Context(), first)
		require.NoError(t, err)
		last := tc.put(t, feed, content("b", "2")).Cursor
		require.False(t, tc.fetchPage(t, api.Fetch{Feed: feed}).Sealed)

		polled := make(chan api.Page)
		go func() {
			page, err := tc.Fetch(t.Context(), api.Fetch{Feed: feed, After: last, WaitMillis: api.MaxWaitMillis})
			assert.NoError(t, err)
			polled <- page
		}()
		for range 2 {
			sealed, err := tc.SealFeed(t.Context(), feed)
			require.NoError(t, err)
			require.True(t, sealed.Sealed)
			require.Equal(t, &last, sealed.LastCursor)
			described, err := tc.DescribeFeed(t.Context(), feed)
			require.NoError(t, err)
			require.Equal(t, sealed, described)
		}
		require.True(t, (<-polled).Sealed)
		for limit, ends := range map[int64]bool{1: false, 2: true, 3: true} {
			require.Equal(t, ends, tc.fetchPage(t, api.Fetch{Feed: feed, Limit: limit}).Sealed, "limit %d", limit)
		}

		retried, err := tc.Append(t.Context(), first)
		require.NoError(t, err, "a retry of what was written still gets its answer")
		require.True(t, retried.Deduplicated)
		tc.wcl(t, "OPEN WRITER SESSION %s", feed)
		_, err = tc.Append(t.Context(), api.WriterAppend{Writer: feed, SessionEpoch: 2, Content: content("a", "3")})
		require.ErrorIs(t, err, api.FeedSealed)
		producer := tc.newProducer(t, client.ProducerConfig{Feed: feed})
		_, err = producer.Send(t.Context(), client.Message{Key: []byte("a")})
		require.NoError(t, err)
		_, err = producer.Flush(t.Context())
		require.ErrorIs(t, err, api.FeedSealed)
		require.Equal(t, "1 2", payloads(tc.readAll(t, feed)))
		tc.wcl(t, "DROP WRITER %[1]s; DROP FEED %[1]s; CREATE FEED %[1]s", feed)

		empty, err := tc.SealFeed(t.Context(), feed)
		require.NoError(t, err)
		require.Nil(t, empty.LastCursor)
		require.True(t, tc.fetchPage(t, api.Fetch{Feed: feed}).Sealed)
	})
}

func TestASealUnderLoadKeepsExactlyWhatWasAcknowledged(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		var writing sync.WaitGroup
		var acknowledged [4][]api.Cursor
		for w := range acknowledged {
			writing.Go(func() {
				for i := 0; ; i++ {
					record := api.FeedAppend{Feed: feed, Content: content(fmt.Sprint(w, i), "x")}
					result, err := tc.AppendToFeed(t.Context(), record)
					if err != nil {
						assert.ErrorIs(t, err, api.FeedSealed)
						return
					}
					acknowledged[w] = append(acknowledged[w], result.Cursor)
				}
			})
		}
		var followed, written []api.Cursor
		var sealed api.Feed
		for record, err := range tc.Records(t.Context(), api.StreamRead{Feed: feed, Follow: true}) {
			require.NoError(t, err)
			followed = append(followed, record.Cursor)
			if len(followed) == 50 {
				sealed, err = tc.SealFeed(t.Context(), feed)
				require.NoError(t, err)
			}
		}
		writing.Wait()
		for _, cursors := range acknowledged {
			written = append(written, cursors...)
		}
		require.ElementsMatch(t, written, followed)
		require.Equal(t, followed[len(followed)-1], *sealed.LastCursor)
	})
}

func TestASealAndARevocationOutliveTheLossOfEveryProcess(t *testing.T) {
	t.Parallel()
	tc, processes := startProcessCluster(t)
	feed := tc.newFeed(t)
	last := tc.put(t, feed, content("k", "1")).Cursor
	kept := tc.withRights(t, "MANAGE ON NAMESPACE *")
	revoked := tc.withRights(t, "MANAGE ON NAMESPACE *")
	tc.wcl(t, "SEAL FEED %s; REVOKE API KEY %s", feed, revoked.name)
	for _, node := range processes.Nodes {
		node.Kill()
	}
	require.NoError(t, processes.Start(t.Context()))

	_, err := kept.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: content("k", "2")})
	require.ErrorIs(t, err, api.FeedSealed)
	require.True(t, kept.fetchPage(t, api.Fetch{Feed: feed, After: last}).Sealed)
	_, err = revoked.Fetch(t.Context(), api.Fetch{Feed: feed})
	require.ErrorIs(t, err, api.Unauthorized)
	events, err := kept.AuditEvents(t.Context(), 1)
	require.NoError(t, err)
	require.Equal(t, revoked.name, *events[0].Target)
}
