package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/value/jsonsize"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestACheckIsChargedForTheValuesThatItWillBuild(t *testing.T) {
	const count = 100_000
	cost := func(format, payload string) int {
		schema := api.Schema{Value: &api.Declaration{Format: format, Enforced: true}}
		return RecordBytes(schema, api.Content{Payload: []byte(payload)})
	}
	numbers := "[" + strings.Repeat("0,", count) + "0]"
	require.Greater(t, cost(api.FormatJSONSchema, numbers), count*jsonsize.ValueBytes)
	require.Greater(t, cost(api.FormatJSONSchema, "["+strings.Repeat("{},", count)+"0]"), count*jsonsize.ObjectBytes)
	require.Less(t, cost(api.FormatJSONSchema, `"`+numbers+`"`), 2*len(numbers))
	require.Zero(t, cost(api.FormatJSON, numbers))
}
