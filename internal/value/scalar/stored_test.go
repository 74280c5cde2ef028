package scalar

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ascending has numbers of every sort among the firstKinds.
var ascending = slices.Concat(
	firstKinds[:3], decimals("-100000000000000000000", "-9223372036854775809", "-9223372036854775808.5"),
	firstKinds[3:4], decimals("-9223372036854775807.5", "-1.25", "-1.2"), firstKinds[4:5], decimals("-0.5", "-0.001"),
	firstKinds[5:6], decimals("0.001", "0.5", "0.55"), firstKinds[6:7], decimals("1.5"), firstKinds[7:9],
	decimals("9223372036854775807.5", "9223372036854775808", "100000000000000000000"), firstKinds[9:],
)

func decimals(texts ...string) (values []api.Value) {
	for _, text := range texts {
		values = append(values, api.DecimalValue(text))
	}
	return values
}

// firstKinds are the values that format 1 has, in order.
var firstKinds = []api.Value{
	{}, api.BoolValue(false), api.BoolValue(true),
	api.IntValue(math.MinInt64), api.IntValue(-1), api.IntValue(0),
	api.IntValue(1), api.IntValue(255), api.IntValue(math.MaxInt64),
	api.BytesValue(nil), api.BytesValue([]byte{0}), api.BytesValue([]byte{0, 0}),
	api.BytesValue([]byte{0, 1}), api.BytesValue([]byte{0, 0xFF}),
	api.BytesValue([]byte{1}), api.BytesValue([]byte{0xFF}), api.BytesValue([]byte{0xFF, 0xFF}),
	api.TextValue(""), api.TextValue("a"), api.TextValue("a\x00"),
	api.TextValue("ab"), api.TextValue("b"), api.TextValue("ø"),
}

func TestTuplesSortAsTheirValuesDoWhateverFollows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (ranks []int, values []api.Value) {
		for range 1 + random.IntN(3) {
			rank := random.IntN(len(ascending))
			ranks = append(ranks, rank)
			values = append(values, ascending[rank])
		}
		return ranks, values
	}
	for range 20_000 {
		aRanks, a := draw()
		bRanks, b := draw()
		aKey, bKey := []byte{byte(random.IntN(256))}, []byte{byte(random.IntN(256))}
		entry := slices.Concat([]byte(NewTuple(a...)), aKey)
		want := cmp.Or(slices.Compare(aRanks, bRanks), bytes.Compare(aKey, bKey))
		require.Equal(t, want, bytes.Compare(entry, slices.Concat([]byte(NewTuple(b...)), bKey)), "%v and %v", a, b)

		require.Equal(t, cmp.Compare(aRanks[0], bRanks[0]), Compare(a[0], b[0]), "%v and %v", a[0], b[0])
		span := Continuing(Leading(b[0]))
		require.Equal(t, a[0] == b[0], bytes.Compare(entry, span.From) >= 0 && span.Reaches(entry), "%v and %v", a, b)

		tuple, rest := CutTuple(entry)
		require.Equal(t, a, tuple.Values())
		require.Equal(t, aKey, rest)
		require.Equal(t, slices.Contains(aRanks, 0), tuple.HasNull())
	}
}

func TestASpanHoldsExactlyTheValuesBetweenItsBounds(t *testing.T) {
	leading := []api.Value{api.BytesValue([]byte{0xFF})}
	for low, lower := range ascending {
		for high, upper := range ascending {
			for exclusive := range 4 {
				from := &api.Bound{Value: lower, Exclusive: exclusive&1 > 0}
				to := &api.Bound{Value: upper, Exclusive: exclusive&2 > 0}
				span := Between(leading, from, to)
				for rank, value := range ascending {
					entry := NewTuple(leading[0], value, api.TextValue("x"))
					want := rank >= low+exclusive&1 && rank <= high-exclusive>>1
					holds := bytes.Compare(entry, span.From) >= 0 && span.Reaches(entry)
					require.Equal(t, want, holds, "%v in %v to %v", value, lower, upper)
				}
			}
		}
	}
}

func TestBothSpellingsOfAValueAreRead(t *testing.T) {
	for text, want := range map[string]api.Value{
		`"Null"`:                   {},
		`{"Bool":true}`:            api.BoolValue(true),
		`{"I64":9007199254740993}`: api.IntValue(9007199254740993),
		`{"Text":"x"}`:             api.TextValue("x"),
		`{"Bytes":[1,2]}`:          api.BytesValue([]byte{1, 2}),
	} {
		var value api.Value
		require.NoError(t, json.Unmarshal([]byte(text), &value))
		require.Equal(t, want, value)
	}
	encoded, err := json.Marshal(ascending)
	require.NoError(t, err)
	var decoded []api.Value
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	require.Equal(t, ascending, decoded)
	for _, text := range []string{
		`7`, `{}`, `{"kind":"i64"}`, `{"kind":"i64","value":1.5}`, `{"kind":"text","value":null}`,
		`{"kind":"bytes","value_base64":"!"}`, `{"kind":"f64","value":1}`,
		`{"kind":"decimal","value":"4,5"}`, `{"kind":"timestamp","value":"2026-01-31"}`,
	} {
		require.ErrorIs(t, json.Unmarshal([]byte(text), new(api.Value)), api.InvalidRequest, text)
	}
}

func TestATupleKeepsItsEncoding(t *testing.T) {
	decode := func(data []byte) ([]api.Value, error) { return Tuple(data).Values(), nil }
	storedtest.Binary(t, "tuple", firstKinds, NewTuple(firstKinds...), decode)
	storedtest.Binary(t, "numbers", ascending, NewTuple(ascending...), decode)
}

func TestEqualNumbersHaveOneKey(t *testing.T) {
	for _, text := range []string{"4", "4.0", "4e0", "0.04e2", "400e-2"} {
		require.Equal(t, NewTuple(api.IntValue(4)), NewTuple(api.DecimalValue(text)), text)
	}
	require.Equal(t, NewTuple(api.DecimalValue("-4.5")), NewTuple(api.DecimalValue("-45.00e-1")))
}
