package httpapi

import (
	"cmp"
	"encoding/json"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/frames"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

const exampleSubscription = "shop.billing"

var (
	members        = needing("read on the source Feed, or on the whole source Domain")
	domainManagers = needing("manage on the Subscription's Domain")
	exampleMember  = api.MemberRequest{Subscription: exampleSubscription, RequestID: exampleID, MemberID: exampleID}
	exampleHeld    = api.Held{MemberRequest: exampleMember, MemberEpoch: 1, WorkID: exampleID, LeaseEpoch: 1}
)

type subscriptionQuery struct {
	Subscription string `json:"subscription"`
}

var memberRoutes = []route{
	post(api.RouteMemberJoin, members, withBody((*core.Request).Join), openapi.Operation{
		Summary: "Join a Subscription", Body: exampleMember, Response: api.MemberState{},
	}),
	post(api.RouteMemberClaim, members, withBody((*core.Request).ClaimLease), openapi.Operation{
		Summary: "Take a lease", Response: api.MemberState{},
		Body: api.MemberClaim{MemberRequest: exampleMember, MemberEpoch: 1, WorkID: exampleID},
	}),
	post(api.RouteMemberRenew, members, withBody((*core.Request).RenewLease), openapi.Operation{
		Summary: "Extend a lease", Body: api.MemberRenew{Held: exampleHeld}, Response: api.MemberState{},
	}),
	post(api.RouteMemberRelease, members, withBody((*core.Request).ReleaseLease), openapi.Operation{
		Summary: "End a lease without acknowledging its page", Response: api.MemberState{},
		Body: api.MemberRelease{Held: exampleHeld},
	}),
	post(api.RouteMemberTransfer, members, withBody((*core.Request).TransferLease), openapi.Operation{
		Summary: "Hand a lease to another member", Response: api.MemberState{},
		Body: api.MemberTransfer{Held: exampleHeld, ToMemberID: exampleID, ToMemberEpoch: 1},
	}),
	post(api.RouteMemberFetch, members, fetchLease, openapi.Operation{
		Summary: "Read a lease's page, or wait for one", Response: api.MemberPage{}, Gives: api.MediaMemberFrames,
		Body: api.MemberFetch{Held: exampleHeld},
	}),
	post(api.RouteMemberAck, members, withBody((*core.Request).AckLease), openapi.Operation{
		Summary: "Acknowledge a page, and end its lease", Response: api.MemberState{},
		Body: api.MemberAck{Held: exampleHeld},
	}),
	get(api.RouteMemberState, members, subscriptionState, openapi.Operation{
		Summary: "List a Subscription's members and leases", Response: api.MemberState{},
		Query: subscriptionQuery{exampleSubscription},
	}),
	post(api.RouteSubscriptionSeek, domainManagers, withBody((*core.Request).SeekSubscription), openapi.Operation{
		Summary: "Move a Subscription", Response: api.Sought{},
		Body: api.SubscriptionSeek{Subscription: exampleSubscription, RequestID: exampleID, Position: api.StartNow},
	}),
	get(api.RouteSubscriptionProgress, admins, subscriptionProgress, openapi.Operation{
		Summary: "A Subscription's frontier, lag and replicas", Response: api.SubscriptionProgress{},
		Query: subscriptionQuery{exampleSubscription},
	}),
}

func fetchLease(c *call) error {
	request, err := decode[api.MemberFetch](c)
	if err != nil {
		return err
	}
	page, err := c.core.FetchLease(c.Context(), request)
	if err != nil {
		return err
	}
	if !c.accepts(api.MediaMemberFrames) {
		page.Info.Sources = nil // in JSON, each record names its own
		return c.stream(jsonBody(page.Records, page.Info))
	}
	info, _ := json.Marshal(page.Info) // plain data always encodes
	header := frames.AppendMemberHeader(nil, info, page.Count, orEmpty(page.Info.Cursor))
	body := pageBody{media: api.MediaMemberFrames, open: header, records: page.All, encode: frames.AppendRecord}
	return c.stream(body)
}

func subscriptionState(c *call) error {
	state, err := c.core.SubscriptionState(c.Context(), c.URL.Query().Get("subscription"))
	return reply(c, state, err)
}

func subscriptionProgress(c *call) error {
	query := c.URL.Query()
	progress, err := c.core.SubscriptionProgress(c.Context(), cmp.Or(query.Get("subscription"), query.Get("name")))
	return reply(c, progress, err)
}
