// Package httpapi is the public API: it reads requests, hands them to the
// gateway's services, and writes their answers. It decides nothing else.
package httpapi

import (
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/produce"
)

// requestBytes stands for what any request costs: its goroutines and buffers.
const requestBytes = 32 << 10

// API is what the routes are served from.
type API struct {
	Keys    auth.Keys
	Budget  *admit.Budget
	Admin   admin.Service
	Produce produce.Service
	Consume consume.Service
	Observe observe.Service
	// Health fails while the gateway cannot serve. It is asked for every request.
	Health func() (api.Health, error)
	Log    *slog.Logger
}

// Router serves the API.
func (a *API) Router() chi.Router {
	r := chi.NewRouter()
	r.Get(api.RouteHealth, a.open(a.health))

	r.Post(api.RouteWCL, a.guarded(a.runScript))
	r.Post(api.RouteWCLAlias, a.guarded(a.runScript))
	r.Post(api.RouteCommands, a.guarded(a.runCommands))

	r.Post(api.RouteWriterAppend, a.guarded(a.appendOne))
	r.Post(api.RouteWriterBatch, a.guarded(a.appendBatch))
	r.Post(api.RouteFeedAppend, a.guarded(a.appendToFeed))
	r.Post(api.RouteProducerOpen, a.guarded(a.openProducer))
	r.Post(api.RouteProducerStream, a.guarded(a.streamIn))

	r.Get(api.RouteFeedRecords, a.guarded(a.listRecords))
	r.Post(api.RouteTemporaryFetch, a.guarded(a.fetch))
	r.Post(api.RouteFeedStream, a.guarded(a.streamOut))

	r.Get(api.RouteMembers, a.guarded(a.members))
	r.Get(api.RouteNodeMetrics, a.guarded(a.nodeMetrics))
	r.Get(api.RouteControlPlane, a.guarded(a.controlStatus))

	r.NotFound(a.open(func(c *call) error {
		return api.Errorf(api.UnknownRoute, "there is no route %.100q", c.URL.Path).WithRemedy("see docs/api.md for those there are")
	}))
	r.MethodNotAllowed(a.open(func(c *call) error {
		return api.Errorf(api.WrongMethod, "%s does not take %.16s", c.URL.Path, c.Method).WithRemedy("see docs/api.md for its method")
	}))
	return r
}

// open serves a route that needs no key and no memory to speak of.
func (a *API) open(handle func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, w: w, response: http.NewResponseController(w), lease: a.Budget.Lease()}
		err := handle(c)
		if c.lease.Release(); err == nil || r.Context().Err() != nil {
			return
		}
		failure := api.AsError(err)
		if failure.Code == api.Internal {
			a.Log.Error("a request failed", "route", r.URL.Path, "error", err)
		}
		c.refuse(failure)
	}
}

// guarded serves a route to a caller with a key, if the gateway is able and has room.
func (a *API) guarded(handle func(*call) error) http.HandlerFunc {
	return a.open(func(c *call) error {
		if _, err := a.Health(); err != nil {
			return err
		}
		if err := a.Keys.Check(c.Header.Get("Authorization")); err != nil {
			return err
		}
		if err := c.lease.Take(requestBytes); err != nil {
			return err
		}
		demand := a.Observe.Demand
		demand.Requests.Add(1)
		demand.InFlight.Add(1)
		defer demand.InFlight.Add(-1)
		return handle(c)
	})
}

func (a *API) health(c *call) error {
	health, err := a.Health()
	return reply(c, health, err)
}
