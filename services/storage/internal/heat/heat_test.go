package heat

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// period sends a range those of 20,000 records that it holds. Of every four, hot have one key.
func period(m *Meter, span order.Span, hot int) storagerpc.Traffic {
	var b batch.Builder
	for n := range 20_000 {
		key := fmt.Append(nil, "key", n)
		if n%4 < hot {
			key = []byte("hot")
		}
		if span.Holds(order.WindowOf(key)) {
			b.Add(batch.Record{Content: api.Content{Key: key}}, uint32(b.Len()))
		}
		if b.Len() == 64 {
			m.Add(b.Finish())
			b = batch.Builder{}
		}
	}
	return m.Take(span)
}

func TestEvenLoadIsCutNearItsMiddle(t *testing.T) {
	var m Meter
	period(&m, order.AllWindows(), 1)
	traffic := period(&m, order.AllWindows(), 0)
	require.InDelta(t, 128, int(traffic.Middle), 8)
	require.Zero(t, traffic.Hot)
}

func TestADominantKeyIsFoundAndIsolatedInTwoCuts(t *testing.T) {
	span, window := order.AllWindows(), order.WindowOf([]byte("hot"))
	for range 2 {
		var m Meter
		period(&m, span, 3)
		traffic := period(&m, span, 3)
		require.Equal(t, order.HashOf([]byte("hot")), traffic.Hot.Hash)
		require.Greater(t, traffic.Hot.Share, 7000)
		lower, upper := span.Cut(traffic.Middle)
		span = upper
		if lower.Holds(window) {
			span = lower
		}
	}
	require.Equal(t, order.Span{First: window, Last: window}, span)
}
