package runner

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
)

// plan makes the next Take out of the given Feeds.
func (f *fixture) plan(s *session, ids ...uuid.UUID) takePlan {
	s.horizons = map[uuid.UUID]feeds.Horizon{}
	sources := make([]catalog.Subscribed, len(ids))
	for i, id := range ids {
		sources[i].ID = id
		s.horizons[id], _ = f.feeds.Horizon(f.t.Context(), id)
	}
	plan, err := s.planTake(f.t.Context(), sources)
	require.NoError(f.t, err)
	return plan
}

func endsOf(plan takePlan) (ends []order.Stamp) {
	for _, span := range plan.take.Spans {
		ends = append(ends, span.Through)
	}
	return ends
}

func TestATakeEndsInEveryFeedWhereOneFeedsShareRanOut(t *testing.T) {
	f := newFixture(t, forward)
	quiet := uuid.New()
	for _, stamp := range []order.Stamp{10, 20, 30} {
		f.feeds.put(f.source, stamp, string(make([]byte, maxTakeBytes/4)))
		f.feeds.put(quiet, stamp+5, "small")
	}
	plan := f.plan(f.open(1), f.source, quiet)
	require.Equal(t, []order.Stamp{20, 25}, endsOf(plan))
	require.Equal(t, 4, plan.take.Records)
	require.True(t, plan.more)
	require.False(t, plan.take.Gap)
}

func TestAWindowTakesNothingPastWhatEveryFeedHasClosed(t *testing.T) {
	f := newFixture(t, "WINDOW 1m COUNT")
	slow := uuid.New()
	f.feeds.put(f.source, 10, "a")
	f.feeds.put(f.source, 30, "b")
	f.feeds.put(slow, 20, "c")
	plan := f.plan(f.open(1), f.source, slow)
	require.Equal(t, []order.Stamp{10, 20}, endsOf(plan))
	require.EqualValues(t, 20, plan.closed)
}

func TestATakeStepsOverExpiredRecordsAndSaysSo(t *testing.T) {
	f := newFixture(t, forward)
	f.feeds.put(f.source, 10, "expired")
	f.feeds.expired[f.source] = 10
	plan := f.plan(f.open(1), f.source)
	require.Equal(t, []order.Stamp{10}, endsOf(plan))
	require.Zero(t, plan.take.Records)
	require.True(t, plan.take.Gap)
}

func TestAQuotaNeverPartsTheRecordsOfOneStamp(t *testing.T) {
	q := allowance{records: 1, bytes: 100, deliverable: 50}
	require.False(t, q.admit(51, 1), "its delay is not over")
	require.True(t, q.admit(10, 1))
	require.True(t, q.admit(10, 1))
	require.False(t, q.admit(11, 1))
}
