package pane

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestARowKeepsItsEncoding(t *testing.T) {
	for name, value := range map[string]api.Value{
		"none":      {},
		"nulls":     {},
		"decimal":   api.DecimalValue("4.5"),
		"timestamp": api.TimestampValue(time.Unix(7, 0)),
		"bool":      api.BoolValue(true),
		"int":       api.IntValue(-7),
		"text":      api.TextValue("oslo"),
		"bytes":     api.BytesValue([]byte{0, 255}),
	} {
		row := Row{Group: Group(AppendGroup(nil, value)), Pane: 3, Count: 2, Amount: "-19.99"}
		if name == "nulls" {
			row.Nulls = 1
		}
		require.Equal(t, value, row.Group.Value())
		keyLength := len(row.Key())
		storedtest.Binary(t, "row-"+name, row, append(row.Key(), row.Payload()...), func(data []byte) (Row, error) {
			parsed, ok := ParseRow(data[:keyLength], data[keyLength:])
			require.True(t, ok)
			return parsed, nil
		}, "Row.Nulls")
	}
}
