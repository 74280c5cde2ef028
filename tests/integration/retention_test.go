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

func (tc testCluster) awaitAllExpired(t *testing.T, feed string) {
	t.Helper()
	eventually(t, func() error {
		page, err := tc.Fetch(t.Context(), api.Fetch{Feed: feed})
		return errors.Join(err, errUnless(len(page.Records) == 0, "%d records are left", len(page.Records)))
	})
}

func TestAnExpiredCursorOffersTheEarliestOnEveryRoute(t *testing.T) {
	t.Parallel()
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	stale := tc.put(t, feed, content("a", "read")).Cursor
	tc.putNumbered(t, feed, 0, 5)
	last := tc.put(t, feed, content("b", "last")).Cursor
	tc.wwctl(t, "", "history", "set", "--feed", feed, "--expire-after", "1ms").ok(t)
	tc.awaitAllExpired(t, feed)
	tc.wwctl(t, "", "history", "drop", "--feed", feed).ok(t)

	_, err := tc.Fetch(t.Context(), api.Fetch{Feed: feed, After: stale})
	require.ErrorIs(t, err, api.CursorExpired)
	earliest := api.AsError(err).Earliest
	requests := []api.Fetch{{}, {Tail: true}, {NewOnly: true}, {Tail: true, After: stale}, {After: earliest}}
	for _, request := range requests {
		request.Feed = feed
		empty := api.Page{Records: []api.Record{}, NextCursor: &earliest}
		require.Equal(t, empty, tc.fetchPage(t, request), "%+v", request)
	}
	start, err := tc.CursorAt(t.Context(), feed, time.Now().Add(-time.Hour))
	require.NoError(t, err)

	tc.put(t, feed, content("a", "new"))
	for _, after := range []api.Cursor{start, earliest, last} {
		page := tc.fetchPage(t, api.Fetch{Feed: feed, After: after})
		require.Equal(t, "new", payloads(page.Records), "nothing after %q has expired", after)
	}
	for _, media := range []string{api.MediaJSON, api.MediaFrames} {
		url := fmt.Sprintf("%s%s?feed=%s&after=%s", tc.endpoints[0], api.RouteFeedRecords, feed, stale)
		answer := httpGet(t, url, "Accept", media)
		require.Equal(t, http.StatusBadRequest, answer.status)
		require.Equal(t, earliest, decodeJSON[api.ErrorBody](t, answer.body).Earliest)
	}
	var streamed []error
	for _, err := range tc.Records(t.Context(), api.StreamRead{Feed: feed, After: stale, Follow: true}) {
		streamed = append(streamed, err)
	}
	require.Len(t, streamed, 1)
	require.Equal(t, earliest, api.AsError(streamed[0]).Earliest)

	for _, mode := range []string{"--all", "--limit=5"} {
		read := []string{"read", "--feed", feed, "--after", string(stale), "--payload-only", mode}
		require.Contains(t, tc.wwctl(t, "", read...).stderr, "--after "+string(earliest))
		skipped := tc.wwctl(t, "", append(read, "--skip-expired")...)
		require.Equal(t, "new\n", skipped.ok(t))
		require.Contains(t, skipped.stderr, "expired before they were read")
	}
}

func TestAFeedThatHasAllExpiredIsSealedWhereItEnded(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	domain, _, _ := strings.Cut(feed, ".")
	last := tc.put(t, feed, content("k", "v")).Cursor
	tc.wcl(t, "SET HISTORY POLICY ON DOMAIN %s EXPIRE AFTER 1ms", domain)
	tc.awaitAllExpired(t, feed)
	sealed, err := tc.SealFeed(t.Context(), feed)
	require.NoError(t, err)
	require.NotNil(t, sealed.LastCursor)
	for _, after := range []api.Cursor{"", last, *sealed.LastCursor} {
		require.True(t, tc.fetchPage(t, api.Fetch{Feed: feed, After: after}).Sealed)
	}
}

func TestAByteLimitKeepsTheNewestOfTheWholeFeed(t *testing.T) {
	t.Parallel()
	const records, size, limit = 100, 10 << 10, 200 << 10
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	for i := range records {
		tc.put(t, feed, content(fmt.Sprint(i), strings.Repeat("x", size)))
	}
	scope := api.Scope{Kind: api.KindFeed, Name: feed}
	_, err := tc.SetHistoryPolicy(t.Context(), scope, api.HistoryPolicy{MaxRetainedBytes: limit})
	require.NoError(t, err)
	eventually(t, func() error {
		bytes := tc.placement(t, feed).RetainedBytes
		return errUnless(bytes < 2*limit, "%d bytes are kept", bytes)
	})
	kept := tc.fetchPage(t, api.Fetch{Feed: feed}).Records
	require.GreaterOrEqual(t, len(kept), limit/size-1)
	for i, record := range kept {
		require.Equal(t, fmt.Sprint(records-len(kept)+i), string(record.Key))
	}
	require.Regexp(t, feed+".*200 KiB", tc.wwctl(t, "", "history", "list").ok(t))
}
