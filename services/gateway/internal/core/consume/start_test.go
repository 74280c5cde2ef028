package consume

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestNowIsWhenASubscriptionWasCreated(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "old")
		sub := w.subscribe(api.CreateSubscription{Start: api.AtNow()})
		w.write(orders, "a b")
		var view api.Subscription
		_, _, err := sub.describe(w.Context(), &view, false)
		require.NoError(w, err)
		require.EqualValues(w, 2, *view.Lag)
		require.Equal(w, "a b", w.drain(sub).words())
	})
}

func TestNowIsWhenADomainsSubscriptionWasCreatedInEachOfItsFeeds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.run(api.CreateFeed{Name: "shop.empty"})
		w.write(orders, "old")
		sub := w.subscribe(api.CreateSubscription{Domain: "shop", Start: api.AtNow()})
		w.run(api.CreateFeed{Name: "shop.later"})
		w.write(orders, "a")
		w.write("shop.empty", "b")
		w.write("shop.later", "c")
		require.ElementsMatch(w, []string{"a", "b", "c"}, strings.Fields(w.drain(sub).words()))
	})
}

func TestASeekToNowIsFixedByTheSeek(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{})
		w.write(orders, "old")
		require.NoError(w, sub.SeekByCommand(w.Context(), uuid.New(), api.SeekSubscription{Start: api.AtNow()}))
		w.write(orders, "a")
		require.Equal(w, "a", w.drain(sub).words())
	})
}

func TestNowIsWhenAPipeWasDefined(t *testing.T) {
	inWorld(t, func(w *world) {
		w.controlAhead = time.Hour
		w.run(api.CreateFeed{Name: "shop.copy"})
		w.write(orders, "old")
		end := w.head(w.feedID(orders)).Last
		w.run(api.DefinePipe{
			Name: "shop.copier", Feed: orders, Start: api.AtNow(),
			Operation: api.Operation{Kind: api.OperationForward}, OutputFeed: "shop.copy",
		})
		w.write(orders, "a")
		sub := must(w.State().Subscription("shop.copier"))(w)
		require.Equal(w, end, must(feeds.Begin(w.Context(), w, w.State(), sub))(w)[0].Stamp)
	})
}

func TestNowGoesByTheFeedsAndByNoClock(t *testing.T) {
	inWorld(t, func(w *world) {
		w.controlAhead = time.Hour
		w.run(api.CreateFeed{Name: "shop.slow"})
		w.behind[w.feedID("shop.slow")] = time.Hour
		w.write(orders, "old")
		sub, reader := w.subscribe(api.CreateSubscription{Domain: "shop", Start: api.AtNow()}), w.newReader(api.AtNow())
		w.write(orders, "a")
		w.write("shop.slow", "b")
		require.ElementsMatch(w, []string{"a", "b"}, strings.Fields(w.drain(sub).words()))
		require.Equal(w, "a", w.open(reader, 10).drain())
	})
}

func TestNowIsByControlsClockForASubscriptionOfRelease1(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write(orders, "old")
		end := w.head(w.feedID(orders)).Last
		row := w.subscribe(api.CreateSubscription{Start: api.AtNow()}).row
		row.AtCreation = nil
		w.write(orders, "a")
		begin := must(feeds.Begin(w.Context(), w, w.State(), row))(w)[0].Stamp
		require.GreaterOrEqual(w, begin, end)
		require.Less(w, begin, w.head(w.feedID(orders)).Last)
	})
}

func TestOnlyAConsumerThatStartsNowNeedsStorageToBeCreated(t *testing.T) {
	inWorld(t, func(w *world) {
		w.storageDown = true
		now := api.CreateSubscription{Name: billing, Feed: orders, Start: api.AtNow()}
		_, err := feeds.ExtentFor(w.Context(), w, w.State(), now)
		require.ErrorIs(w, err, api.Unavailable)
		require.Nil(w, w.subscribe(api.CreateSubscription{}).row.AtCreation)
	})
}

func TestOnlyWhatExpiresAfterAConsumerWasCreatedIsAGap(t *testing.T) {
	for _, expiresLater := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.write(orders, "gone")
			w.expire(orders)
			w.write(orders, "kept")
			sub, reader := w.subscribe(api.CreateSubscription{}), w.newReader(api.AtBeginning())
			if expiresLater {
				w.expire(orders)
			}
			require.Equal(w, expiresLater, w.take(sub).Info.Gap != nil)
			require.Equal(w, expiresLater, w.open(reader, 1).fetch().Info.Gap != nil)
		})
	}
}

func TestOneFeedsExpiryHidesNothingOfAnotherInItsDomain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.run(api.CreateFeed{Name: "shop.brief"})
		w.write(orders, "a")
		w.write("shop.brief", "gone")
		w.expire("shop.brief")
		page := w.drain(w.subscribe(api.CreateSubscription{Domain: "shop"}))
		require.Equal(w, "a", page.words())
		require.Nil(w, page.Info.Gap)
	})
}

func TestOneFeedsExpiryHidesNoGapOfAnotherInItsDomain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.run(api.CreateFeed{Name: "shop.brief"})
		w.write(orders, "a")
		w.write("shop.brief", "gone")
		w.expire("shop.brief")
		sub := w.subscribe(api.CreateSubscription{Domain: "shop"})
		lost := w.expire(orders)
		require.Equal(w, &api.Gap{FeedID: w.feedID(orders), Through: lost}, w.take(sub).Info.Gap)
	})
}
