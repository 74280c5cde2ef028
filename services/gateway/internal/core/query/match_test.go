package query

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// entries are values of every kind, in their order.
var entries = []api.Value{
	{}, api.DecimalValue("4.5"), api.IntValue(150), api.IntValue(10115),
	api.TimestampValue(time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC)),
	api.BytesValue([]byte("10115")), api.BytesValue([]byte("acme")),
	api.TextValue("0150"), api.TextValue("10115"), api.TextValue("acme"),
}

func entriesIn(spans []scalar.Span) string {
	var found []string
	for _, v := range entries {
		entry := append(scalar.NewTuple(v), "key"...)
		holds := func(s scalar.Span) bool { return bytes.Compare(entry, s.From) >= 0 && s.Reaches(entry) }
		if slices.ContainsFunc(spans, holds) {
			found = append(found, v.String())
		}
	}
	return strings.Join(found, ", ")
}

func TestAValueIsReadAsTheTypeOfItsField(t *testing.T) {
	for _, c := range []struct{ field, query, finds, refusal string }{
		{field: "JSON v", query: "EQ 10115", finds: `10115, "10115"`},
		{field: "JSON v", query: "EQ 0150", finds: `"0150"`},
		{field: "JSON v", query: "EQ NUMBER 0150", finds: `150`},
		{field: "JSON v", query: "EQ TEXT 10115", finds: `"10115"`},
		{field: "JSON v", query: "EQ BYTES acme", finds: `"acme"`},
		{field: "JSON v", query: "TO 150", finds: `4.5, 150`},
		{field: "JSON v", query: "FROM a", finds: `"acme"`},
		{field: "JSON v", query: "EQ NULL", finds: `null`},
		{field: "JSON v AS TEXT", query: "EQ NUMBER 10115", finds: `"10115"`},
		{field: "JSON v AS NUMBER", query: "EQ TEXT 4.50", finds: `4.5`},
		{field: "JSON v AS NUMBER", query: "RANGE TEXT 9 TO 0200", finds: `150`},
		{field: "JSON v AS NUMBER", query: "EQ acme", refusal: "holds numbers"},
		{field: "JSON v AS NUMBER", query: "MATCH 1", refusal: "only text or bytes"},
		{field: "JSON v AS TIMESTAMP", query: "EQ '2026-01-31T09:00:00+01:00'", finds: `2026-01-31T08:00:00Z`},
		{field: "JSON v AS TIMESTAMP", query: "FROM 2026-01-31", finds: `2026-01-31T08:00:00Z`},
		{field: "JSON v AS TIMESTAMP", query: "FROM 2026", refusal: "holds timestamps"},
		{field: "KEY", query: "EQ 10115", finds: `bytes "10115"`},
		{field: "METADATA v", query: "EQ acme", finds: `bytes "acme"`},
		{field: "METADATA v", query: "MATCH ac", finds: `bytes "acme"`},
	} {
		t.Run(c.field+" "+c.query, func(t *testing.T) {
			state := catalogtest.New(t, "CREATE DOMAIN a; CREATE FEED a.f; CREATE INDEX a.i ON a.f FIELDS "+c.field)
			index, err := state.State().Index("a.i")
			require.NoError(t, err)
			commands, err := wcl.Parse("GET INDEX a.i " + c.query)
			require.NoError(t, err)
			query := commands[0].(api.GetIndex).Query()
			found, err := matchIndex(index.Targets(0), query.Mode, query.Match)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.finds, entriesIn(found.spans))
		})
	}
}
