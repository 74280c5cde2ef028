package core

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
)

// place is something that can be read.
type place struct {
	id   uuid.UUID
	name string
	// whole says that a grant on its name is enough for the route to give all that it holds.
	whole bool
}

// readRoute is one way to ask for data. Its name in readRoutes begins with that of its operation.
type readRoute struct {
	places func(*plantedGateway) []place
	read   func(*plantedGateway, *Request, place) ([]byte, error)
}

func everyFeed(g *plantedGateway) (places []place) {
	for feed := range g.control.State().Feeds.All() {
		places = append(places, place{feed.ID, feed.Name, true})
	}
	return places
}

func thePrototype(g *plantedGateway) []place {
	if feed, ok := g.control.State().Feeds.Named(prototype.FeedName(plantedStream)); ok {
		return []place{{feed.ID, feed.Name, true}}
	}
	return nil
}

func everyStore(g *plantedGateway) (places []place) {
	for store := range g.control.State().StateStores.All() {
		places = append(places, place{store.ID, store.Name, true})
	}
	return places
}

func everyIndex(g *plantedGateway) (places []place) {
	for index := range g.control.State().Indexes.All() {
		places = append(places, place{index.ID, index.Name, true})
	}
	return places
}

func everyPipe(g *plantedGateway) (places []place) {
	for pipe := range g.control.State().Pipes.All() {
		places = append(places, place{id: pipe.ID, name: pipe.Name})
	}
	return places
}

func everyDomain(*plantedGateway) []place { return []place{{name: "a.*"}, {name: "b.*"}} }

var readRoutes = map[string]readRoute{
	"Fetch": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		page, err := r.Fetch(g.t.Context(), api.Fetch{Feed: p.name})
		return payloadsOf(page.Records), err
	}},
	"Fetch by a Cursor alone": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		page, err := r.Fetch(g.t.Context(), api.Fetch{After: order.EndOf(plantedStamp - 1).Cursor(p.id)})
		return payloadsOf(page.Records), err
	}},
	"LookupRecord": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		records, err := r.LookupRecord(g.t.Context(), p.name, g.record(p.id).End().Cursor(p.id))
		return payloadsOf(records), err
	}},
	"Search": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		page, err := r.Search(g.t.Context(), api.Search{Feed: p.name, Key: plantedKey})
		return payloadsOf(page.Records), err
	}},
	"QueryRecords": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		page, err := r.QueryRecords(g.t.Context(), api.QueryRecords{Feed: p.name, Key: plantedKey})
		return payloadsOf(page.Records), err
	}},
	"QueryRecords by a Cursor alone": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		request := api.QueryRecords{Through: order.EndOf(plantedStamp).Cursor(p.id), Reverse: true}
		page, err := r.QueryRecords(g.t.Context(), request)
		return payloadsOf(page.Records), err
	}},
	"StreamOut": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		var sink keepingSink
		err := r.StreamOut(g.t.Context(), api.StreamRead{Feed: p.name}, &sink)
		return sink, err
	}},
	"ReadPrototype": {thePrototype, func(g *plantedGateway, r *Request, _ place) ([]byte, error) {
		page, err := r.ReadPrototype(g.t.Context(), plantedStream, "", 0)
		return payloadsOf(page.Records), err
	}},
	"FetchReader": {everyFeed, readAsReader},
	"FetchLease": {everyFeed, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		return readAsMember(g, r, p, p.name)
	}},
	"FetchLease over a Domain": {everyDomain, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		return readAsMember(g, r, p, "DOMAIN "+strings.TrimSuffix(p.name, ".*"))
	}},

	"LookupRow": {everyStore, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		key := api.RowKey{Key: plantedKey}
		return decoded(r.LookupRow(g.t.Context(), api.Lookup{StoreRead: p.store(), RowKey: key}))
	}},
	"LookupRows": {everyStore, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		keys := []api.RowKey{{Key: plantedKey}}
		return decoded(r.LookupRows(g.t.Context(), api.LookupMany{StoreRead: p.store(), Keys: keys}))
	}},
	"GetRowsBy": {everyStore, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		store, _ := g.control.State().Rowset(p.id)
		values := []api.Value{api.TextValue("k")}
		request := api.GetBy{StoreRead: p.store(), NamedKey: store.Keys[0].Name, Values: values}
		return decoded(r.GetRowsBy(g.t.Context(), request))
	}},
	"IterateRows": {everyStore, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		return decoded(r.IterateRows(g.t.Context(), api.Iterate{StoreRead: p.store()}))
	}},
	"ReadChanges": {everyStore, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		return decoded(r.ReadChanges(g.t.Context(), api.ReadChanges{Store: p.name}))
	}},
	"QueryIndex": {everyIndex, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		return decoded(r.QueryIndex(g.t.Context(), api.QueryIndex{Index: p.name, Mode: api.ModePrefix}))
	}},

	"RunScript GET INDEX":                    {everyIndex, byScript("GET INDEX ")},
	"RunScript SCAN STATESTORE":              {everyStore, byScript("SCAN STATESTORE ")},
	"RunScript SCAN FEED":                    {everyFeed, byScript("SCAN FEED ")},
	"RunScript INSPECT INDEX":                {everyIndex, byScript("INSPECT INDEX ")},
	"RunScript INSPECT STATESTORE":           {everyStore, byScript("INSPECT STATESTORE ")},
	"RunScript INSPECT COLLISIONS FOR INDEX": {everyIndex, byScript("INSPECT COLLISIONS FOR INDEX ")},
	"RunScript DESCRIBE PIPE":                {everyPipe, byScript("DESCRIBE PIPE ")},
	"RunCommands": {everyStore, func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		commands, err := wcl.Parse("INSPECT COLLISIONS FOR STATESTORE " + p.name)
		require.NoError(g.t, err)
		return decoded(r.RunCommands(g.t.Context(), api.Commands{Commands: []api.Tagged{{Command: commands[0]}}}))
	}},
}

