package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func listOfObjects(count int) string { return "[" + strings.Repeat("{},", count-1) + "{}]" }

func TestOnlyTheLargePartsThatAnExpressionReadsAreDecoded(t *testing.T) {
	const count = 64 << 10
	payload := `{"items":` + listOfObjects(count) + `,"total":7}`
	rules, err := Compile(api.Operation{Where: "payload.total == 7"})
	require.NoError(t, err)
	scope := &Scope{Content: api.Content{Payload: []byte(payload)}}
	keep, err := rules.Keeps(scope)
	require.NoError(t, err)
	require.True(t, keep)
	require.Less(t, scope.decodedBytes, 1000)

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
	payload := "[" + listOfObjects(maxDecodedBytes/unreadBytes) + "]"
	for _, expression := range []string{`size(payload[0])`, `[1] in payload || true`} {
		_, err := selected(t, expression, payload)
		require.ErrorIs(t, err, errTooManyValues, expression)
	}
}

func TestALargeRecordIsReadableWhateverTheShapeOfWhatIsNotRead(t *testing.T) {
	numbers := func(bytes int) string { return "[" + strings.Repeat("0,", bytes/2) + "0]" }
	var members strings.Builder
	for i := range 256 {
		fmt.Fprintf(&members, `"m%d":%s,`, i, numbers(32<<10))
	}
	const object = `{"a":1,"b":[2]}`
	objects := "[" + strings.Repeat(object+",", 300_000) + object + "]"
	for _, c := range []struct{ expression, payload, want string }{
		{`payload.total`, `{"items":` + numbers(32<<20) + `,"total":7}`, "7"},
		{`size(payload.items)`, `{"items":` + numbers(4<<20) + `}`, "2097153"},
		{`payload.total + payload.m255[9]`, "{" + members.String() + `"total":7}`, "7"},
		{`[size(payload), payload[299999].b[0], payload[0] == payload[300000]]`, objects, "[300001,2,true]"},
		{`payload`, objects, objects},
	} {
		got, err := selected(t, c.expression, c.payload)
		require.NoError(t, err, c.expression)
		require.True(t, got == c.want, "%s gave %.40s", c.expression, got)
	}
}
