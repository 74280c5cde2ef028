package httpapi

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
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

// holdRead is holdFeed for a read that may go on from a Cursor, and gives the Feed's name. A read
// that names no Feed means the Cursor's, whatever that is called by now.
func (c *call) holdRead(name string, after api.Cursor) (string, error) {
	id := order.FeedOf(after)
	if name != "" || after == "" {
		var f fields
		f.name("feed", name)
		if f.err != nil {
			return "", f.err
		}
		return name, cmp.Or(c.checkNotRenamed(name, id, after), c.holdFeed(name))
	}
	if _, err := order.ParseCursor(after, id); err != nil {
		return "", err
	}
	name, err := c.presentName(api.Read, id)
	if err != nil {
		return "", err
	}
	return name, c.holdFeed(name)
}

// presentName is that of a Feed on which the caller has the action. A journal's is empty, which names nothing.
func (c *call) presentName(action api.Action, id uuid.UUID) (string, error) {
	if err := c.permit(func(a catalog.Access) error { return a.OnFeed(action, id) }); err != nil {
		return "", err
	}
	feed, err := catalogcache.Resolve(c.Context(), c.guard.Catalog, func(state catalog.State) (catalog.Feed, error) {
		return state.FeedByID(id)
	})
	return feed.Name, err
}

// checkNotRenamed refuses a Cursor whose Feed has another name. It says which, if the caller may read both.
func (c *call) checkNotRenamed(name string, id uuid.UUID, after api.Cursor) error {
	state := c.guard.Catalog.State()
	own, known := state.Feeds.Get(id)
	if !known || own.Dropped || own.Name == name || own.Name == "" {
		return nil
	}
	mayRead := func(a catalog.Access) error { return cmp.Or(a.OnName(api.Read, name), a.OnName(api.Read, own.Name)) }
	if hidden := auth.Judge(state, c.caller, mayRead) != nil; hidden {
		return nil
	}
	named, err := c.guard.Catalog.Feed(c.Context(), name)
	if err == nil {
		_, err = order.ParseCursor(after, named.ID)
	}
	if !errors.Is(err, api.Refused) {
		return err
	}
	return api.AsError(err).WithRemedy("the Cursor is of the Feed now named %s; read that, or leave feed out", own.Name)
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
