package expr

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAWrongExpressionIsRefusedWithItsCause(t *testing.T) {
	for cause, operation := range map[string]api.Operation{
		"WHERE is wrong":                {Kind: api.OperationForward, Where: "key +"},
		"not bool":                      {Kind: api.OperationForward, Where: "key"},
		"undeclared reference to 'row'": {Kind: api.OperationForward, Select: "row.name"},
	} {
		_, err := Compile(operation)
		require.ErrorContains(t, err, cause)
	}
}
