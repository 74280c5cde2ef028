package gateway

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

const probePause = 25 * time.Millisecond

// health knows whether the gateway can serve, and if not, why.
type health struct {
	running context.Context
	name    string
	catalog *catalogcache.Mirror
	maxAge  time.Duration
	// starting is what the gateway is still waiting for, or nil.
	starting atomic.Pointer[api.Error]
}

func newHealth(running context.Context, name string, catalog *catalogcache.Mirror, maxAge time.Duration) *health {
	h := &health{running: running, name: name, catalog: catalog, maxAge: maxAge}
	h.waitingFor("control has not answered yet")
	return h
}

func (h *health) waitingFor(reason string) {
	h.starting.Store(api.Errorf(api.Unavailable, "the gateway is starting: %s", reason).WithRemedy("wait, or use another gateway"))
}

// await reports true once the gateway can serve, and false if it stops first.
func (h *health) await(router *feeds.Router) bool {
	for process.Sleep(h.running, probePause) {
		if !h.catalog.Loaded() {
			continue
		}
		if err := router.Probe(h.running); err != nil {
			h.waitingFor(err.Error())
			continue
		}
		h.starting.Store(nil)
		return true
	}
	return false
}

func (h *health) report() (api.Health, error) {
	if h.running.Err() != nil {
		return api.Health{}, admit.ErrStopping
	}
	if reason := h.starting.Load(); reason != nil {
		return api.Health{}, reason
	}
	if age := h.catalog.Age(); age > h.maxAge {
		return api.Health{}, api.Errorf(api.ControlUnavailable, "control has not answered this gateway for %v, so its catalog is too old to trust", age.Round(time.Second)).
			WithRemedy("bring back a majority of the control voters").WithOutcome(api.TryAgain)
	}
	return api.Health{Status: "ok", NodeID: h.name, Members: h.catalog.State().Nodes.Len(), Protocol: api.CurrentProtocol(), Limits: api.PinnedLimits()}, nil
}
