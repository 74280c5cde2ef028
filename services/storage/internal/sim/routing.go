package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// view is the ranges that one client has heard of. It starts from the first, and
// learns of the others only from those that have ended.
type view struct{ ranges []catalog.Range }

func (w *world) open(v *view) []catalog.Range {
	if v.ranges == nil {
		v.ranges = []catalog.Range{w.root}
	}
	return slices.DeleteFunc(slices.Clone(v.ranges), func(r catalog.Range) bool { return r.End != nil })
}

// holder is the latest range heard of for a window.
func (w *world) holder(v *view, window order.Window) (latest catalog.Range) {
	for _, r := range w.open(v) {
		if r.Span.Holds(window) {
			latest = r
		}
	}
	return latest
}

func (v *view) learn(ended catalog.Range, failure error) {
	redirect, ok := errors.AsType[*rpc.RedirectError](failure)
	if !ok || redirect.Ended == nil {
		return
	}
	find := func(r catalog.Range) int {
		return slices.IndexFunc(v.ranges, func(known catalog.Range) bool { return known.ID == r.ID })
	}
	v.ranges[find(ended)].End = &redirect.Ended.RangeEnd
	for _, successor := range redirect.Ended.Successors {
		if find(successor) < 0 {
			v.ranges = append(v.ranges, successor)
		}
	}
}

// likelyOwner favours any node that takes itself for the owner, deposed or not.
func (w *world) likelyOwner(row catalog.Range) *node {
	claimants := slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool {
		if n.run == nil {
			return true
		}
		_, err := n.set.OwnerEvenIfEnded(row.ID)
		return err != nil
	})
	if len(claimants) == 0 {
		return pick(w, w.nodes)
	}
	return pick(w, claimants)
}

type ownerCall[Response any] func(o *replica.Owner, now order.Stamp, reply func(Response, error))

// atOwner makes one attempt.
func atOwner[Response any](w *world, a *actor, row catalog.Range, serve ownerCall[Response]) (Response, error) {
	n := w.likelyOwner(row)
	return call(w, a, n, func(reply func(Response, error)) {
		if owner, err := n.set.Owner(row.ID); err != nil {
			reply(*new(Response), err)
		} else {
			serve(owner, n.now(), reply)
		}
	})
}

// attempt is atOwner for a client, which learns from a failure and then pauses.
func attempt[Response any](
	w *world, a *actor, v *view, row catalog.Range, serve ownerCall[Response],
) (Response, error) {
	response, err := atOwner(w, a, row, serve)
	v.learn(row, err)
	if err != nil && !errors.Is(err, api.Refused) {
		a.sleep(w.upTo(100 * time.Millisecond))
	}
	return response, err
}

// onEach calls every open range until all have answered, and none has ended meanwhile.
func onEach[Response any](w *world, a *actor, v *view, serve ownerCall[Response]) (responses []Response) {
	for open := w.open(v); len(responses) < len(open); {
		if response, err := attempt(w, a, v, open[len(responses)], serve); err == nil {
			responses = append(responses, response)
		} else {
			open = w.open(v)
			responses = nil
		}
	}
	return responses
}
