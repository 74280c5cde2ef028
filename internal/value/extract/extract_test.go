package extract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ascending is in the protocol's order.
var ascending = []api.Value{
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

func TestAJSONFieldIsAScalarOrNull(t *testing.T) {
	const document = `{"s":"o\u0073lo","t":true,"i":-4,"f":1.0,"e":1e2,"big":9223372036854775808,"n":null,
		"a":[1],"o":{"p":{"q":7},"0":1},"a.b":1,"twice":1,"twice":2,"*":3}`
	for path, want := range map[string]api.Value{
		"s": api.TextValue("oslo"), "$.s": api.TextValue("oslo"), "t": api.BoolValue(true), "i": api.IntValue(-4),
		"o.p.q": api.IntValue(7), "o.0": api.IntValue(1), "twice": api.IntValue(2), "*": api.IntValue(3),
		"f": {}, "e": {}, "big": {}, "n": {}, "a": {}, "a.0": {}, "a.#": {},
		"o": {}, "a.b": {}, "missing": {}, "s.x": {}, "s*": {},
	} {
		for _, payload := range []string{document, "\uFEFF " + document + "\r\n"} {
			r := Record{Content: api.Content{Payload: []byte(payload)}}
			require.Equal(t, want, r.Value(api.JSONField(path)), path)
		}
	}
	for _, payload := range []string{
		"", `{"s":"oslo"`, `{"s":"oslo"} x`, "{\"s\":\"\xff\"}", strings.Repeat("[", 1<<20),
	} {
		r := Record{Content: api.Content{Payload: []byte(payload)}}
		require.Equal(t, api.Value{}, r.Value(api.JSONField("s")), "%.20q", payload)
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
	} {
		require.ErrorIs(t, json.Unmarshal([]byte(text), new(api.Value)), api.InvalidRequest, text)
	}
}

func TestPrimaryKeysSortAsTheirColumnsDo(t *testing.T) {
	for kind, groups := range map[api.ColumnType][]string{
		api.ColumnDecimal: {
			`-1e3 "-1000.0"`, `-19.991`, `-19.99`, `-2`, `-0.05`, `0 -0.0 "0e5"`,
			`0.05 5e-2`, `0.5`, `2`, `19.99 "019.990"`, `19.991`, `100`,
		},
		api.ColumnTimestamp: {
			`"1969-01-01T00:00:00Z"`,
			`"2026-01-01T01:00:00+01:00" "2026-01-01T00:00:00Z"`,
			`"2026-01-01T00:00:00.5Z"`,
		},
		api.ColumnInteger: {`-5`, `9`, `10`},
	} {
		schema := Schema{Columns: []api.Column{{Name: "c", Type: kind}}, PrimaryKey: []string{"c"}}
		var previous []byte
		for _, equals := range groups {
			for i, text := range strings.Fields(equals) {
				key, err := schema.Key([]json.RawMessage{[]byte(text)})
				require.NoError(t, err)
				require.Equal(t, min(i, 1)-1, bytes.Compare(previous, key), text)
				previous = key
			}
		}
	}
}

func TestARowThatBreaksItsSchemaNamesTheColumn(t *testing.T) {
	schema := Schema{PrimaryKey: []string{"id"}, Columns: []api.Column{
		{Name: "id", Type: api.ColumnInteger},
		{Name: "name", Type: api.ColumnString, NotNull: true},
		{Name: "price", Type: api.ColumnDecimal},
		{Name: "paid", Type: api.ColumnBoolean},
		{Name: "at", Type: api.ColumnTimestamp},
		{Name: "logo", Type: api.ColumnBytes},
	}}
	require.NoError(t, schema.Check())
	good := `{"id":1,"name":"a","price":"19.99","paid":null,"at":"2026-01-01T00:00:00Z","logo":"AQI="}`
	_, err := schema.Row([]byte(good))
	require.NoError(t, err)
	require.JSONEq(t, `{"price":"19.99","paid":null}`, string(Project([]byte(good), []string{"price", "paid"})))
	for row, want := range map[string]string{
		`[1]`:                           "not a JSON object",
		`{"name":"a"}`:                  "column id is missing",
		`{"id":1,"name":null}`:          "column name is missing",
		`{"id":1.5}`:                    "column id is of type integer",
		`{"id":1,"name":7}`:             "column name is of type string",
		`{"price":"1,5"}`:               "column price",
		`{"paid":"yes"}`:                "column paid",
		`{"at":"9999-01-01T00:00:00Z"}`: "column at",
		`{"logo":7}`:                    "column logo",
		`{"colour":1}`:                  `no column "colour"`,
		`{"id":1,"id":2}`:               "column id twice",
	} {
		_, err := schema.Row([]byte(row))
		require.ErrorIs(t, err, api.SchemaViolation, row)
		require.ErrorContains(t, err, want)
	}
}
