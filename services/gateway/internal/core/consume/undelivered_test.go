package consume

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (w *world) undelivered(sub Subscription) uint64 {
	return must(w.service.Undelivered(w.Context(), w.State(), sub.row, w.feedID(orders)))(w)
}

func TestQuarantinedAndHeldRecordsAreUndelivered(t *testing.T) {
	inWorld(t, func(w *world) {
		budget := &api.RetryBudget{MaxAttempts: 1, Then: api.Hold}
		sub := w.subscribe(api.CreateSubscription{Domain: "shop", Budget: budget})
		w.write(orders, "a1")
		w.take(sub).release(true)
		w.write(orders, "a2 b1 a3")
		require.Equal(w, "b1", w.drain(sub).words())
		require.Zero(w, w.drain(sub).Len())
		require.EqualValues(w, 3, w.undelivered(sub))

		must(sub.ReleaseQuarantine(w.Context(), uuid.New(), api.ReleaseQuarantine{All: true, Discard: true}))(w)
		require.EqualValues(w, 2, w.undelivered(sub))
		require.Equal(w, "a2 a3", w.drain(sub).words())
		require.Zero(w, w.undelivered(sub))
	})
}

func TestWhatAPipeHasTakenIsUndeliveredUntilItIsWritten(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{Domain: "shop"})
		w.write(orders, "a b")
		asPipe := func(op storagerpc.Op, take *storagerpc.Take, unwritten uint64) {
			taker := storagerpc.Taker{Pipe: uuid.UUID{7}, Epoch: 1, Session: 1, Take: take, Unwritten: unwritten}
			call := storagerpc.SubscriptionCall{Taker: taker, Begin: &[]storagerpc.Place{}}
			must(sub.run(w.Context(), op, uuid.Nil, 0, call))(w)
		}
		feed := w.feedID(orders)
		all := storagerpc.RecordSpan{Feed: feed, Windows: order.EveryWindow(), Through: w.head(feed).Last}
		asPipe(storagerpc.OpAttach, nil, 1)
		asPipe(storagerpc.OpTake, &storagerpc.Take{Number: 1, Spans: []storagerpc.RecordSpan{all}}, 1)
		require.EqualValues(w, 2, w.undelivered(sub))
		asPipe(storagerpc.OpTake, nil, 2)
		require.Zero(w, w.undelivered(sub))
	})
}

func TestAnUndeliveredRecordIsFoundBehindAnyNumberOfDeliveredOnes(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{Domain: "shop"})
		w.write(orders, "a")
		slow := w.take(sub)
		w.write(orders, "b")
		feed := w.feedID(orders)
		first := w.records[feed][1]
		w.change(func() {
			for i := range order.Stamp(maxLagRecords) {
				w.records[feed] = append(w.records[feed], batch.Stamped{First: first.First + 1 + i, Batch: first.Batch})
			}
		})
		time.Sleep(time.Second)
		w.write(orders, "a b")

		// Only the window of b gets to the end. That of a stops after its first record.
		// The long run of b is left out meanwhile, to save acknowledging it page by page.
		all := slices.Clone(w.records[feed])
		w.records[feed] = slices.Delete(slices.Clone(all), 2, 2+maxLagRecords)
		require.Equal(w, "b b", w.drain(sub).words())
		require.NoError(w, slow.ack())
		w.records[feed] = all
		require.EqualValues(w, 1, w.undelivered(sub))
	})
}

func TestWhatCameBeforeASubscriptionThatStartsNowIsNotUndelivered(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "old")
		sub := w.subscribe(api.CreateSubscription{Domain: "shop", Start: api.AtNow()})
		w.write(orders, "a")
		require.EqualValues(w, 1, w.undelivered(sub))
	})
}
