package pane

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestARowKeepsItsEncoding(t *testing.T) {
	amount, ok := ParseAmount("-19.99")
	require.True(t, ok)
	for name, value := range map[string]api.Value{
		"none":  {},
		"bool":  api.BoolValue(true),
		"int":   api.IntValue(-7),
		"text":  api.TextValue("oslo"),
		"bytes": api.BytesValue([]byte{0, 255}),
	} {
		row := Row{Group: Group(AppendGroup(nil, value)), Pane: 3, Count: 2, Amount: amount}
		require.Equal(t, value, row.Group.Value())
		keyLength := len(row.Key())
		storedtest.Binary(t, "row-"+name, row, append(row.Key(), row.Payload()...), func(data []byte) (Row, error) {
			parsed, ok := ParseRow(data[:keyLength], data[keyLength:])
			require.True(t, ok)
			return parsed, nil
		})
	}
}
