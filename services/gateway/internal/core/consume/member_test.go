package consume

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	billing   = "shop.billing"
	pastLease = (api.DefaultLeaseTicks + 5) * time.Second
)

func (w *world) subscribe(c api.CreateSubscription) Subscription {
	c.Name = billing
	if c.Domain == "" {
		c.Feed = orders
	}
	w.run(c)
	return w.service.Subscription(must(w.State().Subscription(billing))(w))
}

// work is a new member's lease, and the page that it has fetched.
type work struct {
	w    *world
	sub  Subscription
	held api.Held
	MemberPage
}

func (w *world) take(sub Subscription) *work {
	k := &work{w: w, sub: sub}
	k.held.MemberID, k.held.WorkID = uuid.New(), uuid.New()
	k.held.MemberEpoch = *must(sub.Join(w.Context(), k.request().MemberRequest))(w).MemberEpoch
	claim := api.MemberClaim{
		MemberRequest: k.request().MemberRequest, MemberEpoch: k.held.MemberEpoch, WorkID: k.held.WorkID,
	}
	k.held.LeaseEpoch = must(sub.Claim(w.Context(), claim))(w).Lease.LeaseEpoch
	k.MemberPage = must(sub.Fetch(w.Context(), api.MemberFetch{Held: k.request()}, nil))(w)
	return k
}

func (k *work) request() api.Held {
	held := k.held
	held.RequestID = uuid.New()
	return held
}

func (k *work) words() string { return payloads(k.Records()) }

func (k *work) ack() error {
	request := api.MemberAck{Held: k.request(), Positions: k.Info.Positions}
	if k.Info.Cursor != nil {
		request.Cursor = *k.Info.Cursor
	}
	_, err := k.sub.Ack(k.w.Context(), request)
	return err
}

// fail reports that the page's last record failed.
func (k *work) fail() {
	request := api.MemberAck{Held: k.request(), Positions: k.Info.Positions, FailedCursor: *k.Info.Cursor}
	must(k.sub.Ack(k.w.Context(), request))(k.w)
}

func (k *work) release(failed bool) {
	must(k.sub.Release(k.w.Context(), api.MemberRelease{Held: k.request(), Failed: failed}))(k.w)
}

// drain acknowledges one page.
func (w *world) drain(sub Subscription) *work {
	k := w.take(sub)
	require.NoError(w, k.ack())
	return k
}

func TestASlowMembersAckCountsIfNobodyElseHasHadItsRecords(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{Budget: &api.RetryBudget{MaxAttempts: 1, Then: api.Skip}})
		w.write(orders, "a1 b1")
		slow := w.take(sub)
		time.Sleep(pastLease)
		must(sub.State(w.Context()))(w) // which ends the lease
		require.NoError(w, slow.ack())
		w.write(orders, "a2 b2")
		require.Equal(w, "a2 b2", w.drain(sub).words())
	})
}

func TestASlowMembersAckIsRefusedOnceItsPageIsOutOfDate(t *testing.T) {
	for name, meanwhile := range map[string]func(*world, *work){
		"another has it": func(w *world, slow *work) { require.Equal(w, "a", w.take(slow.sub).words()) },
		"another had it": func(w *world, slow *work) { w.take(slow.sub).release(false) },
		"a seek": func(w *world, slow *work) {
			seek := api.SeekSubscription{Start: api.AtBeginning()}
			require.NoError(w, slow.sub.SeekByCommand(w.Context(), uuid.New(), seek))
		},
		"it has joined again": func(w *world, slow *work) {
			must(slow.sub.Join(w.Context(), slow.request().MemberRequest))(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				sub := w.subscribe(api.CreateSubscription{})
				w.write(orders, "a")
				slow := w.take(sub)
				time.Sleep(pastLease)
				meanwhile(w, slow)
				require.ErrorIs(w, slow.ack(), api.StaleLease)
				time.Sleep(pastLease)
				require.Equal(w, "a", w.drain(sub).words())
			})
		})
	}
}

func TestOnlyAReleaseThatSaysSoIsAFailedAttempt(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{Budget: &api.RetryBudget{MaxAttempts: 1, Then: api.Skip}})
		w.write(orders, "a")
		w.take(sub).release(false)
		bare := w.take(sub)
		bare.Info.Cursor = nil // an ack of positions alone is a release too
		require.NoError(w, bare.ack())

		third := w.take(sub)
		require.Equal(w, "a", third.words())
		third.release(true)
		require.Len(w, w.take(sub).Info.Exhausted, 1)
	})
}

