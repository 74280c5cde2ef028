package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func listOfObjects(count int) string { return "[" + strings.Repeat("{},", count-1) + "{}]" }

func TestOnlyTheLargePartsThatAnExpressionReadsAreDecoded(t *testing.T) {
	const count = maxEagerBytes
	payload := `{"items":` + listOfObjects(count) + `,"total":7}`
	rules, err := Compile(api.Operation{Where: "payload.total == 7"})
	require.NoError(t, err)
	scope := &Scope{Content: api.Content{Payload: []byte(payload)}}
	keep, err := rules.Keeps(scope)
	require.NoError(t, err)
	require.True(t, keep)
	require.Less(t, scope.decoder.bytes, 1000)

	for expression, want := range map[string]string{
		`payload`:             payload,
		`size(payload.items)`: "65536",
		`[payload.items[9] == {}, has(payload.items), payload.?items.hasValue()]`: "[true,true,true]",
	} {
		got, err := selected(t, expression, payload)
		require.NoError(t, err, expression)
		require.Equal(t, want, got, expression)
	}
}

func TestAnExpressionThatReadsTooManyValuesFailsAndGivesNoAnswer(t *testing.T) {
	payload := "[" + listOfObjects(maxDecodedBytes/objectBytes) + "]"
	for _, expression := range []string{`size(payload[0])`, `1 in payload`} {
		_, err := selected(t, expression, payload)
		require.ErrorIs(t, err, errTooManyValues, expression)
	}
}
