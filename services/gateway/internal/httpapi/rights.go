package httpapi

import (
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// permit refuses a caller who does not meet the rule.
func (c *call) permit(rule catalog.Rule) error {
	if !c.caller.Limited() {
		return nil
	}
	return c.guard.Permit(c.Context(), c.caller, rule)
}

// permitName is permit for an action on one name.
func (c *call) permitName(action api.Action, name string) error {
	return c.permit(func(a catalog.Access) error { return a.OnName(action, name) })
}

// hold is permit for a request that lasts: its Context ends when the rule stops holding.
func (c *call) hold(rule catalog.Rule) error {
	if err := c.permit(rule); err != nil || !c.caller.Limited() {
		return err
	}
	held, release := c.guard.Holds.Hold(c.Context(), c.caller, rule)
	c.Request, c.holds = c.WithContext(held), append(c.holds, release)
	return c.revoked()
}

// holdFeed is hold for an action on a Feed, which it follows through a rename.
func (c *call) holdFeed(name string) error {
	if err := c.permitName(api.Read, name); err != nil || !c.caller.Limited() {
		return err
	}
	feed, err := c.guard.Catalog.Feed(c.Context(), name)
	if err != nil {
		return err
	}
	return c.hold(func(a catalog.Access) error { return a.OnFeed(api.Read, feed.ID) })
}

// revoked is the refusal that has ended a hold, or nil. Nothing that was read
// may be sent once there is one.
func (c *call) revoked() error {
	if len(c.holds) == 0 {
		return nil
	}
	if cause := context.Cause(c.Context()); errors.Is(cause, api.Unauthorized) {
		if c.writing {
			return api.AsError(cause).WithOutcome(api.Unknown)
		}
		return cause
	}
	return nil
}

func (c *call) release() {
	for _, release := range c.holds {
		release()
	}
}

// suggest adds to a failure the name that the caller most likely meant.
func (c *call) suggest(failure *api.Error) *api.Error {
	if !c.identified || failure.Missing.Name == "" {
		return failure
	}
	access, _ := c.guard.Catalog.State().Access(c.caller, time.Now().UnixNano()) // without a key it sees nothing
	if name, ok := access.Nearest(failure.Missing); ok {
		return failure.WithRemedy("did you mean %s? If not, %s", name, failure.Remedy)
	}
	return failure
}
