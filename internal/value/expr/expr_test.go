package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func selected(t *testing.T, expression, payload string) (string, error) {
	t.Helper()
	rules, err := Compile(api.Operation{Kind: api.OperationEnrich, Select: expression})
	require.NoError(t, err)
	content := api.Content{Key: []byte("k"), Payload: []byte(payload), Metadata: map[string][]byte{"m": []byte("v")}}
	made, err := rules.Payload(&Scope{Content: content, Row: []byte(`{"name":"Ann"}`), Matched: true})
	return string(made), err
}

func TestSelectSeesTheRecordAndItsRowAndLosesNoDigit(t *testing.T) {
	for expression, want := range map[string]string{
		`payload`: `{"id":9007199254740993,"price":19.99,"tags":[null,true,[]]}`,
		`{"who": row.name, "k": key, "m": metadata.m}`: `{"k":"k","m":"v","who":"Ann"}`,
		`payload.?city.orValue("oslo")`:                `"oslo"`,
		`[payload.price > 19, event_time]`:             `[true,"1970-01-01T00:00:00Z"]`,
		`bytes(key) + b"!"`:                            `k!`,
	} {
		got, err := selected(t, expression, "\uFEFF"+`{"price":19.99,"id":9007199254740993,"tags":[null,true,[]]}`)
		require.NoError(t, err, expression)
		require.Equal(t, want, got)
	}
}

func TestAnExpressionIsStoppedAtItsCost(t *testing.T) {
	_, err := selected(t, `payload.all(a, payload.all(b, a == b))`, "["+strings.Repeat("1,", 999)+"1]")
	require.ErrorContains(t, err, "cost limit")
	_, err = Compile(api.Operation{Where: `payload.all(a, a.all(b, b.all(c, c)))`})
	require.ErrorContains(t, err, "nesting")
}
