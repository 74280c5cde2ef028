package core

import (
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// limited reports whether the Principal can be refused anything. The bootstrap key cannot,
// so its requests skip the look-ups that only a check would need.
func (r *Request) limited() bool { return r.principal.identity.Limited() }

// permit refuses a Principal that does not meet the rule now.
func (r *Request) permit(ctx context.Context, rule catalog.Rule) error {
	return r.core.guard.Permit(ctx, r.principal.identity, rule)
}

// access is permit for an operation whose work depends on who asks.
func (r *Request) access(ctx context.Context, rule catalog.Rule) (catalog.Access, error) {
	if err := r.permit(ctx, rule); err != nil {
		return catalog.Access{}, err
	}
	return r.principal.identity.Access(r.core.catalog.State())
}

// permitOrGuest is permit for an operation that is open to guests.
func (r *Request) permitOrGuest(ctx context.Context, rule catalog.Rule) error {
	if r.principal.guest {
		return nil
	}
	return r.permit(ctx, rule)
}

// meets reports whether the Principal meets the rule by the mirror as it is, without asking control.
func (r *Request) meets(rule catalog.Rule) bool {
	return r.principal.identity.Check(r.core.catalog.State(), rule) == nil
}

// claim is for the call that begins the use of a Reader or a Subscription, once that has been permitted.
func (r *Request) claim(ctx context.Context, kind api.Kind, name string) error {
	if !r.limited() {
		return nil
	}
	return r.core.admin.Claim(ctx, r.caller(), kind, name)
}

// onFeed is the rule for an action on the Feed that has a name.
func onFeed(action api.Action, name string) catalog.Rule {
	return func(a catalog.Access) error { return a.On(action, api.KindFeed, name) }
}

// hold is a right that is watched for as long as an operation lasts.
type hold struct {
	// ctx is the operation's. It ends when the right does.
	ctx context.Context
	// stop is nil if the right cannot end.
	stop func()
	// feed is set by holdFeed, if the right can end.
	feed *catalog.Feed
}

// hold is permit for an operation that may wait or stream. The operation runs under the
// hold's ctx, passes its result through unlessRevoked, and releases the hold.
func (r *Request) hold(ctx context.Context, rule catalog.Rule) (hold, error) {
	ctx = r.inTurn(ctx)
	if !r.limited() {
		return hold{ctx: ctx}, nil
	}
	if err := r.permit(ctx, rule); err != nil {
		return hold{}, err
	}
	var h hold
	h.ctx, h.stop = r.core.holds.Hold(ctx, r.principal.identity, rule)
	if err := h.revoked(); err != nil {
		h.release()
		return hold{}, err
	}
	return h, nil
}

func (h hold) release() {
	if h.stop != nil {
		h.stop()
	}
}

// revoked is the refusal that has ended the hold, or nil. Nothing that was read may
// leave the core once there is one.
func (h hold) revoked() error {
	if h.stop == nil {
		return nil
	}
	if cause := context.Cause(h.ctx); errors.Is(cause, api.Unauthorized) {
		return cause
	}
	return nil
}

// unlessRevoked is an operation's result, unless its right ended while it ran. The refusal
// also replaces a failure, which is then most likely a mere cancellation.
func unlessRevoked[Result any](h hold, result Result, err error) (Result, error) {
	if refusal := h.revoked(); refusal != nil {
		var nothing Result
		return nothing, refusal
	}
	return result, err
}
