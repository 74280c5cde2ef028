package observe

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAReadRateIsTakenOnlyBetweenReadingsOfTheSameGateways(t *testing.T) {
	state := catalogtest.New(t, "CREATE DOMAIN shop; CREATE FEED shop.orders; CREATE FEED shop.idle").State()
	feed, _ := state.Feeds.Named("shop.orders")
	readingAt := func(second int64, records uint64, gateways string) reading {
		r := reading{at: time.Unix(second, 0), gateways: gateways}
		r.appends.At = r.at
		r.reads = map[uuid.UUID]api.FeedCounters{feed.ID: {RecordsRead: records}}
		return r
	}
	before := readingAt(10, 100, "all")

	rates := ratesBetween(before, readingAt(12, 300, "all"), state)
	require.Equal(t, []api.FeedRate{{Feed: "shop.orders", Rate: api.Rate{RecordsRead: 100}}}, rates.Feeds)
	require.Empty(t, ratesBetween(before, readingAt(12, 300, "all but b"), state).Feeds)
	require.Empty(t, ratesBetween(before, readingAt(12, 40, "all"), state).Feeds, "a gateway has restarted")

	require.True(t, readingAt(20, 0, "all").comparableWith(before))
	require.False(t, readingAt(21, 0, "all").comparableWith(before))
}