func TestAShareIsLeftForAMemberThatReleasedAnEmptyPage(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{})
		w.write(orders, "a1 b1")
		hog := w.take(sub)
		w.take(sub).release(false)
		require.NoError(w, hog.ack())
		w.write(orders, "a2 b2")
		require.Equal(w, "a2", w.take(sub).words())
	})
}

func TestWhatExpiresBeforeTheFirstMemberJoinsIsAGap(t *testing.T) {
	for _, start := range []api.Start{api.AtBeginning(), api.AtNow(), {Kind: api.StartTimestamp, Time: 5}} {
		inWorld(t, func(w *world) {
			sub := w.subscribe(api.CreateSubscription{Start: start})
			w.write(orders, "a")
			lost := w.expire(orders)
			gap := w.take(sub).Info.Gap
			require.NotNil(w, gap, "from %s", start.Kind)
			require.Equal(w, lost, gap.Through)
		})
	}
}

func TestAMemberIsToldOfWhatExpiresUnderItsFirstRead(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{})
		w.write(orders, "a")
		w.beforeRead = func() { w.expire(orders) }
		require.NotNil(w, w.take(sub).Info.Gap)
	})
}

func TestEachGapComesWithEveryPageUntilOneIsAcknowledged(t *testing.T) {
	inWorld(t, func(w *world) {
		w.run(api.CreateFeed{Name: "shop.refunds"})
		sub := w.subscribe(api.CreateSubscription{Domain: "shop"})
		w.write(orders, "a")
		w.write("shop.refunds", "b")
		lost := []api.Nanos{w.expire(orders), w.expire("shop.refunds")}
		w.take(sub).release(false) // its reply was lost

		var told []api.Nanos
		for range 3 {
			w.write(orders, "c")
			if gap := w.drain(sub).Info.Gap; gap != nil {
				told = append(told, gap.Through)
			}
		}
		require.ElementsMatch(w, lost, told)
	})
}

func TestADelayedRecordComesOnlyOnceItIsDue(t *testing.T) {
	inWorld(t, func(w *world) {
		const delay = 10 * time.Second
		sub := w.subscribe(api.CreateSubscription{DeliveryDelay: new(delay)})
		w.write(orders, "a")
		due := time.Now().Add(delay)
		early := w.take(sub)
		require.Zero(w, early.Len())
		require.EqualValues(w, due.UnixNano(), *early.Info.NextDelivery)

		waiting := api.MemberFetch{Held: early.request(), WaitMillis: 20_000}
		page := must(sub.Fetch(w.Context(), waiting, nil))(w)
		require.Len(w, slices.Collect(page.Records()), 1)
		require.WithinDuration(w, due, time.Now(), 0)
	})
}

func TestAnEmptyPageTellsTheGapsOfAllFeeds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.run(api.CreateFeed{Name: "shop.refunds"})
		w.run(api.CreateFeed{Name: "shop.returns"})
		sub := w.subscribe(api.CreateSubscription{Domain: "shop"})
		var lost []api.Gap
		for _, feed := range []string{orders, "shop.refunds", "shop.returns"} {
			w.write(feed, "a")
			lost = append(lost, api.Gap{FeedID: w.feedID(feed), Through: w.expire(feed)})
		}
		require.ElementsMatch(w, lost, w.drain(sub).Info.Gaps)
		require.ElementsMatch(w, lost, w.drain(sub).Info.Gaps, "the first reply may have been lost")
	})
}

func TestAnEmptyPageSaysWhenAFailedRecordComesAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		sub := w.subscribe(api.CreateSubscription{})
		w.write(orders, "a")
		w.take(sub).fail()
		resting := w.drain(sub)
		require.Zero(w, resting.Len())
		require.NotNil(w, resting.Info.NextDelivery)

		time.Sleep(time.Until(time.Unix(0, int64(*resting.Info.NextDelivery))))
		require.Equal(w, "a", w.drain(sub).words())
		require.Nil(w, w.drain(sub).Info.NextDelivery)
	})
}