func (p place) store() api.StoreRead { return api.StoreRead{Store: p.name} }

func byScript(words string) func(*plantedGateway, *Request, place) ([]byte, error) {
	return func(g *plantedGateway, r *Request, p place) ([]byte, error) {
		return decoded(r.RunScript(g.t.Context(), api.Script{Script: words + p.name}))
	}
}

// declare has an administrator make a resource, and returns what drops it.
func (g *plantedGateway) declare(kindAndName, from string) (drop func()) {
	require.NoError(g.t, g.apply(catalog.Caller{}, "CREATE "+kindAndName+" FROM "+from))
	return func() { require.NoError(g.t, g.apply(catalog.Caller{}, "DROP "+kindAndName)) }
}

// readAsReader has an administrator open the session, so that the fetch is seen to refuse for itself.
func readAsReader(g *plantedGateway, r *Request, p place) ([]byte, error) {
	defer g.declare("READER probe", p.name)()
	root := g.begin(g.authenticate(bootstrapSecret))
	defer root.End()
	opened, err := root.OpenReader(g.t.Context(), api.ReaderOpen{RequestID: uuid.New(), Reader: "probe", Capacity: 1})
	require.NoError(g.t, err)
	session := api.InSession{RequestID: uuid.New(), Reader: "probe", SessionEpoch: opened.SessionEpoch}
	page, err := r.FetchReader(g.t.Context(), api.ReaderFetch{InSession: session})
	return payloadsOf(page.Records), err
}

// readAsMember is readAsReader for a Subscription.
func readAsMember(g *plantedGateway, r *Request, p place, source string) ([]byte, error) {
	domain, _, _ := strings.Cut(p.name, ".")
	defer g.declare("SUBSCRIPTION "+domain+".probe", source)()
	root := g.begin(g.authenticate(bootstrapSecret))
	defer root.End()
	member := api.MemberRequest{Subscription: domain + ".probe", RequestID: uuid.New(), MemberID: uuid.New()}
	joined, err := root.Join(g.t.Context(), member)
	require.NoError(g.t, err)
	member.RequestID = uuid.New()
	claim := api.MemberClaim{MemberRequest: member, MemberEpoch: *joined.MemberEpoch, WorkID: uuid.New()}
	claimed, err := root.ClaimLease(g.t.Context(), claim)
	require.NoError(g.t, err)
	member.RequestID = uuid.New()
	page, err := r.FetchLease(g.t.Context(), api.MemberFetch{Held: api.Held{
		MemberRequest: member, MemberEpoch: claim.MemberEpoch,
		WorkID: claim.WorkID, LeaseEpoch: claimed.Lease.LeaseEpoch,
	}})
	return payloadsOf(page.Records), err
}

func payloadsOf(records Records) (payloads []byte) {
	if records.All != nil {
		for record := range records.All {
			payloads = append(payloads, record.Payload...)
		}
	}
	return payloads
}

var base64Text = regexp.MustCompile(`[A-Za-z0-9+/]{8,}=*`)

// decoded is an answer as JSON, followed by all of it that is in base64.
func decoded[Answer any](answer Answer, err error) ([]byte, error) {
	text, _ := json.Marshal(answer)
	for _, encoded := range base64Text.FindAllString(string(text), -1) {
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		text = append(text, plain...)
	}
	return text, err
}

type keepingSink []byte

func (s *keepingSink) Send(frame wire.Frame) error {
	*s = append(*s, slices.Concat(frame...)...)
	return nil
}

func (*keepingSink) Flush() error { return nil }
