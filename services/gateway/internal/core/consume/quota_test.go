package consume

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// limitReads gives the Feed ten records, each of which is two seconds of its quota.
func (w *world) limitReads() {
	w.run(api.SetQuota{Domain: "shop", Quota: api.Quota{ReadBytes: 1000}})
	w.service.Quotas = quota.NewLimiter(w.State)
	for range 10 {
		w.append(orders, api.Content{Key: []byte("k"), Payload: make([]byte, 2000)})
	}
}

type discardingSink struct{}

func (discardingSink) Send(wire.Frame) error { return nil }
func (discardingSink) Flush() error          { return nil }

func (w *world) stream() error {
	return w.service.Stream(w.Context(), api.StreamRead{Feed: orders}, discardingSink{})
}

func TestEveryWayToReadCountsAgainstTheQuota(t *testing.T) {
	search := api.Search{Feed: orders, Key: []byte("k")}
	for name, read := range map[string]func(w *world) int{
		"a fetch":  func(w *world) int { return w.fetch(api.Fetch{}).Len() },
		"a Reader": func(w *world) int { return w.open(w.newReader(api.Start{}), 10).fetch().Len() },
		"a member": func(w *world) int { return w.take(w.subscribe(api.CreateSubscription{})).Len() },
		"a search": func(w *world) int {
			page, _, err := w.service.Search(w.Context(), search, nil)
			require.NoError(w, err)
			return page.Len()
		},
		"a query": func(w *world) int {
			page, _ := w.query(api.QueryRecords{Key: []byte("k")})
			return page.Len()
		},
	} {
		inWorld(t, func(w *world) {
			w.limitReads()
			require.Equal(w, 1, read(w), "%s ends its page at a second of the rate", name)
			require.ErrorIs(w, w.service.Quotas.Admit(w.feedID(orders), quota.Read), api.RateLimited, name)
		})
	}
}

func TestEveryWayToReadIsRefusedPastTheQuota(t *testing.T) {
	inWorld(t, func(w *world) {
		w.limitReads()
		reader := w.open(w.newReader(api.Start{}), 10)
		member := w.take(w.subscribe(api.CreateSubscription{}))
		ctx := w.Context()

		_, byFetch := w.service.Fetch(ctx, api.Fetch{Feed: orders, WaitMillis: 100}, nil)
		_, byLookup := w.service.Lookup(ctx, orders, *member.Info.Cursor, nil)
		_, _, bySearch := w.service.Search(ctx, api.Search{Feed: orders, Key: []byte("k")}, nil)
		_, byReader := reader.reader.Fetch(ctx, api.ReaderFetch{InSession: reader.request()}, nil)
		_, byMember := member.sub.Fetch(ctx, api.MemberFetch{Held: member.request()}, nil)
		for i, err := range []error{byFetch, byLookup, bySearch, byReader, byMember, w.stream()} {
			require.ErrorIs(w, err, api.RateLimited, i)
		}
		require.NoError(w, member.ack())
	})
}

func TestLongPollsAndStreamsWaitForTheQuota(t *testing.T) {
	inWorld(t, func(w *world) {
		w.limitReads()
		began := time.Now()
		require.NoError(w, w.stream())
		require.InDelta(w, 18, time.Since(began).Seconds(), 1)

		last := w.fetch(api.Fetch{Tail: true, Limit: 1, WaitMillis: 5000})
		require.InDelta(w, 20, time.Since(began).Seconds(), 1)

		began = time.Now()
		require.Zero(w, w.fetch(api.Fetch{After: last.Next(), WaitMillis: 5000}).Len())
		require.Equal(w, 5*time.Second, time.Since(began), "the wait for the quota is part of the poll's")
	})
}
