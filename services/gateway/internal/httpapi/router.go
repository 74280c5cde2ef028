// Package httpapi is the public API: it reads requests, hands them to the
// gateway's services, and writes their answers. It decides nothing else.
package httpapi

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync"

	"github.com/go-chi/chi/v5"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admin"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/produce"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/prototype"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

// requestBytes stands for what any request costs: its goroutines and buffers.
const requestBytes = 32 << 10

// API is what the routes are served from.
type API struct {
	Guard auth.Guard
	// OpenRoutes serves the prototype, metrics and cluster routes without a key.
	OpenRoutes bool
	Budget     *admit.Budget
	Admin      admin.Service
	Produce    produce.Service
	Consume    consume.Service
	Query      query.Service
	Observe    observe.Service
	Prototype  prototype.Service
	// Health fails while the gateway cannot serve. It is asked for every request.
	Health  func() (api.Health, error)
	Log     *slog.Logger
	Metrics metrics.Meter
	Tracer  tracing.Tracer

	document func() []byte
}

// Router serves the API.
func (a *API) Router() chi.Router {
	r := chi.NewRouter()
	var operations []openapi.Operation
	for _, route := range routes() {
		if route.guard.needs == "" {
			panic("the route " + route.Path + " has no guard")
		}
		r.Method(route.Method, route.Path, a.serve(a.measured(route.Path, a.traced(route, func(c *call) error { return a.enter(c, route) }))))
		operations = append(operations, route.Operation)
	}
	a.document = sync.OnceValue(func() []byte { return openapi.Document(operations) })

	r.NotFound(a.serve(func(c *call) error {
		return api.Errorf(api.UnknownRoute, "there is no route %.100q", c.URL.Path).WithRemedy("see %s for those there are", api.RouteOpenAPI)
	}))
	r.MethodNotAllowed(a.serve(func(c *call) error {
		return api.Errorf(api.WrongMethod, "%s does not take %.16s", c.URL.Path, c.Method).WithRemedy("see %s for its method", api.RouteOpenAPI)
	}))
	return r
}

// serve turns a handler's error into the response.
func (a *API) serve(handle func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, w: w, response: http.NewResponseController(w), lease: a.Budget.Lease(), guard: a.Guard}
		defer c.release()
		err := handle(c)
		if c.lease.Release(); err == nil || r.Context().Err() != nil {
			return
		}
		failure := api.AsError(cmp.Or(c.revoked(), err))
		if failure.Code == api.Internal {
			a.Log.ErrorContext(c.Context(), "a request failed", "route", r.URL.Path, "error", err)
		} else {
			a.Log.DebugContext(c.Context(), "refused a request", "route", r.URL.Path, "code", failure.Code)
		}
		c.refuse(c.suggest(failure))
	}
}

// enter serves a route to a caller who passes its guard, if the gateway is able and has room.
func (a *API) enter(c *call, r route) (err error) {
	if r.guard.keyless {
		return r.handle(a, c)
	}
	if _, err := a.Health(); err != nil {
		return err
	}
	if !r.guard.openable || !a.OpenRoutes {
		if c.caller, err = a.Guard.Identify(c.Context(), c.Header.Get("Authorization")); err != nil {
			return err
		}
		c.identified = true
	}
	if r.guard.admin {
		if err := c.permit(catalog.Access.Admin); err != nil {
			return err
		}
	}
	if err := c.lease.Take(requestBytes); err != nil {
		return err
	}
	demand := a.Observe.Demand
	demand.Requests.Add(1)
	demand.InFlight.Add(1)
	defer demand.InFlight.Add(-1)
	return r.handle(a, c)
}
