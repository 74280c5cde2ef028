package client

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

func TestAReceiptMovesTheFeedsClockOnlyForward(t *testing.T) {
	opened, start := order.Stamp(1000*time.Hour), time.Unix(1, 0)
	clock := feedClock{stamp: opened, observedAt: start}

	resumed := start.Add(time.Hour)
	clock.observe(opened.Add(time.Second), resumed)
	require.Equal(t, opened.Add(time.Hour), clock.date(resumed), "the receipt waited out a suspend")

	clock.observe(opened.Add(2*time.Hour), resumed)
	require.Equal(t, opened.Add(2*time.Hour+time.Second), clock.date(resumed.Add(time.Second)))
}
