package progress

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Sweep forgets what has been dropped: Readers and Subscriptions, and the Pipes and Feeds of those
// that remain. The caller must serve no further call on a dropped resource, which would make it anew.
func (p *Proposer) Sweep(dropped func(uuid.UUID) bool) error {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(p.committed.resources)), maps.Keys(p.drafts))
	slices.SortFunc(ids, catalog.CompareIDs)
	for _, id := range slices.Compact(ids) {
		var err error
		if dropped(id) {
			err = p.forget(id)
		} else {
			err = p.sweepWithin(id, dropped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Proposer) forget(id uuid.UUID) error {
	r := p.draft(id)
	if r.resource != nil && r.Sequence > 0 {
		if err := p.log(encode(command{Resource: id, Op: opForget})); err != nil {
			return err
		}
	}
	r.wakeWatchers()
	*r = draft{}
	// A second sweep may come before the command is applied, and find the resource still in the Table. The
	// empty draft stays until then, and keeps that sweep from logging it again.
	if p.committed.resources[id] == nil {
		delete(p.drafts, id)
	}
	return nil
}

// sweepWithin forgets the dropped Pipes and Feeds of a Subscription. Pipes go first, since what one gives back
// may be of a dropped Feed, and would make its progress anew.
func (p *Proposer) sweepWithin(id uuid.UUID, dropped func(uuid.UUID) bool) error {
	// Most resources have nothing to forget, so none is copied into a draft just to find that out.
	latest := func() *resource {
		if r := p.drafts[id]; r != nil {
			return r.resource
		}
		return p.committed.resources[id]
	}
	if r := latest(); r == nil || r.Subscription == nil {
		return nil
	}
	propose := func(op op, args subscriptionArgs) error {
		r := p.draft(id)
		_, err := p.propose(r, command{Resource: id, Op: op, Subscription: &args, Now: r.Now})
		return err
	}
	for _, pipe := range droppedKeys(latest().Subscription.Pipes, dropped) {
		if err := propose(opDetach, subscriptionArgs{Taker: taker{Pipe: pipe}}); err != nil {
			return err
		}
	}
	for _, feed := range droppedKeys(latest().Subscription.Feeds, dropped) {
		if err := propose(opForgetFeed, subscriptionArgs{Places: []place{{Feed: feed}}}); err != nil {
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
