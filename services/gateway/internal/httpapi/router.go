// Package httpapi is the gateway's HTTP front door: it decodes a request, calls package
// core, and encodes the answer. Rights and memory are core's to decide.
package httpapi

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"

	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

// API is what the routes are served from.
type API struct {
	Core    *core.Core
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
		handle := a.measured(route.Path, a.traced(route, a.admitted(route)))
		r.Method(route.Method, route.Path, a.serve(handle))
		operations = append(operations, route.Operation)
	}
	a.document = sync.OnceValue(func() []byte { return openapi.Document(operations) })

	r.NotFound(a.serve(func(c *call) error {
		return api.Errorf(api.UnknownRoute, "there is no route %.100q", c.URL.Path).
			WithRemedy("see %s for those there are", api.RouteOpenAPI)
	}))
	r.MethodNotAllowed(a.serve(func(c *call) error {
		return api.Errorf(api.WrongMethod, "%s does not take %.16s", c.URL.Path, c.Method).
			WithRemedy("see %s for its method", api.RouteOpenAPI)
	}))
	return r
}

// serve turns a handler's error into the response.
func (a *API) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, api: a, response: http.NewResponseController(w)}
		c.w = &download{w, transfer{setDeadline: c.response.SetWriteDeadline}}
		err := handle(c)
		clientGone := r.Context().Err() != nil
		if err == nil || clientGone {
			return
		}
		failure := api.AsError(err)
		if failure.Code == api.Internal {
			a.Log.ErrorContext(c.Context(), "a request failed", "route", r.URL.Path, "error", err)
		} else {
			a.Log.DebugContext(c.Context(), "refused a request", "route", r.URL.Path, "code", failure.Code)
		}
		c.refuse(a.Core.Suggest(c.principal, failure))
	}
}

// admitted runs a route's handler inside a core.Request, which lasts until the answer has been written.
func (a *API) admitted(r route) handler {
	if r.guard.keyless {
		return r.handle
	}
	return func(c *call) (err error) {
		// A gateway that cannot serve says so first, whatever else is wrong with the request.
		if err := a.Core.Ready(); err != nil {
			return err
		}
		c.principal, err = a.authenticate(c, r.guard)
		if err != nil {
			return err
		}
		c.core, err = a.Core.Begin(c.principal)
		if err != nil {
			return err
		}
		defer c.core.End()
		defer connlimit.Hold(c.Context(), c.principal.Key())()
		return r.handle(c)
	}
}

// authenticate finds who a request is from. On an administrator's route it refuses
// anyone else here, so that they get 401 even for a request that is malformed.
func (a *API) authenticate(c *call, g guard) (core.Principal, error) {
	if guest, allowed := a.Core.Guest(); allowed && g.openable {
		return guest, nil
	}
	scheme, secret, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return core.Principal{}, api.Errorf(api.Unauthorized, "missing Bearer API key").
			WithRemedy("send the header Authorization: Bearer <key>")
	}
	principal, err := a.Core.Authenticate(c.Context(), secret)
	if err == nil && g.admin {
		err = a.Core.CheckAdmin(c.Context(), principal)
	}
	return principal, err
}
