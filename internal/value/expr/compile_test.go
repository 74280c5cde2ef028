package expr

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWrongExpressionIsRefusedWithItsCause(t *testing.T) {
	for cause, clauses := range map[string]Clauses{
		"WHERE is wrong":                 {Where: "key +"},
		"not bool":                       {Where: "key"},
		"not list":                       {Each: "1.5"},
		"not map":                        {Metadata: "[1]"},
		"undeclared reference to 'row'":  {Select: "row.name"},
		"undeclared reference to 'item'": {Where: "item", Each: "payload"},
		"column 6: found no matching":    {Select: `1.50 + key`},
		"nesting":                        {Where: `payload.all(a, a.all(b, b.all(c, c)))`},
		"over 1000 digits":               {Select: "1e5000"},
		"is not a time":                  {Select: `timestamp("noon")`},
		"minutes or months":              {Select: `duration("1M")`},
		"no time zone":                   {Select: `event_time.getHours("Local")`},
		"missing closing )":              {Where: `key.matches("(")`},
	} {
		_, err := clauses.Compile()
		assert.ErrorContains(t, err, cause)
	}
	_, err := NewRowFilter(`metadata.a == "b"`)
	require.ErrorContains(t, err, "a row has no metadata")
}

func TestWhereUsesTheRowOnlyIfItNamesIt(t *testing.T) {
	for where, want := range map[string]bool{"matched": true, "row.a > 1": true, "payload.exists(row, row)": false} {
		rules, err := Clauses{Where: where, HasRow: true}.Compile()
		require.NoError(t, err)
		require.Equal(t, want, rules.WhereUsesRow, where)
	}
}
