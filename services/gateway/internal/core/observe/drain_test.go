package observe

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// fourNodes are a, b, c and d, all with room.
func fourNodes() (state catalog.State, nodes pool, stores []catalog.StoreID) {
	for _, name := range []string{"a", "b", "c", "d"} {
		state = catalog.Register(state, catalog.Registration{Store: uuid.New(), Name: name}, 1)
		node, _ := state.Nodes.Named(name)
		heartbeat := controlrpc.LastHeartbeat{Member: controlrpc.Member{FreeBytes: catalog.ReserveBytes}}
		nodes = append(nodes, poolNode{Node: node, heartbeat: heartbeat})
		stores = append(stores, node.ID)
	}
	return state, nodes, stores
}

func TestADrainWithNowhereToGoSaysWhy(t *testing.T) {
	for want, spoil := range map[string]func(*poolNode){
		"there are too few others":                   func(d *poolNode) { d.Retired = true },
		"d is draining":                              func(d *poolNode) { d.Draining = true },
		"d does not answer":                          func(d *poolNode) { d.silent = true },
		"d has 1023 MiB of disk free and needs 1024": func(d *poolNode) { d.heartbeat.FreeBytes-- },
	} {
		_, nodes, stores := fourNodes()
		ranges := []catalog.Range{{Stores: stores[:3]}, {Stores: stores[:3]}}
		require.Empty(t, nodes.shortages(ranges))
		spoil(&nodes[3])
		reasons := nodes.shortages(ranges)
		require.Len(t, reasons, 1)
		require.Regexp(t, "^2 of its replicas.*"+want, reasons[0])
	}
}

func TestADrainSaysThatARangeIsTooLargeForEveryOtherNode(t *testing.T) {
	_, nodes, stores := fourNodes()
	report := feeds.Report{ReplicaReport: storagerpc.ReplicaReport{Bytes: 900}}
	rng := surveyed{Range: catalog.Range{Stores: stores[:3]}, reports: []feeds.Report{report}}
	require.True(t, nodes.tooSmall(rng))
	nodes[3].heartbeat.FreeBytes += 900
	require.False(t, nodes.tooSmall(rng))
}

func TestAMoveSaysHowFarItIsAndWhatHoldsItUp(t *testing.T) {
	state, _, stores := fourNodes()
	rng := surveyed{Range: catalog.Range{Stores: stores[1:], Leaving: stores[:1]}, state: state}
	for _, store := range rng.Holders() {
		report := storagerpc.ReplicaReport{Store: store, Owner: stores[0], Epoch: 2, Voters: stores[:3], Bytes: 900}
		rng.reports = append(rng.reports, feeds.Report{ReplicaReport: report})
	}
	rng.reports[2].Bytes = 300
	move := rng.move(stores[0])
	require.Equal(t, "a d", move.From+" "+move.To)
	require.Equal(t, []uint64{300, 900}, []uint64{move.CopiedBytes, move.Bytes})
	require.Empty(t, rng.fault())
	require.Equal(t, stores[1:], rng.quorumStores())

	rng.reports[2] = feeds.Report{Err: &rpc.UnreachableError{}}
	require.Contains(t, rng.fault(), "d does not answer")
	rng.reports[3] = rng.reports[2]
	require.Contains(t, rng.fault(), "has no owner")
	require.Equal(t, stores[:3], rng.quorumStores())
}
