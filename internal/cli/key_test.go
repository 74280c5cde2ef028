package cli

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestRevokingAKeyNamesTheGatewaysThatHaveNotHeard(t *testing.T) {
	isolate(t)
	t.Setenv("WHITEWATER_ENDPOINTS", mockGateway(t, func(w http.ResponseWriter, _ *http.Request) {
		result := api.Result{Data: json.RawMessage(`{"name":"till"}`), Unheard: []string{"east", "west"}}
		_ = json.NewEncoder(w).Encode(api.Execution{Results: []api.Result{result}})
	}))
	require.Contains(t, wwctl(t, 0, "key", "revoke", "till"), "have not heard of the revocation yet: east, west")
	require.Contains(t, wwctl(t, 0, "key", "revoke", "till", "--json"), "unheard_gateways")
}
