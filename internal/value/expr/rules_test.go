package expr

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEqualValuesGiveOneKey(t *testing.T) {
	keyOf := func(expression, payload string) (string, error) {
		rules, err := Clauses{Key: expression}.Compile()
		require.NoError(t, err)
		key, err := rules.Key(scopeOf(payload))
		return string(key), err
	}
	for _, c := range []struct{ expression, payload, want string }{
		{"payload", `7`, "7"},
		{"payload", `7.0`, "7"},
		{"payload", `70e-1`, "7"},
		{"payload * 1.0", `700`, "700"},
		{"payload", `"7"`, "7"},
		{"payload", `12345678901234567891`, "12345678901234567891"},
		{"payload", `{"b": [1.50], "a": "\u0078"}`, `{"a":"x","b":[1.5]}`},
		{"timestamp(payload)", `"2026-01-31 09:00+01"`, "2026-01-31T08:00:00Z"},
		{"metadata.binary", `0`, "\xFF"},
	} {
		key, err := keyOf(c.expression, c.payload)
		require.NoError(t, err)
		require.Equal(t, c.want, key, c.payload)
	}
	_, err := keyOf("payload.id", `{}`)
	require.ErrorContains(t, err, "KEY failed: it is null")
}

func TestEachItemGetsItsOwnOutput(t *testing.T) {
	rules, err := Clauses{
		Each: "payload.items", Metadata: `{"price": item.price, "binary": null}`, DeleteWhen: "item.gone",
	}.Compile()
	require.NoError(t, err)
	scope := scopeOf(`{"items":[{"price": 1.50, "gone": true}, null]}`)
	items, err := rules.Each(scope)
	require.NoError(t, err)
	require.Len(t, items, 2)
	for i, want := range []struct {
		payload  string
		metadata map[string][]byte
		deletes  bool
	}{
		{`{"price":1.50,"gone":true}`, map[string][]byte{"m": []byte("v"), "price": []byte("1.50")}, true},
		{`null`, map[string][]byte{"m": []byte("v")}, false},
	} {
		scope.Item = items[i]
		payload, err := rules.Payload(scope)
		require.NoError(t, err)
		require.Equal(t, want.payload, string(payload))
		metadata, err := rules.Metadata(scope)
		require.NoError(t, err)
		require.Equal(t, want.metadata, metadata)
		deletes, err := rules.Deletes(scope)
		require.NoError(t, err)
		require.Equal(t, want.deletes, deletes)
	}
	require.Len(t, scope.Metadata, 2, "the record's own metadata stays as it was")

	items, err = rules.Each(scopeOf(`{}`))
	require.NoError(t, err)
	require.Empty(t, items)
	_, err = rules.Each(scopeOf(`{"items":"none"}`))
	require.ErrorContains(t, err, "not a list")
}
