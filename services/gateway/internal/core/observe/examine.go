package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/diagnose"
)

const (
	// leaderTimeout outlasts an election, and voterTimeout bounds one voter's answer.
	leaderTimeout = 2 * time.Second
	voterTimeout  = time.Second
)

// Examine gathers the facts about control and storage. Each node is asked directly, so
// none of it depends on control having a leader.
func (s Service) Examine(ctx context.Context, state catalog.State) diagnose.Cluster {
	c := diagnose.Cluster{CatalogAge: s.Catalog.Age()}
	for range state.Feeds.All() { // Len would count the nameless ones too
		c.Feeds++
	}
	var asking sync.WaitGroup
	asking.Go(func() { c.Leader, c.Live = s.liveMembers(ctx) })
	nodes := slices.Collect(state.Nodes.All())
	c.Storage = make([]diagnose.StorageNode, len(nodes))
	for i, node := range nodes {
		asking.Go(func() {
			holding, err := s.Router.Holding(ctx, node.ID)
			c.Storage[i] = diagnose.StorageNode{
				Name: node.Name, FailureDomain: node.FailureDomain, Draining: node.Draining,
				Holding: holding, Fork: forkOf(state, node), Err: err,
			}
		})
	}
	ranges := liveRanges(state)
	moving := s.moving(ctx, state, ranges)
	asking.Wait()
	for _, rng := range ranges {
		placed, asked := moving[rng.ID]
		if !asked {
			placed = surveyed{Range: rng, state: state}
		}
		lost := slices.ContainsFunc(placed.reports, func(r feeds.Report) bool { return r.Survivor })
		holders := placed.names(placed.quorumStores())
		c.Ranges = append(c.Ranges, diagnose.Range{Feed: placed.feedName(), Nodes: holders, Lost: lost})
	}
	return c
}

// liveRanges are all that have not been dropped: those of Feeds, of journals and of progress.
func liveRanges(state catalog.State) []catalog.Range {
	return slices.DeleteFunc(slices.Collect(state.Ranges.Since(0)), func(r catalog.Range) bool { return r.Dropped })
}

// liveMembers asks the leader if there is one, since a voter that is cut off hears nobody.
func (s Service) liveMembers(ctx context.Context) (leader string, _ *controlrpc.LiveMembers) {
	electing, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	subject := controlrpc.ListLiveMembers
	if status, err := bus.AskControl(electing, s.Bus, controlrpc.Status, rpc.Nothing{}); err == nil {
		leader = status.Leader
		subject = subject.For(leader)
	}
	ctx, cancel = context.WithTimeout(ctx, voterTimeout)
	defer cancel()
	live, err := subject.Call(ctx, s.Bus, rpc.Nothing{})
	if err != nil {
		return leader, nil
	}
	return leader, &live
}

// moving surveys a sample of the ranges that are replacing replicas, first those that are replacing most.
func (s Service) moving(ctx context.Context, state catalog.State, ranges []catalog.Range) map[uuid.UUID]surveyed {
	suspects := slices.DeleteFunc(slices.Clone(ranges), func(r catalog.Range) bool { return len(r.Leaving) == 0 })
	slices.SortStableFunc(suspects, func(a, b catalog.Range) int { return len(b.Leaving) - len(a.Leaving) })
	moving := map[uuid.UUID]surveyed{}
	for _, rng := range s.sample(ctx, state, suspects) {
		moving[rng.ID] = rng
	}
	return moving
}

// quorumStores are the stores of which the range needs a majority. A move that has lost
// its owner stays with its present voters, wherever the catalog wants it.
func (r surveyed) quorumStores() []catalog.StoreID {
	if len(r.reports) == 0 {
		return r.Stores
	}
	latest := r.latest()
	hasOwner := latest.Owner == latest.Store
	if hasOwner || len(latest.Voters) == 0 || slices.ContainsFunc(latest.Voters, r.state.Nodes.Dropped) {
		return r.Stores
	}
	return latest.Voters
}

func forkOf(state catalog.State, node catalog.Node) *diagnose.Fork {
	if node.Fork == nil {
		return nil
	}
	fork := &diagnose.Fork{Ago: time.Since(time.Unix(0, node.Fork.At))}
	for _, id := range node.Fork.Feeds {
		if feed, ok := state.Feeds.Get(id); ok && !feed.Dropped && feed.Name != "" {
			fork.Feeds = append(fork.Feeds, feed.Name)
		}
	}
	return fork
}
