package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func (b bed) awaitAllExpired(t *testing.T, feed string) {
	t.Helper()
	eventually(t, func() error {
		page, err := b.Fetch(t.Context(), api.Fetch{Feed: feed})
		return errors.Join(err, wanting(len(page.Records) == 0, "%d records are left", len(page.Records)))
	})
}

func TestAnExpiredCursorOffersTheEarliestOnEveryRoute(t *testing.T) {
	t.Parallel()
	b := manyRanges(t)
	feed := b.newFeed(t)
	stale := b.put(t, feed, content("a", "read")).Cursor
	b.putNumbered(t, feed, 0, 5)
	last := b.put(t, feed, content("b", "last")).Cursor
	b.wwctl(t, "", "history", "set", "--feed", feed, "--expire-after", "1ms").ok(t)
	b.awaitAllExpired(t, feed)
	b.wwctl(t, "", "history", "drop", "--feed", feed).ok(t)

	_, err := b.Fetch(t.Context(), api.Fetch{Feed: feed, After: stale})
	require.ErrorIs(t, err, api.CursorExpired)
	earliest := api.AsError(err).Earliest
	for _, request := range []api.Fetch{{}, {Tail: true}, {NewOnly: true}, {Tail: true, After: stale}, {After: earliest}} {
		request.Feed = feed
		require.Equal(t, api.Page{Records: []api.Record{}, NextCursor: &earliest}, b.page(t, request), "%+v", request)
	}
	start, err := b.CursorAt(t.Context(), feed, time.Now().Add(-time.Hour))
	require.NoError(t, err)

	b.put(t, feed, content("a", "new"))
	for _, after := range []api.Cursor{start, earliest, last} {
		require.Equal(t, "new", payloads(b.page(t, api.Fetch{Feed: feed, After: after}).Records), "nothing after %q has expired", after)
	}
	for _, media := range []string{api.MediaJSON, api.MediaFrames} {
		answer := raw(t, http.MethodGet, fmt.Sprintf("%s%s?feed=%s&after=%s", b.endpoints[0], api.RouteFeedRecords, feed, stale), nil, "Accept", media)
		require.Equal(t, http.StatusBadRequest, answer.status)
		require.Equal(t, earliest, decoded[api.ErrorBody](t, answer.body).Earliest)
	}
	var streamed []error
	for _, err := range b.Records(t.Context(), api.StreamRead{Feed: feed, After: stale, Follow: true}) {
		streamed = append(streamed, err)
	}
	require.Len(t, streamed, 1)
	require.Equal(t, earliest, api.AsError(streamed[0]).Earliest)

	for _, mode := range []string{"--all", "--limit=5"} {
		read := []string{"read", "--feed", feed, "--after", string(stale), "--payload-only", mode}
		require.Contains(t, b.wwctl(t, "", read...).stderr, "--after "+string(earliest))
		skipped := b.wwctl(t, "", append(read, "--skip-expired")...)
		require.Equal(t, "new\n", skipped.ok(t))
		require.Contains(t, skipped.stderr, "expired before they were read")
	}
}

func TestAFeedThatHasAllExpiredIsSealedWhereItEnded(t *testing.T) {
	t.Parallel()
	b := oneRange(t)
	feed := b.newFeed(t)
	domain, _, _ := strings.Cut(feed, ".")
	last := b.put(t, feed, content("k", "v")).Cursor
	b.wcl(t, "SET HISTORY POLICY ON DOMAIN %s EXPIRE AFTER 1ms", domain)
	b.awaitAllExpired(t, feed)
	sealed, err := b.SealFeed(t.Context(), feed)
	require.NoError(t, err)
	require.NotNil(t, sealed.LastCursor)
	for _, after := range []api.Cursor{"", last, *sealed.LastCursor} {
		require.True(t, b.page(t, api.Fetch{Feed: feed, After: after}).Sealed)
	}
}

func TestAByteLimitKeepsTheNewestOfTheWholeFeed(t *testing.T) {
	t.Parallel()
	const records, size, limit = 100, 10 << 10, 200 << 10
	b := manyRanges(t)
	feed := b.newFeed(t)
	for i := range records {
		b.put(t, feed, content(fmt.Sprint(i), strings.Repeat("x", size)))
	}
	_, err := b.SetHistoryPolicy(t.Context(), api.Scope{Kind: api.KindFeed, Name: feed}, api.HistoryPolicy{MaxRetainedBytes: limit})
	require.NoError(t, err)
	eventually(t, func() error {
		bytes := b.placement(t, feed).RetainedBytes
		return wanting(bytes < 2*limit, "%d bytes are kept", bytes)
	})
	kept := b.page(t, api.Fetch{Feed: feed}).Records
	require.GreaterOrEqual(t, len(kept), limit/size-1)
	for i, record := range kept {
		require.Equal(t, fmt.Sprint(records-len(kept)+i), string(record.Key))
	}
	require.Regexp(t, feed+".*200 KiB", b.wwctl(t, "", "history", "list").ok(t))
}
