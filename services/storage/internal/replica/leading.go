package replica

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

const (
	// lingerTicks keep an owner awake after its last work, for two more
	// heartbeats that carry the commit index.
	lingerTicks = 2*heartbeatTicks + 1
	// Every maintenanceTicks an owner looks at its membership and at stalled catch-ups.
	maintenanceTicks = 5
	// minLeaderTicks must pass before an owner gives way to the preferred store, so
	// that ownership does not bounce back to a node that is stopping.
	minLeaderTicks = 40
)

// leaderState is a replica's term as Raft leader.
type leaderState struct {
	// since is the Set's tick at which it began, and ticks counts its own.
	since, ticks, linger int
	// confChangePending lasts from when a change of members is proposed until it is applied.
	confChangePending bool
	// probing says that Raft has just heard something to which an empty append is its answer.
	probing bool
	// resolving are the followers on which a verdict is on its way.
	resolving []ID
	// owner is set once an entry of this term has been applied. Until then the log may end in entries that an earlier
	// owner has acknowledged and this replica has yet to apply, and a retry of one of those would pass for new.
	owner *Owner
}

// startHeartbeats has an owner send heartbeats for a while.
func (r *replica) startHeartbeats() {
	if r.leading != nil {
		r.leading.linger = lingerTicks
		r.wake()
	}
}

// owner is nil unless the replica leads, and has applied an entry of its term.
func (r *replica) owner() *Owner {
	if r.leading == nil {
		return nil
	}
	return r.leading.owner
}

func (r *replica) stepDown() {
	if o := r.owner(); o != nil {
		o.failWaiters("its range changed owner")
		o.wakeProgress()
	}
	r.leading = nil
}

func (r *replica) appliedOwn(e entry.Entry) {
	if r.leading.owner != nil {
		r.leading.owner.applied(e)
		return
	}
	r.leading.owner = newOwner(r)
	r.set.elections++
	if r.term > 1 {
		r.set.Log.Debug("took ownership", "range", r.Range.ID, "epoch", r.term)
	}
}

func (r *replica) serving() (*Owner, error) {
	switch {
	case r.quorumLost():
		return nil, errQuorumLost()
	case !r.quorumLive():
		return nil, &rpc.RedirectError{Reason: "a majority of its replicas cannot be reached"}
	case r.owner() == nil:
		r.wantOwner()
		return nil, &rpc.RedirectError{Owner: r.storeOf(r.lead), Reason: "its replicas are choosing an owner"}
	}
	return r.leading.owner, nil
}

func errQuorumLost() error {
	const cause = "most copies of a range are lost, because their nodes came back without their data"
	return api.Errorf(api.Damaged, cause).WithRemedy("put back those nodes' data directories, " +
		"or run RECOVER FEED to see what going on from the surviving copy would lose")
}

func (r *replica) followerChanged(store catalog.StoreID) {
	o := r.owner()
	if o != nil {
		o.reported = false
	}
	if r.set.nodes[store].Live {
		r.startHeartbeats()
		r.handOver()
		return
	}
	for _, f := range r.followers() {
		if r.storeOf(f.id) == store {
			r.raft.ReportUnreachable(uint64(f.id))
			r.markDirty()
		}
	}
	if r.quorumLive() {
		return
	}
	r.startHeartbeats()
	if o != nil {
		o.failWaiters("its owner lost touch with the other replicas")
		o.wakeProgress()
	}
}

func (r *replica) tickLeading() (awake bool) {
	l := r.leading
	r.raft.Tick()
	r.markDirty()
	l.ticks++
	maintenanceDue := l.ticks%maintenanceTicks == 0
	if maintenanceDue {
		r.retryCatchUps() // even its first entry may need a follower that is far behind
	}
	if l.owner != nil {
		l.owner.reported = false
	}
	if l.owner != nil && maintenanceDue {
		l.owner.trimProgress()
		r.repeatOffer()
		r.reconcileMembership()
		r.handOver()
	}
	l.linger--
	if r.hasWork() {
		l.linger = lingerTicks
	}
	return l.linger > 0
}

// hasWork reports whether the owner must keep ticking. Without a live quorum it
// must, so that Raft has it step down. So too during a handover, since it refuses
// appends until Raft has counted that out.
func (r *replica) hasWork() bool {
	owner := r.leading.owner
	if owner == nil || owner.busy() || !r.quorumLive() || r.raft.BasicStatus().LeadTransferee != 0 {
		return true
	}
	if _, wanted := r.transferTarget(); wanted || r.moving() || r.state.Offer != nil {
		return true
	}
	return slices.ContainsFunc(r.followers(), func(f follower) bool { return f.Live && f.Match < r.log.Last })
}

type follower struct {
	id ID
	Status
	tracker.Progress
}

// followers lists the other members in id order. Only a leader knows their progress.
func (r *replica) followers() []follower {
	followers := make([]follower, 0, catalog.Copies)
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		if ID(id) != r.ID {
			followers = append(followers, follower{ID(id), r.statusOf(ID(id)), progress})
		}
	})
	return followers
}

// firstNeeded is the earliest entry that a live follower still lacks.
func (r *replica) firstNeeded() uint64 {
	first := r.state.Applied + 1
	if r.leading != nil && r.log.firstCached() < first {
		for _, f := range r.followers() {
			if f.Live {
				first = min(first, f.Match+1)
			}
		}
	}
	return first
}

// transferTarget is the follower that should own the range instead: the most advanced one
// if this node is going away or is short of disk, or else the catalog's preferred one.
func (r *replica) transferTarget() (target follower, wanted bool) {
	own := r.set.nodes[r.set.Store]
	going := own.Leaving || !r.placed(r.ID)
	for _, f := range r.followers() {
		fit := f.Live && !f.Leaving && !f.IsLearner && r.placed(f.id) && f.State == tracker.StateReplicate
		better := f.Steady && f.Space == SpaceOK && (own.Space != SpaceOK || r.storeOf(f.id) == r.Range.Stores[0])
		furthestSoFar := !wanted || f.Match > target.Match
		if fit && (going || better) && furthestSoFar {
			target, wanted = f, true
		}
	}
	return target, wanted
}

// handOver passes ownership to the transfer target. Appends pause until it has every entry,
// so unless this node is leaving, the target must be keeping up already.
func (r *replica) handOver() {
	target, wanted := r.transferTarget()
	if !wanted {
		return
	}
	leaving := r.set.nodes[r.set.Store].Leaving
	ledLongEnough := r.set.ticks-r.leading.since >= minLeaderTicks
	keepingUp := target.Match+1 >= r.log.firstCached()
	if leaving || ledLongEnough && keepingUp && r.set.admitOwnerChange() {
		r.raft.TransferLeader(uint64(target.id))
		r.markDirty()
		r.startHeartbeats()
	}
}
