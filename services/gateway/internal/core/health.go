package core

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/admit"
)

// probePause is the time between looks at whether a starting gateway can serve yet.
const probePause = 25 * time.Millisecond

// AwaitReady reports true once the Core has the catalog and storage answers, and
// false if the gateway stops first.
func (c *Core) AwaitReady() bool {
	for process.Sleep(c.cfg.Stopping, probePause) {
		if !c.catalog.Loaded() {
			continue
		}
		if err := c.observe.Router.Probe(c.cfg.Stopping); err != nil {
			c.waitingFor(err.Error())
			continue
		}
		c.starting.Store(nil)
		return true
	}
	return false
}

func (c *Core) waitingFor(reason string) {
	c.starting.Store(api.Errorf(api.Unavailable, "the gateway is starting: %s", reason).
		WithRemedy("wait, or use another gateway"))
}

// Ready says why the gateway cannot serve, or is nil. It is cheap enough to ask for every request.
func (c *Core) Ready() error {
	if c.cfg.Stopping.Err() != nil {
		return admit.ErrStopping
	}
	if reason := c.starting.Load(); reason != nil {
		return reason
	}
	if age := c.catalog.Age(); age > c.cfg.MaxCatalogAge {
		const cause = "control has not answered this gateway for %v, so its catalog is too old to trust"
		return api.Errorf(api.ControlUnavailable, cause, age.Round(time.Second)).
			WithRemedy("bring back a majority of the control voters").WithOutcome(api.TryAgain)
	}
	return nil
}

// Health describes a gateway that is Ready. Anyone may be told.
func (c *Core) Health() (api.Health, error) {
	if err := c.Ready(); err != nil {
		return api.Health{}, err
	}
	return api.Health{
		Status: "ok", NodeID: c.cfg.Name, Members: c.catalog.State().Nodes.Len(),
		Protocol: api.CurrentProtocol(), Limits: api.PinnedLimits(),
	}, nil
}
