package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAStatementThatTakesRightsNamesTheGatewaysThatHaveNotHeard(t *testing.T) {
	f := newShop(t)
	f.start(newMember(controlrpc.Gateway, "near"))
	require.NoError(t, f.recordMember(newMember(controlrpc.Gateway, "deaf")))
	require.NoError(t, f.recordMember(newMember(controlrpc.Index, "no-gateway")))
	_, err := f.sync(t.Context(), controlrpc.SyncRequest{Member: newMember(controlrpc.Gateway, "far"), Relayed: true})
	require.NoError(t, err)
	for _, member := range f.present() {
		require.NotEqual(t, "far", member.Node, "no change waits for a gateway that the bus cannot reach")
	}

	for _, step := range []struct {
		statement string
		takes     bool
	}{
		{"CREATE ROLE app", false},
		{"ISSUE API KEY app ROLE app DIGEST " + api.KeyDigest("app"), false},
		{"GRANT READ ON NAMESPACE shop.* TO ROLE app", false},
		{"DENY READ ON NAMESPACE shop.cards TO ROLE app", true},
		{"REVOKE DENY READ ON NAMESPACE shop.cards FROM ROLE app", false},
		{"RENAME FEED shop.orders TO shop.sales", true},
		{"REVOKE READ ON NAMESPACE shop.* FROM ROLE app", true},
		{"REVOKE API KEY app", true},
		{"DROP ROLE app", true},
	} {
		executed, err := f.try(step.statement)
		require.NoError(t, err, step.statement)
		if !step.takes {
			require.Empty(t, executed.Result.Unheard, step.statement)
			continue
		}
		require.Equal(t, []string{"deaf", "far"}, executed.Result.Unheard, step.statement)
		require.Contains(t, executed.Result.Message, "deaf, far")
	}
}
