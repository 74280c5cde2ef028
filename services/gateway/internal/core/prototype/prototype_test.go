package prototype

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAStreamIsFoundByItsPath(t *testing.T) {
	script := "CREATE DOMAIN " + api.PrototypeDomain + "; CREATE FEED " + FeedName("/shop/orders")
	s := Service{Catalog: catalogtest.New(t, script)}

	feed, err := s.Feed(t.Context(), "/shop/orders")
	require.NoError(t, err)
	require.Equal(t, FeedName("/shop/orders"), feed.Name)

	_, err = s.Feed(t.Context(), "/shop/Orders")
	require.ErrorIs(t, err, api.UnknownStream)
	for _, name := range []string{"", "shop", "/shop/", "//shop", "/sh op", "/" + strings.Repeat("a", maxNameBytes)} {
		_, err = s.Feed(t.Context(), name)
		require.ErrorIs(t, err, api.InvalidName, name)
	}
}

func TestATimestampInMillisecondsBecomesTheEventTime(t *testing.T) {
	at, err := eventTime(api.StreamAppend{TimestampMillis: new(int64(-3))})
	require.NoError(t, err)
	require.Equal(t, api.Nanos(-3_000_000), *at)

	_, err = eventTime(api.StreamAppend{TimestampMillis: new(int64(math.MaxInt64/1_000_000 + 1))})
	require.ErrorContains(t, err, "does not fit")
	_, err = eventTime(api.StreamAppend{TimestampMillis: new(int64(1)), Content: api.Content{EventTime: at}})
	require.ErrorContains(t, err, "cannot be combined")
}
