package httpapi

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

// routes is the whole public API. The router and the OpenAPI document are both made from it.
func routes() []route {
	return slices.Concat(
		generalRoutes,
		adminRoutes,
		appendRoutes,
		readRoutes,
		searchRoutes,
		readerRoutes,
		memberRoutes,
		streamRoutes,
		storeRoutes,
		clusterRoutes,
		demandRoutes,
		statusRoutes,
		prototypeRoutes,
	)
}

type route struct {
	openapi.Operation
	guard  guard
	handle func(*API, *call) error
}

// guard says who may use a route. The router refuses to serve one without.
type guard struct {
	// needs says it in words.
	needs string
	// keyless routes are open to all, and openable ones under API.OpenRoutes.
	keyless, openable bool
	admin             bool
}

var (
	everyone = guard{needs: "no key", keyless: true}
	admins   = guard{needs: "manage on *", admin: true}
)

// needing guards a route whose rule depends on the request. Its handler must
// call permit or hold before it acts.
func needing(rights string) guard { return guard{needs: rights} }

func (g guard) orOpen() guard {
	g.needs, g.openable = g.needs+", or no key under WHITEWATER_OPEN_ROUTES", true
	return g
}

// get makes a route whose Example, if it has one, is its query.
func get(path string, g guard, handle func(*API, *call) error, o openapi.Operation) route {
	o.Method, o.Path, o.Needs, o.Keyless = http.MethodGet, path, g.needs, g.keyless
	return route{o, g, handle}
}

// post makes a route whose Example is its body.
func post(path string, g guard, handle func(*API, *call) error, o openapi.Operation) route {
	r := get(path, g, handle, o)
	r.Method = http.MethodPost
	return r
}

// What the examples are made of. They are valid requests: a test sends each.
var (
	exampleID      = uuid.MustParse("6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03")
	exampleContent = api.Content{Key: []byte("order-1"), Payload: []byte(`{"total":42}`)}
)

const exampleFeed = "shop.orders"

var generalRoutes = []route{
	get(api.RouteHealth, everyone, (*API).health, openapi.Operation{
		Summary: "Succeeds only while this gateway can serve", Response: api.Health{},
	}),
	get(api.RouteOpenAPI, everyone, (*API).describe, openapi.Operation{
		Summary: "This document", Response: json.RawMessage{},
	}),
}

func (a *API) health(c *call) error {
	health, err := a.Health()
	return reply(c, health, err)
}

func (a *API) describe(c *call) error {
	c.send(http.StatusOK, a.document())
	return nil
}
