package pane

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAnyAmountIsKeptExactlyBehindTheProtocolsForm(t *testing.T) {
	huge := "1" + strings.Repeat("0", 40)
	for amount, protocol := range map[string]string{
		"19.99": "19.99", "-0.5": "-0.5", "0": "0", "100": "100", "-7": "-7",
		"0.000000000000000001": "0.000000000000000001", "-92233720368547758080": "-92233720368547758080",
		"0.0000000000000000015": "0.000000000000000001", "-0.0000000000000000015": "-0.000000000000000002",
		huge: "170141183460469231731687303715884105727", "-" + huge: "-170141183460469231731687303715884105728",
	} {
		row := Row{Group: KeyCap, Count: 1, Amount: amount}
		payload := row.Payload()
		parsed, ok := ParseRow(row.Key(), payload)
		require.True(t, ok)
		require.Equal(t, row, parsed)
		parsed, _ = ParseRow(row.Key(), payload[:min(len(payload), PayloadBytes+8)])
		require.Equal(t, protocol, parsed.Amount)
		require.Equal(t, amount == protocol, len(payload) <= PayloadBytes+8, amount)
	}
}

func TestAnAveragePassesOverNulls(t *testing.T) {
	windowing := api.Windowing{Width: time.Second, Aggregation: api.Aggregation{Kind: api.Average}}
	require.Equal(t, "7.5", *Row{Group: KeyCap, Count: 3, Nulls: 1, Amount: "15"}.Result(windowing).Average)
	require.Nil(t, Row{Group: KeyCap, Count: 3, Nulls: 3, Amount: "0"}.Result(windowing).Sum)
}

func TestRowsAndResultsHaveTheProtocolsForms(t *testing.T) {
	row := Row{Group: Group(AppendGroup(nil, api.TextValue("oslo"))), Pane: 3, Count: 2, Amount: "15"}
	require.Equal(t, "00000005026f736c6f0000000000000003", fmt.Sprintf("%x", row.Key()))
	require.Equal(t, "02000000000000000f000000000000000000000000000000", fmt.Sprintf("%x", row.Payload()))
	windowing := api.Windowing{Width: time.Second, Aggregation: api.Aggregation{Kind: api.Average}}
	result, err := json.Marshal(row.Result(windowing))
	require.NoError(t, err)
	require.JSONEq(t, `{"group":"oslo","pane":3,"pane_start_ns":"3000000000","pane_end_ns":"4000000000",
		"count":2,"sum":"15","average":"7.5","store_seq":0,"revision":0}`, string(result))

	row.Pane = Late
	row.Amount = "-18446744073709551610.7"
	parsed, ok := ParseRow(row.Key(), row.Payload())
	require.True(t, ok)
	require.Equal(t, row, parsed)
	_, ok = ParseRow([]byte("somebody else's row"), row.Payload())
	require.False(t, ok)
}
