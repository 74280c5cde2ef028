package client

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Member is one worker of a Subscription. It is safe for concurrent use, and may hold
// up to api.MaxLeasesPerMember leases at once.
type Member struct {
	calls        MemberCalls
	subscription string
	id           uuid.UUID
	epoch        uint64
}

// Join adds a member to a Subscription. No other member stops for it. There is nothing
// to leave: a member without leases holds nothing, and is forgotten once idle.
func (c *Client) Join(ctx context.Context, subscription string) (*Member, error) {
	return c.join(ctx, subscription, uuid.New())
}

// join also ends any leases that the id still has.
func (c *Client) join(ctx context.Context, subscription string, id uuid.UUID) (*Member, error) {
	m := &Member{calls: c.MemberCalls(), subscription: subscription, id: id}
	state, err := m.calls.Join(ctx, m.request())
	if err != nil {
		return nil, err
	}
	if state.MemberEpoch == nil {
		return nil, errUnexpectedShape("join")
	}
	m.epoch = *state.MemberEpoch
	return m, nil
}

// ID is how the member shows in the Subscription's state.
func (m *Member) ID() uuid.UUID { return m.id }

func (m *Member) request() api.MemberRequest {
	return api.MemberRequest{Subscription: m.subscription, RequestID: uuid.New(), MemberID: m.id, Brief: true}
}

// Lease is the right to one page, whose keys no other lease gets while it lives. Ack,
// Fail and Release each end it. Once it has expired or moved, calls fail with
// api.StaleLease, but for the ack of a page whose keys no other lease has had since.
// Renew may be called while another call is under way.
type Lease struct {
	member *Member
	work   uuid.UUID
	epoch  uint64
	ticks  int
}

// Claim takes a lease that lasts for the duration, in whole seconds up to ten minutes.
// Zero means 30 s.
func (m *Member) Claim(ctx context.Context, duration time.Duration) (*Lease, error) {
	ticks := cmp.Or(int((duration+time.Second-1)/time.Second), api.DefaultLeaseTicks)
	claim := api.MemberClaim{MemberRequest: m.request(), MemberEpoch: m.epoch, WorkID: uuid.New(), LeaseTicks: &ticks}
	state, err := m.calls.Claim(ctx, claim)
	return m.leaseIn(state, ticks, err)
}

func (m *Member) leaseIn(state api.MemberState, ticks int, err error) (*Lease, error) {
	if err != nil {
		return nil, err
	}
	if state.Lease == nil {
		return nil, errUnexpectedShape("claim")
	}
	return &Lease{member: m, work: state.Lease.WorkID, epoch: state.Lease.LeaseEpoch, ticks: ticks}, nil
}

func (l *Lease) held() api.Held {
	return api.Held{MemberRequest: l.member.request(), MemberEpoch: l.member.epoch, WorkID: l.work, LeaseEpoch: l.epoch}
}

func (l *Lease) duration() time.Duration { return time.Duration(l.ticks) * time.Second }

// Fetch returns the lease's page, of at most limit records, and the same one if it is
// called again. If there is no work it blocks until there is, or for as long as wait,
// which is capped at 30 s.
func (l *Lease) Fetch(ctx context.Context, limit int, wait time.Duration) (api.MemberPage, error) {
	fetch := api.MemberFetch{Held: l.held(), Limit: new(int64(limit)), WaitMillis: wait.Milliseconds()}
	return l.member.calls.Fetch(ctx, fetch)
}

// Renew has the lease last for its duration from now.
func (l *Lease) Renew(ctx context.Context) error {
	_, err := l.member.calls.Renew(ctx, api.MemberRenew{Held: l.held(), LeaseTicks: &l.ticks})
	return err
}

// Ack acknowledges the whole page.
func (l *Lease) Ack(ctx context.Context, page api.MemberPage) error {
	return l.AckFirst(ctx, page, len(page.Records))
}

// AckFirst acknowledges the first n records of the page, and gives the rest back untried.
func (l *Lease) AckFirst(ctx context.Context, page api.MemberPage, n int) error {
	if n == 0 {
		_, err := l.member.calls.Release(ctx, api.MemberRelease{Held: l.held(), Untried: true})
		return err
	}
	ack := api.MemberAck{Held: l.held(), Cursor: page.Records[n-1].Cursor, Positions: page.Positions}
	_, err := l.member.calls.Ack(ctx, ack)
	return err
}

// Fail is AckFirst, but counts a failed attempt against record n. That record comes
// again after a pause, and the other keys flow meanwhile.
func (l *Lease) Fail(ctx context.Context, page api.MemberPage, n int) error {
	ack := api.MemberAck{Held: l.held(), FailedCursor: page.Records[n].Cursor, Positions: page.Positions}
	_, err := l.member.calls.Ack(ctx, ack)
	return err
}

// Release gives the page back, and counts a failed attempt against all of it.
func (l *Lease) Release(ctx context.Context) error {
	_, err := l.member.calls.Release(ctx, api.MemberRelease{Held: l.held(), Failed: true})
	return err
}

// Transfer hands the lease to another member, and returns it as that one holds it.
func (l *Lease) Transfer(ctx context.Context, to *Member) (*Lease, error) {
	transfer := api.MemberTransfer{Held: l.held(), ToMemberID: to.id, ToMemberEpoch: to.epoch, LeaseTicks: &l.ticks}
	state, err := l.member.calls.Transfer(ctx, transfer)
	return to.leaseIn(state, l.ticks, err)
}
