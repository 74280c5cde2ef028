package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestACostlyFilterSpendsItsPageAfterAFewRecords(t *testing.T) {
	filter, err := NewFilter("payload.all(a, payload.all(b, a == b))")
	require.NoError(t, err)
	sieve := Sieve{Filter: filter, Reserve: func(int) error { return nil }}
	record := api.Content{Payload: []byte("[" + strings.Repeat("1,", 1000) + "1]")}
	for range MaxPageCost/MaxCost + 1 {
		kept, err := sieve.Keeps(&Scope{Content: record}, func() string { return "it" })
		require.NoError(t, err)
		require.False(t, kept)
	}
	require.True(t, sieve.Spent())
	require.Contains(t, sieve.Warnings()[0].Message, "cost limit")
}
