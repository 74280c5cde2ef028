package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// silentAfter this long without a heartbeat, control gives a node no replica.
const silentAfter = 3 * time.Second

// pool is the storage nodes, by name, as the catalog and their heartbeats show them.
type pool []poolNode

type poolNode struct {
	catalog.Node
	// heartbeat is zero if the node has not been heard from lately.
	heartbeat controlrpc.LastHeartbeat
	silent    bool
}

// pool includes a retired node for as long as it runs.
func (s Service) pool(ctx context.Context, state catalog.State) (nodes pool, err error) {
	heartbeats, err := bus.AskControl(ctx, s.Bus, controlrpc.Members, rpc.Nothing{})
	// This gateway sends heartbeats too, so the newest stands in for control's clock.
	var now time.Time
	latest := map[catalog.StoreID]controlrpc.LastHeartbeat{}
	for _, heartbeat := range heartbeats {
		latest[heartbeat.Store] = heartbeat
		if heartbeat.At.After(now) {
			now = heartbeat.At
		}
	}
	for node := range state.Nodes.Since(0) {
		heartbeat, running := latest[node.ID]
		_, nameReused := state.Nodes.Named(node.Name)
		retiredButRunning := node.Retired && running && !nameReused
		if !node.Dropped || retiredButRunning {
			silent := !running || now.Sub(heartbeat.At) > silentAfter
			nodes = append(nodes, poolNode{Node: node, heartbeat: heartbeat, silent: silent})
		}
	}
	slices.SortFunc(nodes, func(a, b poolNode) int { return cmp.Compare(a.Name, b.Name) })
	return nodes, err
}

func (n poolNode) eligibility() api.Eligibility {
	e := api.Eligibility{Node: n.Name, Exclusions: []api.Exclusion{}}
	exclude := func(reason api.Exclusion, applies bool) {
		if applies {
			e.Exclusions = append(e.Exclusions, reason)
		}
	}
	exclude(api.NodeDraining, n.Draining)
	exclude(api.NodeRetired, n.Retired)
	exclude(api.NodeSilent, n.silent)
	exclude(api.NodeShortOfDisk, !n.silent && n.heartbeat.FreeBytes < catalog.ReserveBytes)
	e.Eligible = len(e.Exclusions) == 0
	return e
}

// resourcesOf joins what a storage node measures with what its row says.
func resourcesOf(node catalog.Node, heartbeat controlrpc.LastHeartbeat) api.Resources {
	r := node.Declared()
	r.CPUCores = heartbeat.CPUCores
	r.DiskTotalBytes, r.DiskFreeBytes = heartbeat.DiskBytes, heartbeat.FreeBytes
	return r
}

// StorageNodes answers SHOW STORAGE NODES.
func (s Service) StorageNodes(ctx context.Context, state catalog.State, c api.Show) (api.Result, error) {
	nodes, err := s.pool(ctx, state)
	if err != nil {
		return api.Result{}, err
	}
	replicas := map[catalog.StoreID]int{}
	for rng := range state.Ranges.Since(0) {
		if !rng.Dropped {
			for _, store := range rng.Holders() {
				replicas[store]++
			}
		}
	}
	rows := make([]api.StorageNode, len(nodes))
	for i, n := range nodes {
		rows[i] = api.StorageNode{
			Eligibility: n.eligibility(), Draining: n.Draining, Replicas: replicas[n.ID],
			Endpoint: n.Endpoint(), CertPins: []string{},
			Capabilities: api.Capabilities{Storage: true}, Source: "registered",
		}
		if !n.heartbeat.At.IsZero() {
			rows[i].Capacity = new(resourcesOf(n.Node, n.heartbeat))
			rows[i].CapacityReportedAt = new(api.NanosOf(n.heartbeat.At))
		}
	}
	return catalog.PageOf(c, "storage nodes", rows, func(n api.StorageNode) string { return n.Node }), nil
}
