// Package observe answers an operator's questions about the Riverbed: who is in
// it, who leads, what it has served, where a Feed lives, and how far consumers lag.
package observe

import (
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Service is safe for concurrent use.
type Service struct {
	Node    string
	Bus     rpc.Bus
	Catalog *catalogcache.Mirror
	Router  *feeds.Router
	Demand  *Demand
}

// Metrics describes this node: its gateway, and the storage service of the same name.
func (s Service) Metrics(ctx context.Context) (api.NodeMetrics, error) {
	d := s.Demand
	demand := api.Demand{
		RequestsTotal: d.Requests.Load(), RequestsInFlight: d.InFlight.Load(),
		AppendsTotal: d.appends.Load(), AppendBytesTotal: d.appendBytes.Load(),
		ReadsTotal: d.reads.Load(), RecordsReadTotal: d.recordsRead.Load(),
	}
	metrics := api.NodeMetrics{
		NodeID: s.Node, Capacity: api.NodeCapacity, Storage: api.Holding{SafeToRemove: true}, Demand: demand,
	}
	state := s.Catalog.State()
	if node, ok := state.Nodes.Named(s.Node); ok {
		var err error
		metrics.Storage, err = s.Router.Holding(ctx, node.ID)
		if err != nil {
			return metrics, api.Errorf(api.Unavailable, "the storage service of %s does not answer: %v", s.Node, err).
				WithRemedy("check that it is running")
		}
		metrics.Storage.SafeToRemove = metrics.Storage.SafeToRemove && len(state.HeldBy(node.ID)) == 0
	}
	return metrics, nil
}

// Members lists the nodes that have been heard from lately, by name.
func (s Service) Members(ctx context.Context) ([]api.Member, error) {
	heartbeats, err := bus.AskControl(ctx, s.Bus, controlrpc.Members, rpc.Nothing{})
	members := []api.Member{}
	// The heartbeats come in order of node, one for each service.
	for _, heartbeat := range heartbeats {
		if len(members) == 0 || members[len(members)-1].NodeID != heartbeat.Node {
			member := api.Member{NodeID: heartbeat.Node, Capacity: api.NodeCapacity, Local: heartbeat.Node == s.Node}
			members = append(members, member)
		}
		m := &members[len(members)-1]
		m.ProtocolVersion = heartbeat.Format
		m.Build = heartbeat.Build
		m.LastSeenMillis = heartbeat.At.UnixMilli()
		m.Resources.CPUCores = heartbeat.CPUCores
		switch heartbeat.Service {
		case controlrpc.Gateway:
			m.Capabilities.Gateway = true
			m.APIURL = heartbeat.URL
		case controlrpc.Index, controlrpc.Pipes:
			m.Capabilities.Compute = true
		case controlrpc.Storage:
			node, _ := s.Catalog.State().Nodes.Get(heartbeat.Store)
			m.Capabilities.Storage = true
			m.Resources = resourcesOf(node, heartbeat)
		}
	}
	return members, err
}

// Control describes the control voters, as their leader sees them.
func (s Service) Control(ctx context.Context) (api.ControlStatus, error) {
	status, err := bus.AskControl(ctx, s.Bus, controlrpc.Status, rpc.Nothing{})
	status.NodeID, status.State = status.LeaderID, "Leader"
	if at := slices.Index(status.Voters, s.Node); at >= 0 && s.Node != status.Leader {
		status.NodeID, status.State = status.Membership[at], "Follower"
	}
	return status, err
}
