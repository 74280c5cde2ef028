package consume

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func (w *world) fetch(request api.Fetch) *Page {
	request.Feed = orders
	return must(w.service.Fetch(w.Context(), request, nil))(w)
}

func TestAFeedIsReadPageByPageOrFromItsEnd(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c")
		first := w.fetch(api.Fetch{Limit: 2})
		require.Equal(w, "a b", payloads(first.Records()))
		require.Equal(w, "c", payloads(w.fetch(api.Fetch{After: first.Next()}).Records()))

		tail := w.fetch(api.Fetch{Limit: 2, Tail: true})
		require.Equal(w, "b c", payloads(tail.Records()))
		end := w.fetch(api.Fetch{NewOnly: true})
		require.Zero(w, end.Len())
		require.Equal(w, tail.Next(), end.Next())
	})
}

func TestALongPollEndsWithTheFirstRecordOrItsTime(t *testing.T) {
	inWorld(t, func(w *world) {
		began := time.Now()
		require.Zero(w, w.fetch(api.Fetch{WaitMillis: 5000}).Len())
		require.Equal(w, 5*time.Second, time.Since(began))

		time.AfterFunc(time.Second, func() { w.write(orders, "a") })
		require.Equal(w, "a", payloads(w.fetch(api.Fetch{WaitMillis: 5000}).Records()))
		require.Equal(w, 6*time.Second, time.Since(began).Round(time.Second))
	})
}

func TestASearchGoesOnFromWhereItsPageWasFull(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a1 b1 a2 b2 a3")
		request := api.Search{Feed: orders, Key: []byte("a"), Limit: 2}
		page, info, err := w.service.Search(w.Context(), request, nil)
		require.NoError(w, err)
		require.Equal(w, "a1 a2", payloads(page.Records()))
		require.Equal(w, api.SearchInfo{Scanned: 3, NextAfter: new(page.Next())}, info)

		request.After = *info.NextAfter
		page, info, err = w.service.Search(w.Context(), request, nil)
		require.NoError(w, err)
		require.Equal(w, "a3", payloads(page.Records()))
		require.Equal(w, api.SearchInfo{Scanned: 2, Exhausted: true}, info)
	})
}

func TestALookupFindsItsRecordUntilThatExpires(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "a b c")
		second := w.fetch(api.Fetch{Limit: 2}).Next()
		page := must(w.service.Lookup(w.Context(), orders, second, nil))(w)
		require.Equal(w, "b", payloads(page.Records()))
		w.expire(orders)
		_, err := w.service.Lookup(w.Context(), orders, second, nil)
		require.ErrorIs(w, err, api.CursorExpired)
	})
}
