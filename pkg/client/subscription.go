package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// CreateSubscription is CREATE SUBSCRIPTION.
func (c *Client) CreateSubscription(
	ctx context.Context, subscription api.CreateSubscription,
) (api.Subscription, error) {
	return RunOne[api.Subscription](ctx, c, subscription)
}

// DescribeSubscription gives a Subscription with its lag.
func (c *Client) DescribeSubscription(ctx context.Context, name string) (api.Subscription, error) {
	return RunOne[api.Subscription](ctx, c, api.Describe{Kind: api.KindSubscription, Name: name})
}

// Subscriptions lists those that the key may read.
func (c *Client) Subscriptions(ctx context.Context) ([]api.Subscription, error) {
	return listAll[api.Subscription](ctx, c, api.ListSubscriptions)
}

// SeekSubscription is SEEK SUBSCRIPTION. It fails with api.Conflict while a lease lives.
func (c *Client) SeekSubscription(ctx context.Context, name string, to api.Start) (api.Subscription, error) {
	return RunOne[api.Subscription](ctx, c, api.SeekSubscription{Name: name, Start: to})
}

// SubscriptionProgress gives a Subscription's frontier, lag and replicas. It needs an admin's key.
func (c *Client) SubscriptionProgress(ctx context.Context, name string) (api.SubscriptionProgress, error) {
	return getWith[api.SubscriptionProgress](ctx, c, api.RouteSubscriptionProgress, url.Values{"subscription": {name}})
}

// SubscriptionDemand counts each Subscription's calls. It needs an admin's key.
func (c *Client) SubscriptionDemand(ctx context.Context) (api.SubscriptionDemand, error) {
	return getWith[api.SubscriptionDemand](ctx, c, api.RouteSubscriptionDemand, nil)
}

// Quarantine lists the records that a Subscription has set aside. LookupRecord reads one.
func (c *Client) Quarantine(ctx context.Context, subscription string) ([]api.SetAside, error) {
	return RunOne[[]api.SetAside](ctx, c, api.InspectQuarantine{Subscription: subscription})
}

// ReleaseQuarantine has quarantined records delivered again, or discards them, and lists those left.
func (c *Client) ReleaseQuarantine(ctx context.Context, release api.ReleaseQuarantine) ([]api.SetAside, error) {
	return RunOne[[]api.SetAside](ctx, c, release)
}

// MemberCalls makes the protocol's member calls one by one. Its caller makes up the ids,
// and keeps the epochs. Member and Consumer do that for their callers.
type MemberCalls struct{ client *Client }

// MemberCalls gives the raw member calls.
func (c *Client) MemberCalls() MemberCalls { return MemberCalls{c} }

func changeMember[Request any](
	ctx context.Context, m MemberCalls, path string, request Request,
) (api.MemberState, error) {
	change := route[Request, api.MemberState]{method: http.MethodPost, path: path, writes: true}
	return change.call(ctx, m.client, request)
}

// Join raises the member's epoch, and ends its earlier leases.
func (m MemberCalls) Join(ctx context.Context, request api.MemberRequest) (api.MemberState, error) {
	return changeMember(ctx, m, api.RouteMemberJoin, request)
}

// Claim takes a lease.
func (m MemberCalls) Claim(ctx context.Context, request api.MemberClaim) (api.MemberState, error) {
	return changeMember(ctx, m, api.RouteMemberClaim, request)
}

// Renew extends a live lease.
func (m MemberCalls) Renew(ctx context.Context, request api.MemberRenew) (api.MemberState, error) {
	return changeMember(ctx, m, api.RouteMemberRenew, request)
}

// Release ends a lease without acknowledging its page.
func (m MemberCalls) Release(ctx context.Context, request api.MemberRelease) (api.MemberState, error) {
	return changeMember(ctx, m, api.RouteMemberRelease, request)
}

// Transfer hands a lease to another member.
func (m MemberCalls) Transfer(ctx context.Context, request api.MemberTransfer) (api.MemberState, error) {
	return changeMember(ctx, m, api.RouteMemberTransfer, request)
}

// Ack acknowledges a page, and ends its lease.
func (m MemberCalls) Ack(ctx context.Context, request api.MemberAck) (api.MemberState, error) {
	return changeMember(ctx, m, api.RouteMemberAck, request)
}

var memberFetchRoute = route[api.MemberFetch, api.MemberPage]{
	method: http.MethodPost, path: api.RouteMemberFetch, accept: api.MediaMemberFrames, parse: parseMemberPage,
	waitMillis: func(r api.MemberFetch) int64 { return r.WaitMillis }, patient: true,
}

// Fetch returns a lease's page. With WaitMillis it blocks until there is work or that time is up.
func (m MemberCalls) Fetch(ctx context.Context, request api.MemberFetch) (api.MemberPage, error) {
	return memberFetchRoute.call(ctx, m.client, request)
}

// State lists a Subscription's members and leases.
func (m MemberCalls) State(ctx context.Context, subscription string) (api.MemberState, error) {
	return getWith[api.MemberState](ctx, m.client, api.RouteMemberState, url.Values{"subscription": {subscription}})
}
