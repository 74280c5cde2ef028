package catalog

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Pipe may read two things that its Subscription does not name. Its Joined Feed is taken through that Subscription,
// which is the Pipe's own, so one Take covers both Feeds. A Pipe with a Source store has no Subscription at all.

// FollowsStore reports whether the Pipe's source is a StateStore.
func (p Pipe) FollowsStore() bool { return p.Source != uuid.Nil }

// furtherSources lists the Pipe's Joined Feed or its Source store, if it has either.
func (p Pipe) furtherSources() []uuid.UUID {
	return slices.DeleteFunc([]uuid.UUID{p.Joined, p.Source}, func(id uuid.UUID) bool { return id == uuid.Nil })
}

// readsFurtherSources is the right that a definition needs to them.
func (a Access) readsFurtherSources(c api.DefinePipe) error {
	switch {
	case c.JoinFeed != "":
		return a.On(api.Read, api.KindFeed, c.JoinFeed)
	case c.Store != "":
		return a.On(api.Read, api.KindStateStore, c.Store)
	}
	return nil
}

// readsSourcesOf is the right that a Pipe's owner must keep.
func (a Access) readsSourcesOf(p Pipe) bool {
	if store, ok := a.StateStores.Get(p.Source); ok {
		return a.may(api.Read, store.target())
	}
	sub, _ := a.Subscriptions.Get(p.Subscription)
	return a.readsSources(sub, a.InputsOf(p))
}

// resolveSources finds all that a Pipe reads, but for a store that it looks rows up in.
func (a Access) resolveSources(pipe *Pipe, c api.DefinePipe) error {
	if c.Store != "" {
		store, err := stateStores.find(a.State, c.Store)
		pipe.Source = store.ID
		return err
	}
	sub, err := a.Subscription(c.Subscription)
	pipe.Subscription = sub.ID
	if err != nil || c.JoinFeed == "" {
		return err
	}
	feed, err := a.Feed(c.JoinFeed)
	pipe.Joined = feed.ID
	switch output, _, quarantine := c.Targets(); {
	case err != nil:
		return err
	case feed.ID == sub.Parent:
		return api.Disallow("Pipe %s would join Feed %s with itself", c.Name, feed.Name).
			WithRemedy("copy it to a second Feed with another Pipe, and join that")
	case slices.Contains([]string{output, quarantine, c.RejectsFeed}, feed.Name):
		return api.Disallow("Pipe %s would form a loop: it reads and writes Feed %s", c.Name, feed.Name).
			WithRemedy("write to another Feed")
	}
	return nil
}

// upstreamOf lists the Feeds and stores whose changes set a Pipe to work. A store's own Feed is among them.
func (s State) upstreamOf(p Pipe) (ids []uuid.UUID) {
	if store, ok := s.StateStores.Get(p.Source); ok {
		return []uuid.UUID{store.ID, store.Feed}
	}
	for _, input := range s.InputsOf(p) {
		ids = append(ids, input.ID)
	}
	return ids
}

// matching is what the state of a Deduplication or a Join depends on.
type matching struct {
	dedup api.Deduplication
	join  api.Join
}

func matchingOf(op api.Operation) (m matching) {
	if d := op.Deduplicate; d != nil {
		m.dedup = api.Deduplication{By: d.By, Within: d.Within}
	}
	if j := op.Join; j != nil {
		m.join = api.Join{Left: j.Left, Right: j.Right, Within: j.Within, TimeField: cmp.Or(j.TimeField, op.TimeField)}
	}
	return m
}
