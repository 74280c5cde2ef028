package membership

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

func gatewayOn(node string) controlrpc.Member {
	return controlrpc.Member{Instance: uuid.New(), Service: controlrpc.Gateway, Node: node, MaxCatalogAge: time.Hour}
}

func TestASilentGatewayCountsUntilItLeavesRestartsOrStopsTrustingItsCatalog(t *testing.T) {
	var g Gateways
	began := time.Unix(1000, 0)
	serving := func(after time.Duration) []string { return slices.Sorted(maps.Values(g.Serving(began.Add(after)))) }
	stopped := gatewayOn("stopped")
	storage := controlrpc.Member{Instance: uuid.New(), Service: controlrpc.Storage, Node: "storage"}
	for _, member := range []controlrpc.Member{gatewayOn("silent"), gatewayOn("restarted"), stopped, storage} {
		g.Record(member, began)
	}
	require.Equal(t, []string{"restarted", "silent", "stopped"}, serving(time.Minute))

	leaving := stopped
	leaving.Leaving = true
	g.Record(leaving, began)
	g.Record(stopped, began)
	require.Equal(t, []string{"restarted", "silent"}, serving(time.Minute))

	g.Record(gatewayOn("restarted"), began.Add(time.Minute))
	require.Equal(t, []string{"restarted", "silent"}, serving(time.Hour))
	require.Equal(t, []string{"restarted"}, serving(time.Hour+time.Second))
}
