// Package rows mutates and reads StateStores and Indexes, hiding that each is several
// copies on several index nodes. Any copy will do, so it stays with one that answers.
//
// It needs only a copy of the catalog, so nothing here waits on control.
package rows

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// searchTimeout is how long a call goes on looking for a copy that can serve it.
	searchTimeout = 5 * time.Second
	// attemptTimeout outlasts what one node may spend on storage, and on catching up.
	attemptTimeout = 12 * time.Second
	// roundPause is taken after every copy has failed.
	roundPause = 50 * time.Millisecond
	// maxFailures are remembered. Past it, all are forgotten.
	maxFailures = 65536
)

// Router is safe for concurrent use.
type Router struct {
	catalog func() catalog.State
	calls   rpc.Caller

	mu sync.RWMutex
	// failures says when a copy last failed, or with no Rowset, when its node was last silent.
	failures map[copyKey]time.Time
}

// copyKey names one node's copy of a Rowset.
type copyKey struct {
	node   string
	rowset uuid.UUID
}

// NewRouter routes by the catalog that current returns.
func NewRouter(calls rpc.Caller, current func() catalog.State) *Router {
	return &Router{catalog: current, calls: calls, failures: map[copyKey]time.Time{}}
}

// avoidSilentFor is how long a silent node comes last for every Rowset, and not just the one that found it so.
const avoidSilentFor = 10 * time.Second

// holders puts those that failed most recently last.
func (r *Router) holders(row catalog.Rowset) []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(r.failures) == 0 {
		return row.Holders
	}
	failedAt := func(name string) time.Time {
		own, silent := r.failures[copyKey{name, row.ID}], r.failures[copyKey{node: name}]
		if silent.After(own) && time.Since(silent) < avoidSilentFor {
			return silent
		}
		return own
	}
	byFailure := func(a, b string) int { return failedAt(a).Compare(failedAt(b)) }
	return slices.SortedStableFunc(slices.Values(row.Holders), byFailure)
}

func (r *Router) markFailed(at copyKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.failures) >= maxFailures {
		clear(r.failures)
	}
	r.failures[at] = time.Now()
}

func (r *Router) addr(name string) string {
	found, _ := r.catalog().IndexNodes.Named(name)
	return found.Addr
}

// retryingCall is one call, and what its attempts have shown.
type retryingCall struct {
	row catalog.Rowset
	// writes says that an attempt may change something, and wait how long it may be held.
	writes bool
	wait   time.Duration

	// untried lists the holders that this round has yet to finish with. The first gets the next attempt.
	untried []string
	// reason is the failure that best explains the others: a node's own answer says more than silence.
	reason error
}

// roundRetries pauses only between rounds, and for the same time after each.
var roundRetries = retry.Policy{MinPause: roundPause, MaxPause: roundPause, Timeout: searchTimeout}

var errNoHolders = errors.New("no index node has registered")

// ask repeats a call, which must be safe to repeat, until some copy answers it for good.
func ask[Request, Response any](
	ctx context.Context, r *Router, c retryingCall, route rpc.Route[Request, Response], request Request,
) (response Response, err error) {
	attempt := func() (err error) {
		if len(c.untried) == 0 {
			c.startRound(r)
		}
		if len(c.untried) == 0 {
			return errNoHolders
		}
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout+c.wait)
		defer cancel()
		response, err = route.Call(ctx, r.calls, r.addr(c.untried[0]), request)
		return err
	}
	loop := roundRetries.Start()
	gaveUp, err := loop.Run(ctx, attempt, func(err error) retry.Action { return c.onFailure(ctx, r, err) })
	inDoubt := c.writes && loop.InDoubt()
	switch {
	case err == nil:
		return response, nil
	case isFinal(err):
		return response, c.refusal(err, inDoubt)
	case !gaveUp && errors.Is(c.reason, api.IndexNotReady):
		return response, c.reason
	}
	return response, c.giveUp(inDoubt)
}

// startRound lines up the Rowset's holders, which may have changed since the last round.
func (c *retryingCall) startRound(r *Router) {
	if current, known := r.catalog().Rowset(c.row.ID); known && current.Change > c.row.Change {
		c.row = current
	}
	c.untried = r.holders(c.row)
}

// isFinal reports whether a failure is the call's answer, which is not put to another copy.
func isFinal(failure error) bool {
	return needsRoom(failure) || errors.Is(failure, api.Refused) || errors.Is(failure, api.IndexBehind)
}

// onFailure passes from a holder that has failed to the next.
func (c *retryingCall) onFailure(ctx context.Context, r *Router, failure error) retry.Action {
	if errors.Is(failure, errNoHolders) {
		return retry.AfterPause
	}
	node := c.untried[0]
	c.untried = c.untried[1:]
	_, silent := errors.AsType[*rpc.UnreachableError](failure)
	nodeAtFault := ctx.Err() == nil && !errors.Is(failure, api.Refused) && !needsRoom(failure)
	if nodeAtFault {
		r.markFailed(copyKey{node, c.row.ID})
	}
	if nodeAtFault && silent {
		r.markFailed(copyKey{node: node})
	}
	if !silent || c.reason == nil {
		c.reason = failure
	}
	switch {
	case isFinal(failure):
		return retry.Stop
	case len(c.untried) > 0:
		return retry.AtOnce
	case errors.Is(c.reason, api.IndexNotReady), errors.Is(c.reason, api.DiskFull):
		return retry.Stop // neither a build nor a full disk is over in seconds
	}
	return retry.AfterPause
}

// refusal stands, since a copy looks for an earlier attempt first, unless the store is gone.
func (c *retryingCall) refusal(failure error, inDoubt bool) error {
	if !errors.Is(failure, api.NotFound) {
		return failure
	}
	missing := api.AsError(c.row.Missing())
	if inDoubt {
		return missing.WithOutcome(api.Unknown)
	}
	return missing
}

func (c *retryingCall) giveUp(inDoubt bool) error {
	reason := cmp.Or(c.reason, errNoHolders)
	failure := api.Errorf(api.StoreUnavailable, "%s is unavailable: %v", c.row.Name, reason).
		WithRemedy("check that an index node which holds it is running, then send the same request again")
	if said, ok := errors.AsType[*api.Error](reason); ok {
		failure = api.Errorf(api.StoreUnavailable, "%s is unavailable: %s", c.row.Name, said.Cause).
			WithRemedy("%s", cmp.Or(said.Remedy, "send the same request again"))
		if said.Code == api.Damaged || said.Code == api.DiskFull || said.Code == api.IndexNotReady {
			failure.Code = said.Code
		}
	}
	switch {
	case inDoubt:
		failure.Code = api.StoreAmbiguous
		return failure.WithOutcome(api.Unknown).WithContext("the mutation may or may not have taken effect")
	case c.row.IsIndex() && failure.Code == api.StoreUnavailable:
		failure.Code = api.Unavailable
	}
	return failure
}
