// Package reconcile is the doing half of control: it answers the bus, carries
// committed changes out to the other services, and keeps the group of voters whole.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/feedio"
	"github.com/whitewater-go/whitewater/internal/node"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
)

// voterReport, For a voter's name, asks it about itself.
const voterReport rpc.Subject[rpc.Nothing, membership.Report] = "control.voter"

const (
	reportTimeout = 500 * time.Millisecond
	foundingPause = 50 * time.Millisecond
)

// Voter is one control service at work.
type Voter struct {
	node.Config
	Group *consensus.Group
	Bus   *nats.Conn
	// RangesPerFeed is how many ranges a new Feed has.
	RangesPerFeed int
	Policy        placement.Policy

	router *feedio.Router
	mu     sync.Mutex
	roster membership.Roster
}

// Run works until ctx ends. The voter is ready once it votes in a group with a leader.
func (v *Voter) Run(ctx context.Context) error {
	v.router = feedio.NewRouter(ctx, v.Identity, v.Group.Catalog)
	err := errors.Join(
		voterReport.For(v.Name).Serve(ctx, v.Bus, func(context.Context, rpc.Nothing) (membership.Report, error) {
			return v.Group.Report(), nil
		}),
		rpc.Beat.Serve(ctx, v.Bus, func(_ context.Context, member rpc.Member) (rpc.Nothing, error) {
			v.hear(member)
			return rpc.Nothing{}, nil
		}))
	if err != nil {
		return err
	}
	var joining sync.WaitGroup
	defer joining.Wait()
	joining.Go(func() { v.join(ctx) })
	v.Group.Lead(ctx, func(ctx context.Context, term consensus.Term) { leader{v, term}.run(ctx) })
	return nil
}

// join founds the Riverbed if nobody has, or else waits for a leader to add this voter.
func (v *Voter) join(ctx context.Context) {
	for v.Group.Leader() == "" || !slices.Contains(v.Group.Servers(), membership.Server{ID: v.Group.ID, Votes: true}) {
		if v.Group.Report().LastIndex == 0 {
			if reports := v.reports(ctx); membership.MayFound(reports, len(v.Voters)) && v.Group.Found(reports) == nil {
				v.Log.Info("every voter is empty, so this is a new Riverbed")
			}
		}
		if !node.Sleep(ctx, foundingPause) {
			return
		}
	}
	v.Announce()
}

// reports returns those of the voters that answer, by name.
func (v *Voter) reports(ctx context.Context) []membership.Report {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	reports := make([]membership.Report, len(v.Voters))
	var asking sync.WaitGroup
	for i, voter := range v.Voters {
		asking.Go(func() { reports[i], _ = voterReport.For(voter.Name).Call(ctx, v.Bus, rpc.Nothing{}) })
	}
	asking.Wait()
	slices.SortFunc(reports, func(a, b membership.Report) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(reports, func(r membership.Report) bool { return r.ID == "" })
}

func (v *Voter) hear(member rpc.Member) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.roster.Hear(member, time.Now())
}

func (v *Voter) miss(member rpc.Member) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.roster.Miss(member.Instance)
}

func (v *Voter) present() []rpc.Sighting {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.roster.Present(time.Now())
}
