// Package reconcile is the doing half of control: it answers the bus, carries
// committed changes out to the other services, and keeps the group of voters whole.
package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
)

const (
	bootstrapPause = 50 * time.Millisecond
	// refusalLogInterval keeps a refused member, which asks twice a second, from flooding the log.
	refusalLogInterval = time.Minute
)

// Voter is one control service at work.
type Voter struct {
	process.Config
	Group Group
	Bus   rpc.Bus
	// RangesPerFeed is how many ranges a new Feed has.
	RangesPerFeed int
	Policy        placement.Policy
	// Space measures the voter's disk.
	Space func() (free, total uint64, err error)

	storage storage
	// updateMu is held from reading the scaling State or the group to committing its change.
	updateMu sync.Mutex

	mu              sync.Mutex
	roster          membership.Roster
	gateways        membership.Gateways
	voterHeartbeats map[string]voterHeartbeat
	// notReadyReason is what an operator was last told to clear.
	notReadyReason  string
	refusalLoggedAt time.Time
}

// Run works until ctx ends. The voter is ready once it votes in a group with a leader.
func (v *Voter) Run(ctx context.Context) error {
	v.storage = feeds.NewRouter(ctx, v.Identity, v.Group.Catalog)
	v.voterHeartbeats = map[string]voterHeartbeat{}
	err := errors.Join(
		voterBeat.Serve(ctx, v.Bus, v.recordVoter),
		voterReport.For(v.Name).Serve(ctx, v.Bus, func(context.Context, rpc.Nothing) (membership.Report, error) {
			return v.report(), nil
		}),
		controlrpc.ListLiveMembers.Serve(ctx, v.Bus, v.liveMembers),
		controlrpc.ListLiveMembers.For(v.Name).Serve(ctx, v.Bus, v.liveMembers),
		controlrpc.Heartbeat.Serve(ctx, v.Bus, func(_ context.Context, member controlrpc.Member) (rpc.Nothing, error) {
			return rpc.Nothing{}, v.recordMember(member)
		}))
	if err != nil {
		return err
	}
	defer v.setNotReady("")
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { v.join(ctx) })
	loops.Go(func() { v.sendHeartbeats(ctx) })
	loops.Go(func() { v.checkHistory(ctx) })
	v.Group.Lead(ctx, func(ctx context.Context, term consensus.Term) { leader{v, term}.run(ctx) })
	return nil
}

// join founds the Riverbed if nobody has, or else waits for a leader to add this voter.
func (v *Voter) join(ctx context.Context) {
	asVoter := membership.Server{ID: v.Group.ID(), Votes: true}
	for v.Group.Leader() == "" || !slices.Contains(v.Group.Servers(), asVoter) {
		v.bootstrapGroup(ctx)
		if !process.Sleep(ctx, bootstrapPause) {
			return
		}
	}
	v.setNotReady("")
	if err := v.Group.MarkHeldData(); err != nil {
		v.Log.Warn("cannot mark the data directory as used", "error", err)
	}
	v.Announce()
}

// recordMember lists a member as running, unless it is of an earlier release.
func (v *Voter) recordMember(member controlrpc.Member) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := membership.CheckFormat(member); err != nil {
		if time.Since(v.refusalLoggedAt) > refusalLogInterval {
			v.refusalLoggedAt = time.Now()
			v.Log.Warn("refusing a member", "error", err)
		}
		return err
	}
	v.roster.Record(member, time.Now())
	v.gateways.Record(member, time.Now())
	return nil
}

// recordRelayed is recordMember for a gateway that may be serving, but that no push would reach.
func (v *Voter) recordRelayed(member controlrpc.Member) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.gateways.Record(member, time.Now())
	return membership.CheckFormat(member)
}

func (v *Voter) servingGateways() map[uuid.UUID]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.gateways.Serving(time.Now())
}

func (v *Voter) markUnresponsive(member controlrpc.Member) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.roster.MarkUnresponsive(member.Instance)
}

func (v *Voter) present() []controlrpc.LastHeartbeat {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.roster.Present(time.Now())
}
