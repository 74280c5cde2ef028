package client_test

import (
	"context"
	"errors"
	"net/http"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// emptySubscription is a gateway whose Subscription has only empty pages.
type emptySubscription struct {
	// pages answer the first fetches. The later ones say that nothing is left.
	pages []api.MemberPageInfo
	// busyAfter, unless zero, is the number of fetches after which, until the next, another member has a page.
	busyAfter int64
	fetches   atomic.Int64
}

func (s *emptySubscription) serve(w http.ResponseWriter, r *http.Request) {
	if path.Base(r.URL.Path) != "fetch" {
		state := api.MemberState{MemberEpoch: new(uint64(1)), Lease: &api.Lease{LeaseEpoch: 1}}
		if s.busyAfter > 0 && s.fetches.Load() == s.busyAfter {
			state.Leases = map[uuid.UUID]api.Lease{uuid.New(): {Windows: 1}}
		}
		answer(state)(w, r)
		return
	}
	var info api.MemberPageInfo
	if n := int(s.fetches.Add(1)); n <= len(s.pages) {
		info = s.pages[n-1]
	}
	answer(api.MemberPage{MemberPageInfo: info})(w, r)
}

// consumeUntilIdle returns how many fetches there were before OnIdle, and the gaps that were reported.
func (s *emptySubscription) consumeUntilIdle(t *testing.T) (fetches int64, gaps []api.Gap) {
	ctx, stop := context.WithTimeout(t.Context(), longWait)
	defer stop()
	cfg := client.ConsumerConfig{Subscription: "shop.billing", IdleAfter: time.Nanosecond}
	cfg.OnIdle = func() {
		fetches = s.fetches.Load()
		stop()
	}
	cfg.OnError = func(err error) {
		gap, ok := errors.AsType[*client.GapError](err)
		require.True(t, ok, err)
		gaps = append(gaps, gap.Gap)
	}
	ignore := func(context.Context, api.Record) error { return nil }
	consumer, err := connectTo(t, gateway(t, s.serve)).NewConsumer(ctx, cfg, ignore)
	require.NoError(t, err)
	consumer.Run(ctx)
	return fetches, gaps
}

func TestAConsumerReportsTheGapOfEachFeedOnce(t *testing.T) {
	lost := []api.Gap{{FeedID: uuid.UUID{1}, Through: 5}, {FeedID: uuid.UUID{2}, Through: 7}}
	sub := emptySubscription{pages: []api.MemberPageInfo{{Gap: &lost[0], Gaps: lost}}}
	_, reported := sub.consumeUntilIdle(t)
	require.Equal(t, lost, reported)
}

func TestAConsumerIsNotIdleWhileARecordIsStillToCome(t *testing.T) {
	waiting := api.MemberPageInfo{NextDelivery: new(api.Nanos(1))}
	sub := emptySubscription{pages: []api.MemberPageInfo{waiting, waiting, waiting}}
	fetches, _ := sub.consumeUntilIdle(t)
	require.EqualValues(t, 4, fetches)
}

func TestAConsumerIsNotIdleIfAnotherMemberGotAPageDuringItsFetch(t *testing.T) {
	sub := emptySubscription{busyAfter: 1}
	fetches, _ := sub.consumeUntilIdle(t)
	require.EqualValues(t, 3, fetches)
}
