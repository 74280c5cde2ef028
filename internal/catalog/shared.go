package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Since denials follow data, a key that may only write to a shared Feed could shut other Roles out of it, by piping
// in something that they are denied. Letting the denials go instead would hand those Roles the data. So such a change
// is refused, and is left to a key that manages the Feed.

// checkShutsNobodyOut judges a change to a Pipe, a Feed or a Rowset by all that is built from it.
func (s State) checkShutsNobodyOut(p Proposal, before State, changed uuid.UUID) error {
	caller := p.access(before)
	if p.Rules < RightsFollowData || !caller.limited {
		return nil
	}
	roles := s.rolesWithDenials()
	if len(roles) == 0 {
		return nil
	}
	for _, row := range s.builtFrom(changed) {
		loses := func(role uuid.UUID) bool {
			had, has := p.accessOf(before, role), p.accessOf(s, role)
			return slices.ContainsFunc([]api.Action{api.Read, api.Write, api.Manage}, func(action api.Action) bool {
				return had.may(action, row.target()) && !has.may(action, row.target())
			})
		}
		if !caller.mayInDomain(api.Manage, row.target()) && slices.ContainsFunc(roles, loses) {
			const cause = "a Role that is denied this data would be shut out of a Feed or a store " +
				"which the data reaches, and which this key does not manage"
			return api.Disallow(cause).WithRemedy("send the data to a Feed of your own, or ask an administrator")
		}
	}
	return nil
}

func (s State) rolesWithDenials() (roles []uuid.UUID) {
	for g := range s.Grants.Since(0) {
		if g.Effect == api.Deny && !g.Dropped {
			roles = append(roles, g.Parent)
		}
	}
	return distinct(roles, s.Roles.Has)
}

// builtFrom lists the Feeds and Rowsets that may hold data of a Feed or a store, or that has passed through a Pipe.
func (s State) builtFrom(id uuid.UUID) (rows []Meta) {
	pipesOn := s.pipesBySource()
	seen := map[uuid.UUID]bool{id: true}
	for queue := []uuid.UUID{id}; len(queue) > 0; queue = queue[1:] {
		row, _ := s.provenanceOf(queue[0])
		if row.ID != id && row.Name != "" {
			rows = append(rows, row)
		}
		for _, next := range slices.Concat(s.holdersOf(queue[0]), pipesOn[queue[0]], pipesOn[s.domainOfFeed(row.ID)]) {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return rows
}

func (s State) domainOfFeed(id uuid.UUID) uuid.UUID {
	feed, _ := s.Feeds.Get(id)
	return feed.Parent
}

// holdersOf lists the Feeds and Rowsets to which a Pipe carries denials, or whose own rows name a Feed or a store.
func (s State) holdersOf(id uuid.UUID) (ids []uuid.UUID) {
	if pipe, ok := s.Pipes.Get(id); ok {
		return pipe.classified()
	}
	for feed := range s.Feeds.Linked(id) {
		ids = append(ids, feed.ID)
	}
	for _, table := range []Table[Rowset]{s.StateStores, s.Indexes} {
		for rowset := range table.Linked(id) {
			ids = append(ids, rowset.ID)
		}
	}
	return ids
}

// pipesBySource gives the Pipes that read each Feed, Domain and store.
func (s State) pipesBySource() map[uuid.UUID][]uuid.UUID {
	reading := map[uuid.UUID][]uuid.UUID{}
	for pipe := range s.Pipes.All() {
		sources := pipe.furtherSources()
		sub, subscribes := s.Subscriptions.Get(pipe.Subscription)
		if subscribes {
			sources = append(sources, sub.Parent)
		}
		for _, gone := range sub.Departed {
			sources = append(sources, gone.Feed)
		}
		if pipe.Operation.Enriches() {
			sources = append(sources, pipe.LookupStore())
		}
		for _, source := range sources {
			reading[source] = append(reading[source], pipe.ID)
		}
	}
	return reading
}

// declassify has a Pipe carry no denial to its results, or a Feed forget the origins that dropped Pipes left it.
func (s *State) declassify(_ Proposal, c api.Declassify) (Effect, error) {
	const statement = "DECLASSIFY"
	if c.Kind == api.KindFeed {
		feed, err := s.Feed(c.Name)
		if err != nil {
			return Effect{}, err
		}
		if _, piped := first(s.Pipes.Linked(feed.ID)); feed.Rejects != nil && !piped {
			feed.Rejects = &Rejects{}
			put(s, &s.Feeds, feed)
		}
		s.setOrigins(feed.ID, Origins{})
		s.narrowShares()
		const message = "denials no longer reach Feed %s through Pipes that have been dropped"
		return done(statement, feed.resource(), message, c.Name)
	}
	pipe, err := s.Pipe(c.Name)
	if err != nil {
		return Effect{}, err
	}
	pipe.Declassified = true
	put(s, &s.Pipes, pipe)
	s.narrowShares()
	const message = "denials no longer pass through Pipe %s, except to a quarantine or rejects Feed"
	return done(statement, pipe.resource(), message, c.Name)
}
