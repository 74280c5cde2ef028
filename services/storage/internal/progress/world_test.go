package progress

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var resourceID, feedID = uuid.UUID{1}, uuid.UUID{2}

// world is an owner, a replica that applies its log, one Feed, and a gateway's part.
type world struct {
	*testing.T
	replica  Table
	proposer *Proposer
	logged   int
	now      order.Stamp
	ids      uint32
	budget   api.RetryBudget
	feed     frontier.RecordRefs
}

func newWorld(t *testing.T, budget api.RetryBudget) *world {
	w := &world{T: t, now: 1000 * tick, budget: budget}
	w.failOver()
	return w
}

// failOver starts a new owner from the replica's checkpoint, which must be what the old one had.
func (w *world) failOver() {
	if kept := w.replica.resources[resourceID]; kept != nil {
		require.Equal(w, string(encode(w.proposer.draft(resourceID).resource)), string(encode(kept)))
	}
	var err error
	w.replica, err = Decode(w.replica.Encode())
	require.NoError(w, err)
	w.proposer = NewProposer(&w.replica, func(command []byte) error {
		w.logged++
		require.NoError(w, w.replica.Apply(command))
		return nil
	})
}

func (w *world) id() uuid.UUID {
	w.ids++
	return uuid.UUID{0xff, byte(w.ids >> 16), byte(w.ids >> 8), byte(w.ids)}
}

func (w *world) wait(d time.Duration) { w.now = w.now.Add(d) }

// write appends a record for each key. Keys 16 apart share a window.
func (w *world) write(keys ...uint64) {
	for _, key := range keys {
		p := order.Position{Stamp: order.Stamp(len(w.feed) + 1), Window: order.Window(key % 16)}
		w.feed = append(w.feed, frontier.RecordRef{Position: p, Key: key})
	}
}

func (w *world) try(op storagerpc.Op, call storagerpc.SubscriptionCall) (storagerpc.ProgressAnswer, error) {
	call.Budget = w.budget
	request := storagerpc.ProgressCall{Resource: resourceID, Op: op, Request: w.id(), Subscription: &call}
	answer, _, err := w.proposer.Serve(request, w.now)
	return answer, err
}

func (w *world) do(op storagerpc.Op, call storagerpc.SubscriptionCall) *storagerpc.SubscriptionView {
	w.Helper()
	answer, err := w.try(op, call)
	require.NoError(w, err)
	return answer.Subscription
}

func (w *world) refused(code api.Code, op storagerpc.Op, call storagerpc.SubscriptionCall) {
	w.Helper()
	_, err := w.try(op, call)
	require.ErrorIs(w, err, code)
}

func (w *world) progress() frontier.Frontier {
	if view := w.do(storagerpc.OpInspect, storagerpc.SubscriptionCall{}).Feeds[feedID]; view != nil {
		return view.Frontier
	}
	return frontier.Frontier{}
}

func (w *world) join() storagerpc.Holder {
	w.Helper()
	holder := storagerpc.Holder{Member: w.id(), Epoch: 1}
	w.do(storagerpc.OpJoin, storagerpc.SubscriptionCall{Holder: holder, Begin: &[]storagerpc.Place{}})
	return holder
}

// held is a lease, and its page once it has been fetched.
type held struct {
	storagerpc.SubscriptionCall
	grant     storagerpc.Grant
	page      frontier.RecordRefs
	exhausted []storagerpc.SetAside
}

func (w *world) claim(holder storagerpc.Holder) *held {
	w.Helper()
	return w.claimAs(storagerpc.SubscriptionCall{Holder: holder, Work: w.id(), Ticks: 30})
}

func (w *world) claimAs(call storagerpc.SubscriptionCall) *held {
	w.Helper()
	call.LeaseEpoch = w.do(storagerpc.OpClaim, call).Lease.Epoch
	return &held{SubscriptionCall: call}
}

func (w *world) wanted(view *storagerpc.SubscriptionView, keep func(frontier.RecordRef) bool) frontier.RecordRefs {
	return slices.DeleteFunc(slices.Clone(w.feed), func(m frontier.RecordRef) bool {
		return !keep(m) || view.Feeds[feedID] != nil && !view.Feeds[feedID].Wants(m)
	})
}

func (w *world) offer(h *held, limit int) storagerpc.SubscriptionCall {
	view := w.do(storagerpc.OpFetch, h.SubscriptionCall)
	call := h.SubscriptionCall
	call.Offer = &storagerpc.Offer{Rewinds: view.Rewinds, Limit: limit, Backlogs: []storagerpc.Backlog{{
		Feed: feedID, Windows: order.EveryWindow(), Through: order.Stamp(len(w.feed)),
		Waiting: w.wanted(view, func(frontier.RecordRef) bool { return true }),
	}}}
	return call
}

func (w *world) take(h *held, offer storagerpc.SubscriptionCall) *held {
	view := w.do(storagerpc.OpOffer, offer)
	h.exhausted = view.Lease.Exhausted
	if len(view.Lease.Grants) > 0 {
		h.grant = view.Lease.Grants[0]
		h.page = w.wanted(view, func(m frontier.RecordRef) bool {
			return h.grant.Windows.Has(m.Window) && !m.After(h.grant.Through)
		})
	}
	return h
}

func (w *world) fetch(h *held, limit int) *held { return w.take(h, w.offer(h, limit)) }

// ack acknowledges the first n records of the page.
func (h *held) ack(n int) storagerpc.SubscriptionCall {
	call, acked := h.SubscriptionCall, h.grant
	if n > 0 {
		acked.Through = h.page[n-1].Position
		call.Acked = []storagerpc.Grant{acked}
	}
	return call
}

// fail is ack, and names record n as failed.
func (h *held) fail(n int) storagerpc.SubscriptionCall {
	call, acked := h.SubscriptionCall, h.grant
	acked.Through = h.page[n].Previous()
	call.Acked = []storagerpc.Grant{acked}
	call.Failed = &storagerpc.Place{Feed: feedID, Position: h.page[n].Position}
	return call
}

func (h *held) stamps() (stamps []order.Stamp) {
	for _, m := range h.page {
		stamps = append(stamps, m.Stamp)
	}
	return stamps
}
