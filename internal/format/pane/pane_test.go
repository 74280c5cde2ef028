package pane

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAmountsAreReadExactlyOrNotAtAll(t *testing.T) {
	for text, want := range map[string]string{
		"19.99": "19.99", "-0.50": "-0.5", "-0": "0", "1.5e3": "1500",
		"1E-18": "0.000000000000000001", "100": "100", "0e999": "0",
		"9223372036854775807": "9223372036854775807", "-9223372036854775808": "-9223372036854775808",
		"1.0000000000000000000000": "1",
		"9223372036854775808":      "", "1e19": "", "1e-19": "",
		"": "", "-": "", ".5": "", "5.": "", "1e": "", "1,5": "", "1 000": "", "NaN": "", "1.2.3": "",
	} {
		amount, ok := ParseAmount(text)
		require.Equal(t, want != "", ok, text)
		if ok {
			require.Equal(t, want, amount.String())
		}
	}
}

func TestSumsAgreeWithRationalArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sum, want := Amount{}, new(big.Rat)
	for range 2000 {
		text := fmt.Sprintf("%d.%d", int64(random.Uint64())>>random.IntN(64), random.Uint64N(unit))
		amount, ok := ParseAmount(text)
		require.True(t, ok, text)
		exact, _ := new(big.Rat).SetString(text)
		require.Equal(t, want.Cmp(exact), sum.Compare(amount))
		sum = sum.Plus(amount)
		got, _ := new(big.Rat).SetString(sum.String())
		require.Zero(t, want.Add(want, exact).Cmp(got))
	}
}

func TestRowsAndResultsHaveTheProtocolsForms(t *testing.T) {
	row := Row{Group: Group(AppendGroup(nil, api.TextValue("oslo"))), Pane: 3, Count: 2, Amount: Amount{low: 15}}
	require.Equal(t, "00000005026f736c6f0000000000000003", fmt.Sprintf("%x", row.Key()))
	require.Equal(t, "02000000000000000f000000000000000000000000000000", fmt.Sprintf("%x", row.Payload()))
	windowing := api.Windowing{Width: time.Second, Aggregation: api.Aggregation{Kind: api.Average}}
	result, err := json.Marshal(row.Result(windowing))
	require.NoError(t, err)
	require.JSONEq(t, `{"group":"oslo","pane":3,"pane_start_ns":"3000000000","pane_end_ns":"4000000000",
		"count":2,"sum":"15","average":"7.5","store_seq":0,"revision":0}`, string(result))

	row.Pane = Late
	row.Amount = Amount{-1, 5, 7}
	parsed, ok := ParseRow(row.Key(), row.Payload())
	require.True(t, ok)
	require.Equal(t, row, parsed)
	_, ok = ParseRow([]byte("somebody else's row"), row.Payload())
	require.False(t, ok)
}
