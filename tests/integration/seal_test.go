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
	onBoth(t, func(t *testing.T, b bed) {
		feed := b.newWriter(t)
		first := api.WriterAppend{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: content("a", "1")}
		_, err := b.Append(t.Context(), first)
		require.NoError(t, err)
		last := b.put(t, feed, content("b", "2")).Cursor
		require.False(t, b.page(t, api.Fetch{Feed: feed}).Sealed)

		polled := make(chan api.Page)
		go func() {
			page, err := b.Fetch(t.Context(), api.Fetch{Feed: feed, After: last, WaitMillis: api.MaxWaitMillis})
			assert.NoError(t, err)
			polled <- page
		}()
		for range 2 {
			sealed, err := b.SealFeed(t.Context(), feed)
			require.NoError(t, err)
			require.True(t, sealed.Sealed)
			require.Equal(t, &last, sealed.LastCursor)
			described, err := b.DescribeFeed(t.Context(), feed)
			require.NoError(t, err)
			require.Equal(t, sealed, described)
		}
		require.True(t, (<-polled).Sealed)
		for limit, ends := range map[int64]bool{1: false, 2: true, 3: true} {
			require.Equal(t, ends, b.page(t, api.Fetch{Feed: feed, Limit: limit}).Sealed, "limit %d", limit)
		}

		retried, err := b.Append(t.Context(), first)
		require.NoError(t, err, "a retry of what was written still gets its answer")
		require.True(t, retried.Deduplicated)
		b.wcl(t, "OPEN WRITER SESSION %s", feed)
		_, err = b.Append(t.Context(), api.WriterAppend{Writer: feed, SessionEpoch: 2, Content: content("a", "3")})
		require.ErrorIs(t, err, api.FeedSealed)
		producer := b.newProducer(t, client.ProducerConfig{Feed: feed})
		_, err = producer.Send(t.Context(), client.Message{Key: []byte("a")})
		require.NoError(t, err)
		_, err = producer.Flush(t.Context())
		require.ErrorIs(t, err, api.FeedSealed)
		require.Equal(t, "1 2", payloads(b.all(t, feed)))
		b.wcl(t, "DROP WRITER %[1]s; DROP FEED %[1]s; CREATE FEED %[1]s", feed)

		empty, err := b.SealFeed(t.Context(), feed)
		require.NoError(t, err)
		require.Nil(t, empty.LastCursor)
		require.True(t, b.page(t, api.Fetch{Feed: feed}).Sealed)
	})
}

func TestASealUnderLoadKeepsExactlyWhatWasAcknowledged(t *testing.T) {
	onBoth(t, func(t *testing.T, b bed) {
		feed := b.newFeed(t)
		var writing sync.WaitGroup
		var acknowledged [4][]api.Cursor
		for w := range acknowledged {
			writing.Go(func() {
				for i := 0; ; i++ {
					result, err := b.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: content(fmt.Sprint(w, i), "x")})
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
		for record, err := range b.Records(t.Context(), api.StreamRead{Feed: feed, Follow: true}) {
			require.NoError(t, err)
			if followed = append(followed, record.Cursor); len(followed) == 50 {
				sealed, err = b.SealFeed(t.Context(), feed)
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
	b, processes := processBed(t)
	feed := b.newFeed(t)
	last := b.put(t, feed, content("k", "1")).Cursor
	kept, revoked := b.withRights(t, "MANAGE ON NAMESPACE *"), b.withRights(t, "MANAGE ON NAMESPACE *")
	b.wcl(t, "SEAL FEED %s; REVOKE API KEY %s", feed, revoked.name)
	for _, node := range processes.Nodes {
		node.Kill()
	}
	require.NoError(t, processes.Start(t.Context()))

	_, err := kept.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: content("k", "2")})
	require.ErrorIs(t, err, api.FeedSealed)
	require.True(t, kept.page(t, api.Fetch{Feed: feed, After: last}).Sealed)
	_, err = revoked.Fetch(t.Context(), api.Fetch{Feed: feed})
	require.ErrorIs(t, err, api.Unauthorized)
	events, err := kept.AuditEvents(t.Context(), 1)
	require.NoError(t, err)
	require.Equal(t, revoked.name, *events[0].Target)
}
