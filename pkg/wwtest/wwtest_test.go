package wwtest_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
	"github.com/whitewater-go/whitewater/pkg/wwtest"
)

func TestARiverbedKeepsItsRecordsThroughARestart(t *testing.T) {
	bed := wwtest.Start(t, "CREATE DOMAIN shop; CREATE FEED shop.orders")
	orders := client.NewFeed(bed.Client, "shop.orders", codec.String(), codec.JSON[int]())
	_, err := orders.Append(t.Context(), "order-1", 42)
	require.NoError(t, err)

	require.NoError(t, bed.Restart(t.Context()))

	totals := map[string]int{}
	for order, err := range orders.Records(t.Context(), "") {
		require.NoError(t, err)
		totals[order.Key] += order.Value
	}
	require.Equal(t, map[string]int{"order-1": 42}, totals)
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		bed, err := wwtest.Launch(b.Context(), b.TempDir(), io.Discard)
		require.NoError(b, err)
		bed.Execute(b, "CREATE DOMAIN shop; CREATE FEED shop.orders")
		_, err = client.NewFeed(bed.Client, "shop.orders", codec.String(), codec.String()).Append(b.Context(), "k", "v")
		require.NoError(b, err)
		b.StopTimer()
		require.NoError(b, bed.Close())
		b.StartTimer()
	}
}
