package expr

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnExpressionIsStoppedAtItsCostBeforeItTakesMuchMemory(t *testing.T) {
	payload := `{"list":[` + strings.Repeat("1,", 2999) + `1],"text":"` + strings.Repeat("a", 20_000) + `"}`
	doubled := func(start, twice string) string {
		return "[" + start + "]" + strings.Repeat(".map(x, "+twice+")", 40)
	}
	for _, expression := range []string{
		`payload.list.all(a, payload.list.all(b, a == b)) || true`,
		`lists.range(999999)`,
		`lists.range(9223372036854775807)`,
		`payload.text.replace("a", payload.text)`,
		`payload.list.map(n, payload.text).join()`,
		`payload.list.map(n, "").join(payload.text)`,
		`payload.list.map(n, payload.text.split(""))`,
		`payload.text.indexOf(payload.text.substring(10000) + "b")`,
		`payload.text.matches("(a|aa){1,500}b")`,
		`payload.list.map(n, "%.999f".format([n]))`,
		`payload.list.map(n, 1e999 + n + 1e-999)`,
		`payload.list.map(n, {1e999: n})`,
		`payload.list.map(n, payload.list).flatten()`,
		`payload.list.map(n, payload.list.sort())`,
		`payload.list.map(n, json.parse("[` + strings.Repeat("{},", 100) + `0]"))`,
		`payload.list.map(n, event_time.getHours("Europe/" + "Oslo"))`,
		`lists.range(5000).distinct()`,
		doubled(`"ab"`, `x + x`),
		doubled(`[1]`, `x + x`),
		doubled(`[1]`, `[x, x]`) + `.all(x, x == x)`,
		doubled(`[1]`, `[x, x]`) + `.flatten(50)`,
		`json.encode(` + doubled(`[1]`, `[x, x]`) + `)`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := selected(t, "size([dyn("+expression+")])", payload)
		runtime.ReadMemStats(&after)
		assert.ErrorIs(t, err, errTooCostly, "%.60s", expression)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(40<<20), "%.60s", expression)
	}
}

func TestTheOutputsOfOneRecordHaveALimitTogether(t *testing.T) {
	rules, err := Clauses{Each: "lists.range(1000)", Select: "size(bytes(payload))"}.Compile()
	require.NoError(t, err)
	scope := scopeOf(`"` + strings.Repeat("a", 900_000) + `"`)
	items, err := rules.Each(scope)
	for i := 0; err == nil && i < len(items); i++ {
		scope.Item = items[i]
		_, err = rules.Payload(scope)
	}
	require.ErrorIs(t, err, errScopeTooCostly)
}
