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

func TestEveryWayToTakeRightsNamesTheGatewaysThatHaveNotHeard(t *testing.T) {
	isolate(t)
	t.Setenv("WHITEWATER_ENDPOINTS", mockGateway(t, func(w http.ResponseWriter, _ *http.Request) {
		result := api.Result{Message: "not heard of yet: east", Data: json.RawMessage(`{}`), Unheard: []string{"east"}}
		_ = json.NewEncoder(w).Encode(api.Execution{Results: []api.Result{result}})
	}))
	for _, args := range [][]string{
		{"-e", "DENY READ ON NAMESPACE shop.* TO ROLE app"},
		{"-e", "REVOKE READ ON NAMESPACE shop.* FROM ROLE app"},
		{"-e", "DROP ROLE app"},
		{"access", "give", "reader", "invoices", "billing"},
	} {
		require.Contains(t, wwctl(t, 0, args...), "east", args)
		require.Contains(t, wwctl(t, 0, append(args, "--json")...), "east", args)
	}
}
