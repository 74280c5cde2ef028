package consume

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// leaseCall names the lease of a request.
func leaseCall(h api.Held) storagerpc.SubscriptionCall {
	holder := storagerpc.Holder{Member: h.MemberID, Epoch: h.MemberEpoch}
	return storagerpc.SubscriptionCall{Holder: holder, Work: h.WorkID, LeaseEpoch: h.LeaseEpoch}
}

// change runs a member's request.
func (sub Subscription) change(
	ctx context.Context, op storagerpc.Op, request api.MemberRequest, digest uint64, call storagerpc.SubscriptionCall,
) (api.MemberState, error) {
	call.ListMembers = !request.Brief
	answer, err := sub.run(ctx, op, request.RequestID, digest, call)
	if err != nil {
		return api.MemberState{}, err
	}
	state := sub.stateOf(answer)
	state.MemberEpoch = &answer.Epoch
	var holder storagerpc.Holder
	switch op {
	case storagerpc.OpClaim, storagerpc.OpRenew:
		holder = call.Holder
	case storagerpc.OpTransfer:
		holder = call.To
	default:
		return state, nil
	}
	// A request that is sent again may find that its lease has gone since.
	lease := answer.Subscription.Lease
	if lease == nil || lease.Holder != holder {
		return state, api.Errorf(api.StaleLease, "Subscription %s: the lease that this request was given has ended",
			sub.row.Name).WithRemedy("claim again, under a new request id")
	}
	state.Lease = new(leaseView(*lease, answer))
	return state, nil
}

// tickAt counts the seconds since the Subscription started, from 1.
func tickAt(at order.Stamp, answer storagerpc.ProgressAnswer) uint64 {
	if answer.Subscription.Started == 0 {
		return 0
	}
	return 1 + uint64(time.Duration(at-answer.Subscription.Started)/time.Second)
}

func leaseView(l storagerpc.Lease, answer storagerpc.ProgressAnswer) api.Lease {
	view := api.Lease{
		WorkID: l.Work, MemberID: l.Holder.Member, MemberEpoch: l.Holder.Epoch, LeaseEpoch: l.Epoch,
		ExpiresAtTick: tickAt(l.Expires, answer), ExhaustedApplied: len(l.Exhausted) > 0,
	}
	if l.Pin != nil {
		view.KeyWindow = new(int(*l.Pin))
	}
	for _, g := range l.Grants {
		view.Windows += g.Windows.Len()
	}
	return view
}

func (sub Subscription) stateOf(answer storagerpc.ProgressAnswer) api.MemberState {
	state := api.MemberState{
		Subscription: sub.row.Name, Tick: tickAt(answer.Now, answer), OwnershipEpoch: answer.Term,
		MemberEpochs: answer.Subscription.Members, Leases: map[uuid.UUID]api.Lease{},
	}
	for _, lease := range answer.Subscription.Leases {
		state.Leases[lease.Work] = leaseView(lease, answer)
	}
	return state
}

// State lists the members and leases.
func (sub Subscription) State(ctx context.Context) (api.MemberState, error) {
	answer, err := sub.inspect(ctx, true)
	if err != nil {
		return api.MemberState{}, err
	}
	return sub.stateOf(answer), nil
}

// Join raises a member's epoch. The first of all sets the frontiers to where the Subscription starts.
func (sub Subscription) Join(ctx context.Context, request api.MemberRequest) (api.MemberState, error) {
	call := storagerpc.SubscriptionCall{Holder: storagerpc.Holder{Member: request.MemberID}}
	state, err := sub.change(ctx, storagerpc.OpJoin, request, digest(storagerpc.OpJoin, request), call)
	started := state.Tick > 0
	if err != nil || started {
		return state, err
	}
	begin, err := sub.begin(ctx)
	if err != nil {
		return state, api.AsError(err).WithContext("the start of Subscription %s", sub.row.Name)
	}
	call.Begin = &begin
	return sub.change(ctx, storagerpc.OpJoin, request, digest(storagerpc.OpJoin, request), call)
}

func checkTicks(ticks *int) (int, error) {
	switch {
	case ticks == nil:
		return api.DefaultLeaseTicks, nil
	case *ticks < 1 || *ticks > api.MaxLeaseTicks:
		return 0, api.Errorf(api.InvalidRequest, "lease_ticks is %d", *ticks).
			WithRemedy("ask for 1 to %d; a tick is one second", api.MaxLeaseTicks)
	}
	return *ticks, nil
}

// Claim asks for a lease.
func (sub Subscription) Claim(ctx context.Context, request api.MemberClaim) (api.MemberState, error) {
	ticks, err := checkTicks(request.LeaseTicks)
	if err != nil {
		return api.MemberState{}, err
	}
	holder := storagerpc.Holder{Member: request.MemberID, Epoch: request.MemberEpoch}
	call := storagerpc.SubscriptionCall{Holder: holder, Work: request.WorkID, Ticks: ticks}
	if w := request.KeyWindow; w != nil {
		if *w < 0 || *w >= order.Windows {
			return api.MemberState{}, api.Errorf(api.InvalidRequest, "key_window is %d", *w).
				WithRemedy("pin one from 0 to %d, or leave it out for a fair share", order.Windows-1)
		}
		call.Pin = new(order.Window(*w))
	}
	return sub.change(ctx, storagerpc.OpClaim, request.MemberRequest, digest(storagerpc.OpClaim, request), call)
}

// Renew gives a live lease a new expiry.
func (sub Subscription) Renew(ctx context.Context, request api.MemberRenew) (api.MemberState, error) {
	ticks, err := checkTicks(request.LeaseTicks)
	if err != nil {
		return api.MemberState{}, err
	}
	call := leaseCall(request.Held)
	call.Ticks = ticks
	return sub.change(ctx, storagerpc.OpRenew, request.MemberRequest, digest(storagerpc.OpRenew, request), call)
}

// Release ends a lease.
func (sub Subscription) Release(ctx context.Context, request api.MemberRelease) (api.MemberState, error) {
	call := leaseCall(request.Held)
	call.Untried = request.Untried
	// The published SDKs can say nothing of why they release, and do so when they shut down.
	call.NotAFailure = !request.Failed
	return sub.change(ctx, storagerpc.OpRelease, request.MemberRequest, digest(storagerpc.OpRelease, request), call)
}

// Transfer hands a lease to another member.
func (sub Subscription) Transfer(ctx context.Context, request api.MemberTransfer) (api.MemberState, error) {
	ticks, err := checkTicks(request.LeaseTicks)
	if err != nil {
		return api.MemberState{}, err
	}
	call := leaseCall(request.Held)
	call.To = storagerpc.Holder{Member: request.ToMemberID, Epoch: request.ToMemberEpoch}
	call.Ticks = ticks
	return sub.change(ctx, storagerpc.OpTransfer, request.MemberRequest, digest(storagerpc.OpTransfer, request), call)
}

// Ack moves the frontiers of a page's windows, and ends its lease.
func (sub Subscription) Ack(ctx context.Context, request api.MemberAck) (api.MemberState, error) {
	call, err := ackCall(request)
	if err != nil {
		return api.MemberState{}, err
	}
	if _, err := sub.sources(ctx, request.Feed); err != nil {
		return api.MemberState{}, err
	}
	call.Quarantine, err = sub.placesInAck(request.Quarantine)
	if err != nil {
		return api.MemberState{}, err
	}
	call.Release, err = sub.placesInAck(request.ReleaseQuarantine)
	if err != nil {
		return api.MemberState{}, err
	}
	return sub.change(ctx, storagerpc.OpAck, request.MemberRequest, digest(storagerpc.OpAck, request), call)
}
