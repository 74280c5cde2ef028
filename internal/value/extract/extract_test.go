package extract

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func read(payload string, f api.Field) (api.Value, error) {
	r := Record{Content: api.Content{Payload: []byte(payload)}}
	return r.Value(f)
}

func TestAJSONFieldIsTheValueAtItsPath(t *testing.T) {
	const document = `{"s":"o\u0073lo","t":true,"i":-4,"f":1.0,"e":1e2,"big":9223372036854775808,"n":null,"d":4.50,
		"a":[1,{"k":[5,6]}],"o":{"p":{"q":7},"0":1},"a.b":8,"twice":1,"twice":2,"*":3,"tags[0]":9,"kg [net]":10}`
	for path, want := range map[string]api.Value{
		"s": api.TextValue("oslo"), "$.s": api.TextValue("oslo"), "t": api.BoolValue(true), "i": api.IntValue(-4),
		"o.p.q": api.IntValue(7), "o.0": api.IntValue(1), "twice": api.IntValue(2), "*": api.IntValue(3),
		"f": api.IntValue(1), "e": api.IntValue(100), "d": api.DecimalValue("4.5"),
		"big":  api.DecimalValue("9223372036854775808"),
		"a[0]": api.IntValue(1), "a[1].k[1]": api.IntValue(6), `"a.b"`: api.IntValue(8), `$["a.b"]`: api.IntValue(8),
		`o["p"]."q"`: api.IntValue(7), "tags[0]": api.IntValue(9), "kg [net]": api.IntValue(10),
		"n": {}, "a.0": {}, "a.#": {}, "a[#]": {}, "a[2]": {}, "a[-1]": {}, "o[0]": {}, `"a`: {}, "a[": {},
		"a.b": {}, "missing": {}, "s.x": {}, "s*": {},
	} {
		for _, payload := range []string{document, "\uFEFF " + document + "\r\n"} {
			got, err := read(payload, api.JSONField(path))
			require.NoError(t, err, path)
			require.Equal(t, want, got, path)
		}
	}
}

func TestAFieldThatIsNoValueSaysWhy(t *testing.T) {
	for payload, want := range map[string]error{
		"": ErrNotJSON, `{"s":"oslo"`: ErrNotJSON, `{"s":"oslo"} x`: ErrNotJSON, strings.Repeat("[", 1<<20): ErrNotJSON,
		"{\"s\":\"\xff\"}": scalar.ErrNotText, `{"s":[1]}`: scalar.ErrComposite, `{"s":1e5000}`: scalar.ErrRange,
	} {
		_, err := read(payload, api.JSONField("s"))
		require.ErrorIs(t, err, want, "%.20q", payload)
		require.ErrorContains(t, err, "JSON s: ")
	}
}

func TestAFieldIsReadAsItsType(t *testing.T) {
	const document = `{"price":"4.50","id":12.50,"at":"2026-01-31T09:00:00+01:00","ms":1769846400000,
		"empty":"","no":"x"}`
	eight := api.TimestampValue(time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC))
	for field, want := range map[api.Field]api.Value{
		api.JSONField("price").As(api.AsNumber): api.DecimalValue("4.5"),
		api.JSONField("id").As(api.AsText):      api.TextValue("12.50"),
		api.JSONField("at").As(api.AsTimestamp): eight,
		api.JSONField("ms").As(api.AsTimestamp): eight,
		api.JSONField("empty").As(api.AsNumber): {},
		api.JSONField("missing").As(api.AsText): {},
	} {
		got, err := read(document, field)
		require.NoError(t, err, field)
		require.Equal(t, want, got, field)
	}
	for _, as := range []api.FieldType{api.AsNumber, api.AsTimestamp} {
		_, err := read(document, api.JSONField("no").As(as))
		require.ErrorContains(t, err, `JSON no: "x" is not a`)
	}
	r := Record{Content: api.Content{Payload: []byte(document)}}
	n, present, err := r.Number(api.JSONField("id"))
	require.NoError(t, err)
	require.True(t, present)
	require.Equal(t, "12.50", n.String())
}

func TestPrimaryKeysSortAsTheirColumnsDo(t *testing.T) {
	for kind, groups := range map[api.ColumnType][]string{
		api.ColumnDecimal: {
			`-1e3 "-1000.0"`, `-19.991`, `-19.99`, `-2`, `-0.05`, `0 -0.0 "0e5"`,
			`0.05 5e-2`, `0.5`, `2`, `19.99 "019.990"`, `19.991`, `100`,
		},
		api.ColumnTimestamp: {
			`"0001-01-01T00:00:00Z"`,
			`"1969-01-01T00:00:00Z"`,
			`"2026-01-01T01:00:00+01:00" "2026-01-01T00:00:00Z"`,
			`"2026-01-01T00:00:00.5Z"`,
			`"2263-01-01T00:00:00Z"`,
			`"9999-12-31T23:59:59Z"`,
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
		`[1]`:                          "not a JSON object",
		`{"name":"a"}`:                 "column id is missing",
		`{"id":1,"name":null}`:         "column name is missing",
		`{"id":1.5}`:                   "column id is of type integer",
		`{"id":1,"name":7}`:            "column name is of type string",
		`{"price":"1,5"}`:              "column price",
		`{"paid":"yes"}`:               "column paid",
		`{"at":"2026-01-01T00:00:00"}`: "column at",
		`{"logo":7}`:                   "column logo",
		`{"colour":1}`:                 `no column "colour"`,
		`{"id":1,"id":2}`:              "column id twice",
	} {
		_, err := schema.Row([]byte(row))
		require.ErrorIs(t, err, api.SchemaViolation, row)
		require.ErrorContains(t, err, want)
	}
}
