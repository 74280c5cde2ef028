package progress

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// opForgetFeed ends a Subscription's progress in the Feed of its one Place, which has been dropped.
const opForgetFeed storagerpc.Op = "forget_feed"

// Sweep forgets what has been dropped: Readers and Subscriptions, and the Pipes and Feeds of those
// that remain. The caller must serve no further call on a dropped resource.
func (d *Proposer) Sweep(dropped func(uuid.UUID) bool) error {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(d.committed.resources)), maps.Keys(d.drafts))
	slices.SortFunc(ids, catalog.CompareIDs)
	for _, id := range slices.Compact(ids) {
		var err error
		if dropped(id) {
			err = d.forget(id)
		} else {
			err = d.sweepWithin(id, dropped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Proposer) forget(id uuid.UUID) error {
	r := d.draft(id)
	if r.resource != nil && r.Sequence > 0 {
		if err := d.log(encode(command{ProgressCall: storagerpc.ProgressCall{Resource: id, Op: opForget}})); err != nil {
			return err
		}
	}
	r.announce()
	*r = draft{}
	// Until the Table has forgotten it too, the empty draft says that this has been logged.
	if d.committed.resources[id] == nil {
		delete(d.drafts, id)
	}
	return nil
}

func (d *Proposer) sweepWithin(id uuid.UUID, dropped func(uuid.UUID) bool) error {
	latest := d.committed.resources[id]
	if r := d.drafts[id]; r != nil {
		latest = r.resource
	}
	if latest == nil || latest.Subscription == nil {
		return nil
	}
	run := func(op storagerpc.Op, call storagerpc.SubscriptionCall) error {
		r := d.draft(id)
		_, err := d.run(r, command{ProgressCall: storagerpc.ProgressCall{Resource: id, Op: op, Subscription: &call}, Now: r.Now})
		return err
	}
	for _, pipe := range droppedKeys(latest.Subscription.Pipes, dropped) {
		if err := run(storagerpc.OpDetach, storagerpc.SubscriptionCall{Taker: storagerpc.Taker{Pipe: pipe}}); err != nil {
			return err
		}
	}
	for _, feed := range droppedKeys(latest.Subscription.Feeds, dropped) {
		if err := run(opForgetFeed, storagerpc.SubscriptionCall{Places: []storagerpc.Place{{Feed: feed}}}); err != nil {
			return err
		}
	}
	return nil
}

func droppedKeys[Value any](byID map[uuid.UUID]Value, dropped func(uuid.UUID) bool) (ids []uuid.UUID) {
	for id := range byID {
		if dropped(id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, catalog.CompareIDs)
	return ids
}
