package api

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhatCannotBeTakenBackIsRefused(t *testing.T) {
	at, hour := new(JSONField("at")), new(time.Hour)
	view := func(kind AggregationKind, timeField *Field, w Windowing) Operation {
		compute := &Compute{Aggregates: []Aggregate{{Name: "a", Kind: kind, Field: at}}}
		return Operation{Kind: OperationWindow, Compute: compute, TimeField: timeField, Windowing: &w}
	}
	require.NoError(t, view(Max, at, Windowing{Width: *hour}).checkReversible())
	for cause, op := range map[string]Operation{
		"LAST cannot":        view(Last, nil, Windowing{}),
		"SESSION cannot":     view(Max, at, Windowing{Session: *hour}),
		"no time of its own": view(Max, nil, Windowing{Width: *hour}),
		"neither close":      view(Max, at, Windowing{Width: *hour, Watermark: hour}),
	} {
		require.ErrorContains(t, op.checkReversible(), cause)
	}
}

func TestTheNullGroupOfATextColumnCanBeNamed(t *testing.T) {
	by := []Grouping{{"a", KeyField()}, {"b", KeyField()}}
	table := Operation{Compute: &Compute{By: by}, Windowing: &Windowing{}}.Table()
	key, err := RowKeyOf(&table, `null`, `"null"`)
	require.NoError(t, err)
	require.Equal(t, []json.RawMessage{[]byte(`null`), []byte(`"null"`)}, key.Primary)
}
