package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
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
	handle handler
}

// handler serves one request. An error that it returns becomes the response.
type handler func(*call) error

// guard says who may use a route, for the OpenAPI document and for authentication. The
// router refuses to serve a route without one. The rights themselves are checked by core.
type guard struct {
	// needs says it in words.
	needs string
	// keyless routes are open to all, and openable ones to guests, if core allows any.
	keyless, openable bool
	admin             bool
}

var (
	everyone = guard{needs: "no key", keyless: true}
	admins   = guard{needs: "manage on *", admin: true}
)

// needing describes a route whose rule depends on the request.
func needing(rights string) guard { return guard{needs: rights} }

func (g guard) orOpen() guard {
	g.needs += ", or no key under WHITEWATER_OPEN_ROUTES"
	g.openable = true
	return g
}

// get makes a route whose Query, if it has one, is an example.
func get(path string, g guard, handle handler, o openapi.Operation) route {
	o.Method, o.Path = http.MethodGet, path
	o.Needs, o.Keyless = g.needs, g.keyless
	return route{o, g, handle}
}

// post makes a route whose Body is an example.
func post(path string, g guard, handle handler, o openapi.Operation) route {
	r := get(path, g, handle, o)
	r.Method = http.MethodPost
	return r
}

// operation is a method of core.Request that takes one value and gives another.
type operation[In, Out any] func(*core.Request, context.Context, In) (Out, error)

// withBody is the handler of an operation that takes a small JSON body, and gives another.
func withBody[In, Out any](op operation[In, Out]) handler {
	return func(c *call) error {
		request, err := decode[In](c)
		if err != nil {
			return err
		}
		answer, err := op(c.core, c.Context(), request)
		return reply(c, answer, err)
	}
}

// withoutBody is the handler of an operation that takes nothing.
func withoutBody[Out any](op func(*core.Request, context.Context) (Out, error)) handler {
	return func(c *call) error {
		answer, err := op(c.core, c.Context())
		return reply(c, answer, err)
	}
}

// What the examples are made of. They are valid requests: a test sends each.
var (
	exampleID      = uuid.MustParse("6f1c0a52-3b7e-4d19-9a40-5c2e8d7b1f03")
	exampleContent = api.Content{Key: []byte("order-1"), Payload: []byte(`{"total":42}`)}
)

const exampleFeed = "shop.orders"

var generalRoutes = []route{
	get(api.RouteHealth, everyone, health, openapi.Operation{
		Summary: "Succeeds only while this gateway can serve", Response: api.Health{},
	}),
	get(api.RouteOpenAPI, everyone, describe, openapi.Operation{
		Summary: "This document", Response: json.RawMessage{},
	}),
}

func health(c *call) error {
	health, err := c.api.Core.Health()
	return reply(c, health, err)
}

func describe(c *call) error {
	c.send(http.StatusOK, c.api.document())
	return nil
}
