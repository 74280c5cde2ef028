package expr

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAConditionComparesATablesColumnsAsTheirTypes(t *testing.T) {
	columns := []api.Column{
		{Name: "at", Type: api.ColumnTimestamp}, {Name: "end", Type: api.ColumnTimestamp},
		{Name: "unit-price", Type: api.ColumnDecimal}, {Name: "price", Type: api.ColumnDecimal},
		{Name: "id", Type: api.ColumnInteger}, {Name: "zip", Type: api.ColumnString},
		{Name: "none", Type: api.ColumnTimestamp},
	}
	row := api.Content{Payload: []byte(`{"at":"2026-01-01T01:00:00+01:00","end":"2026-01-01T00:30:00Z",
		"unit-price":"10.50","price":"9","id":7,"zip":"0150"}`)}
	for condition, want := range map[string]bool{
		`payload.at < "2026-01-01T00:30:00Z"`:            true,
		`payload.at < timestamp("2026-01-01T00:30:00Z")`: true,
		`"2026-01-01" == payload.at`:                     true,
		`payload.at in ["2025-12-31T19:00:00-05:00"]`:    true,
		`payload.end - payload.at == duration("30m")`:    true,
		`payload.at > payload.end`:                       false,
		`payload.at.startsWith("2026-01-01T01")`:         true,
		`payload.none < "2026-01-01"`:                    false,
		`payload.none == null && payload.at != null`:     true,
		`payload["unit-price"] > payload.price`:          true,
		`payload.price * 2 == 18 && payload.id == "7"`:   true,
		`payload.zip == "150"`:                           false,
		`[{"id":"x"}].all(payload, payload.id == "x")`:   true,
	} {
		filter, err := NewRowFilter(condition)
		require.NoError(t, err, condition)
		got, err := filter.Keeps(&Scope{Content: row, Columns: columns})
		require.NoError(t, err, condition)
		require.Equal(t, want, got, condition)
	}
}
