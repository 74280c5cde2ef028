package httpapi

import (
	"cmp"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

const exampleSubscription = "shop.billing"

var (
	members       = needing("read on the source Feed, or on the whole source Domain")
	exampleMember = api.MemberRequest{Subscription: exampleSubscription, RequestID: exampleID, MemberID: exampleID}
	exampleHeld   = api.Held{MemberRequest: exampleMember, MemberEpoch: 1, WorkID: exampleID, LeaseEpoch: 1}
)

type subscriptionQuery struct {
	Subscription string `json:"subscription"`
}

var memberRoutes = []route{
	post(api.RouteMemberJoin, members, (*API).join, openapi.Operation{
		Summary: "Join a Subscription", Body: exampleMember, Response: api.MemberState{},
	}),
	post(api.RouteMemberClaim, members, (*API).claim, openapi.Operation{
		Summary: "Take a lease", Body: api.MemberClaim{MemberRequest: exampleMember, MemberEpoch: 1, WorkID: exampleID}, Response: api.MemberState{},
	}),
	post(api.RouteMemberRenew, members, (*API).renew, openapi.Operation{
		Summary: "Extend a lease", Body: api.MemberRenew{Held: exampleHeld}, Response: api.MemberState{},
	}),
	post(api.RouteMemberRelease, members, (*API).releaseLease, openapi.Operation{
		Summary: "End a lease without acknowledging its page", Body: api.MemberRelease{Held: exampleHeld}, Response: api.MemberState{},
	}),
	post(api.RouteMemberTransfer, members, (*API).transfer, openapi.Operation{
		Summary: "Hand a lease to another member", Body: api.MemberTransfer{Held: exampleHeld, ToMemberID: exampleID, ToMemberEpoch: 1}, Response: api.MemberState{},
	}),
	post(api.RouteMemberFetch, members, (*API).fetchMember, openapi.Operation{
		Summary: "Read a lease's page, or wait for one", Body: api.MemberFetch{Held: exampleHeld}, Response: api.MemberPage{}, Gives: api.MediaMemberFrames,
	}),
	post(api.RouteMemberAck, members, (*API).ackMember, openapi.Operation{
		Summary: "Acknowledge a page, and end its lease", Body: api.MemberAck{Held: exampleHeld}, Response: api.MemberState{},
	}),
	get(api.RouteMemberState, members, (*API).memberState, openapi.Operation{
		Summary: "List a Subscription's members and leases", Query: subscriptionQuery{exampleSubscription}, Response: api.MemberState{},
	}),
	post(api.RouteSubscriptionSeek, needing("manage on the Subscription's Domain"), (*API).seek, openapi.Operation{
		Summary: "Move a Subscription", Body: api.SubscriptionSeek{Subscription: exampleSubscription, RequestID: exampleID, Position: api.StartNow}, Response: api.Sought{},
	}),
	get(api.RouteSubscriptionProgress, admins, (*API).progress, openapi.Operation{
		Summary: "A Subscription's frontier, lag and replicas", Query: subscriptionQuery{exampleSubscription}, Response: api.SubscriptionProgress{},
	}),
}

// subscription finds one for a caller who may read its source, for as long as that holds.
func (a *API) subscription(c *call, f fields, name string) (consume.Subscription, error) {
	if f.name("subscription", name); f.err == nil {
		f.err = c.permit(func(access catalog.Access) error { return access.OnSubscription(name) })
	}
	if f.err != nil {
		return consume.Subscription{}, f.err
	}
	row, err := catalogcache.Resolve(c.Context(), a.Guard.Catalog, func(s catalog.State) (catalog.Subscription, error) { return s.Subscription(name) })
	if err == nil {
		err = c.hold(func(access catalog.Access) error { return access.OnSourceOf(row, name) })
	}
	return a.Consume.Subscription(row), err
}

// joinable is subscription for a member's call.
func (a *API) joinable(c *call, f fields, name string) (consume.Subscription, error) {
	subscription, err := a.subscription(c, f, name)
	if err != nil {
		return subscription, err
	}
	return subscription, subscription.CheckShared()
}

func memberFields(err error, request api.MemberRequest) fields {
	f := fields{err: err}
	f.require("request_id", request.RequestID != uuid.Nil)
	f.require("member_id", request.MemberID != uuid.Nil)
	return f
}

func heldFields(err error, request api.Held) fields {
	f := memberFields(err, request.MemberRequest)
	f.require("work_id", request.WorkID != uuid.Nil)
	f.require("lease_epoch", request.LeaseEpoch != 0)
	return f
}

func (a *API) join(c *call) error {
	request, err := decode[api.MemberRequest](c)
	subscription, err := a.joinable(c, memberFields(err, request), request.Subscription)
	return served(c, err, subscription.Join, request)
}

func (a *API) claim(c *call) error {
	request, err := decode[api.MemberClaim](c)
	f := memberFields(err, request.MemberRequest)
	f.require("work_id", request.WorkID != uuid.Nil)
	subscription, err := a.joinable(c, f, request.Subscription)
	return served(c, err, subscription.Claim, request)
}

func (a *API) renew(c *call) error {
	request, err := decode[api.MemberRenew](c)
	subscription, err := a.joinable(c, heldFields(err, request.Held), request.Subscription)
	return served(c, err, subscription.Renew, request)
}

func (a *API) releaseLease(c *call) error {
	request, err := decode[api.MemberRelease](c)
	subscription, err := a.joinable(c, heldFields(err, request.Held), request.Subscription)
	return served(c, err, subscription.Release, request)
}

func (a *API) transfer(c *call) error {
	request, err := decode[api.MemberTransfer](c)
	f := heldFields(err, request.Held)
	f.require("to_member_id", request.ToMemberID != uuid.Nil)
	subscription, err := a.joinable(c, f, request.Subscription)
	return served(c, err, subscription.Transfer, request)
}

func (a *API) ackMember(c *call) error {
	request, err := decode[api.MemberAck](c)
	subscription, err := a.joinable(c, heldFields(err, request.Held), request.Subscription)
	return served(c, err, subscription.Ack, request)
}

func (a *API) fetchMember(c *call) error {
	request, err := decode[api.MemberFetch](c)
	subscription, err := a.joinable(c, heldFields(err, request.Held), request.Subscription)
	if err != nil {
		return err
	}
	page, err := subscription.Fetch(c.Context(), request, c.lease)
	if err != nil {
		return err
	}
	if !c.accepts(api.MediaMemberFrames) {
		page.Info.Sources = nil
		return c.stream(jsonBody(page.Records(), page.Info))
	}
	info, _ := json.Marshal(page.Info) // plain data always encodes
	open := frames.AppendMemberHeader(nil, info, page.Len(), *cmp.Or(page.Info.Cursor, new(api.Cursor)))
	return c.stream(pageBody{api.MediaMemberFrames, open, nil, page.Records(), frames.AppendRecord})
}

func (a *API) memberState(c *call) error {
	subscription, err := a.subscription(c, fields{}, c.URL.Query().Get("subscription"))
	if err != nil {
		return err
	}
	state, err := subscription.State(c.Context())
	return reply(c, state, err)
}

func (a *API) seek(c *call) error {
	request, err := decode[api.SubscriptionSeek](c)
	f := fields{err: err}
	f.require("request_id", request.RequestID != uuid.Nil)
	if f.name("subscription", request.Subscription); f.err == nil {
		f.err = c.permit(func(access catalog.Access) error { return access.InDomain(api.Manage, request.Subscription) })
	}
	subscription, err := a.subscription(c, f, request.Subscription)
	return served(c, err, subscription.Seek, request)
}

func (a *API) progress(c *call) error {
	query := c.URL.Query()
	subscription, err := a.subscription(c, fields{}, cmp.Or(query.Get("subscription"), query.Get("name")))
	if err != nil {
		return err
	}
	progress, err := subscription.Progress(c.Context())
	return reply(c, progress, err)
}
