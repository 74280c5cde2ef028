package consume

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Subscription serves the calls on one Subscription.
type Subscription struct {
	s   Service
	row catalog.Subscription
}

// Subscription takes a row of the catalog.
func (s Service) Subscription(row catalog.Subscription) Subscription { return Subscription{s, row} }

func (b Subscription) run(ctx context.Context, op storagerpc.Op, request uuid.UUID, digest uint64, call storagerpc.SubscriptionCall) (storagerpc.ProgressAnswer, error) {
	call.Budget = b.row.Budget
	answer, err := b.s.Router.Progress(ctx, storagerpc.ProgressCall{Resource: b.row.ID, Op: op, Request: request, Digest: digest, Subscription: &call})
	if err != nil {
		return answer, api.AsError(err).WithContext("Subscription %s", b.row.Name)
	}
	return answer, nil
}

func heldCall(h api.Held) storagerpc.SubscriptionCall {
	return storagerpc.SubscriptionCall{Holder: storagerpc.Holder{Member: h.MemberID, Epoch: h.MemberEpoch}, Work: h.WorkID, LeaseEpoch: h.LeaseEpoch}
}

// change runs a member's request.
func (b Subscription) change(ctx context.Context, op storagerpc.Op, request api.MemberRequest, digest uint64, call storagerpc.SubscriptionCall) (api.MemberState, error) {
	call.ListMembers = !request.Brief
	answer, err := b.run(ctx, op, request.RequestID, digest, call)
	if err != nil {
		return api.MemberState{}, err
	}
	state := b.state(answer)
	if state.MemberEpoch = &answer.Epoch; op != storagerpc.OpClaim && op != storagerpc.OpRenew && op != storagerpc.OpTransfer {
		return state, nil
	}
	// A request that is sent again may find that its lease has gone since.
	lease, holder := answer.Subscription.Lease, call.Holder
	if op == storagerpc.OpTransfer {
		holder = call.To
	}
	if lease == nil || lease.Holder != holder {
		return state, api.Errorf(api.StaleLease, "Subscription %s: the lease that this request was given has ended", b.row.Name).WithRemedy("claim again, under a new request id")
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

func (b Subscription) state(answer storagerpc.ProgressAnswer) api.MemberState {
	state := api.MemberState{
		Subscription: b.row.Name, Tick: tickAt(answer.Now, answer), OwnershipEpoch: answer.Term,
		MemberEpochs: answer.Subscription.Members, Leases: map[uuid.UUID]api.Lease{},
	}
	for _, lease := range answer.Subscription.Leases {
		state.Leases[lease.Work] = leaseView(lease, answer)
	}
	return state
}

// State lists the members and leases.
func (b Subscription) State(ctx context.Context) (api.MemberState, error) {
	answer, err := b.inspect(ctx, true)
	if err != nil {
		return api.MemberState{}, err
	}
	return b.state(answer), nil
}

func (b Subscription) inspect(ctx context.Context, roster bool) (storagerpc.ProgressAnswer, error) {
	return b.run(ctx, storagerpc.OpInspect, uuid.Nil, 0, storagerpc.SubscriptionCall{ListMembers: roster})
}

// Join raises a member's epoch. The first of all sets the frontiers to where the Subscription starts.
func (b Subscription) Join(ctx context.Context, request api.MemberRequest) (api.MemberState, error) {
	call := storagerpc.SubscriptionCall{Holder: storagerpc.Holder{Member: request.MemberID}}
	state, err := b.change(ctx, storagerpc.OpJoin, request, digest(storagerpc.OpJoin, request), call)
	if err != nil || state.Tick > 0 {
		return state, err
	}
	begin, err := b.begin(ctx)
	if call.Begin = &begin; err != nil {
		return state, api.AsError(err).WithContext("the start of Subscription %s", b.row.Name)
	}
	return b.change(ctx, storagerpc.OpJoin, request, digest(storagerpc.OpJoin, request), call)
}

func checkTicks(ticks *int) (int, error) {
	switch {
	case ticks == nil:
		return api.DefaultLeaseTicks, nil
	case *ticks < 1 || *ticks > api.MaxLeaseTicks:
		return 0, api.Errorf(api.InvalidRequest, "lease_ticks is %d", *ticks).WithRemedy("ask for 1 to %d; a tick is one second", api.MaxLeaseTicks)
	}
	return *ticks, nil
}

// Claim asks for a lease.
func (b Subscription) Claim(ctx context.Context, request api.MemberClaim) (state api.MemberState, err error) {
	call := heldCall(api.Held{MemberRequest: request.MemberRequest, MemberEpoch: request.MemberEpoch, WorkID: request.WorkID})
	if call.Ticks, err = checkTicks(request.LeaseTicks); err != nil {
		return state, err
	}
	if w := request.KeyWindow; w != nil {
		if *w < 0 || *w >= order.Windows {
			return state, api.Errorf(api.InvalidRequest, "key_window is %d", *w).WithRemedy("pin one from 0 to %d, or leave it out for a fair share", order.Windows-1)
		}
		call.Pin = new(order.Window(*w))
	}
	return b.change(ctx, storagerpc.OpClaim, request.MemberRequest, digest(storagerpc.OpClaim, request), call)
}

// Renew gives a live lease a new expiry.
func (b Subscription) Renew(ctx context.Context, request api.MemberRenew) (state api.MemberState, err error) {
	call := heldCall(request.Held)
	if call.Ticks, err = checkTicks(request.LeaseTicks); err != nil {
		return state, err
	}
	return b.change(ctx, storagerpc.OpRenew, request.MemberRequest, digest(storagerpc.OpRenew, request), call)
}

// Release ends a lease.
func (b Subscription) Release(ctx context.Context, request api.MemberRelease) (api.MemberState, error) {
	call := heldCall(request.Held)
	// The published SDKs can say nothing of why they release, and do so when they shut down.
	call.Untried, call.NotAFailure = request.Untried, !request.Failed
	return b.change(ctx, storagerpc.OpRelease, request.MemberRequest, digest(storagerpc.OpRelease, request), call)
}

// Transfer hands a lease to another member.
func (b Subscription) Transfer(ctx context.Context, request api.MemberTransfer) (state api.MemberState, err error) {
	call := heldCall(request.Held)
	call.To = storagerpc.Holder{Member: request.ToMemberID, Epoch: request.ToMemberEpoch}
	if call.Ticks, err = checkTicks(request.LeaseTicks); err != nil {
		return state, err
	}
	return b.change(ctx, storagerpc.OpTransfer, request.MemberRequest, digest(storagerpc.OpTransfer, request), call)
}

// Ack moves the frontiers of a page's windows, and ends its lease.
func (b Subscription) Ack(ctx context.Context, request api.MemberAck) (api.MemberState, error) {
	call, err := ackCall(request)
	if err == nil {
		_, err = b.sources(ctx, request.Feed)
	}
	if err == nil {
		call.Quarantine, err = b.placesOf(request.Quarantine)
	}
	if err == nil {
		call.Release, err = b.placesOf(request.ReleaseQuarantine)
	}
	if err != nil {
		return api.MemberState{}, err
	}
	return b.change(ctx, storagerpc.OpAck, request.MemberRequest, digest(storagerpc.OpAck, request), call)
}
