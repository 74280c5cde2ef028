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
			had, has := before.accessOf(role), s.accessOf(role)
			return slices.ContainsFunc([]api.Action{api.Read, api.Manage}, func(action api.Action) bool {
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

// builtFrom lists the Feeds and Rowsets that hold data of a Feed or a store, or that has passed through a Pipe.
func (s State) builtFrom(id uuid.UUID) (rows []Meta) {
	sources := []uuid.UUID{id}
	if pipe, ok := s.Pipes.Get(id); ok {
		sources = pipe.links()
	}
	var copies []uuid.UUID
	for pipe := range s.Pipes.All() {
		copies = append(copies, pipe.links()...)
	}
	for _, source := range sources {
		for feed := range s.Feeds.Linked(source) {
			copies = append(copies, feed.ID)
		}
	}
	for rowset := range s.RowsetsSince(0) {
		copies = append(copies, rowset.ID)
	}
	isSource := func(row uuid.UUID) bool { return slices.Contains(sources, row) }
	holdsIt := func(row uuid.UUID) bool {
		return row != id && (isSource(row) || slices.ContainsFunc(s.originsOf(row).Rows, isSource))
	}
	for _, built := range distinct(copies, holdsIt) {
		if row, _ := s.provenanceOf(built); !row.Dropped {
			rows = append(rows, row)
		}
	}
	return rows
}

// declassify has a Pipe carry no denial to what it writes, or a Feed forget the origins that dropped Pipes left it.
func (s *State) declassify(_ Proposal, c api.Declassify) (Effect, error) {
	const statement = "DECLASSIFY"
	if c.Kind == api.KindFeed {
		feed, err := s.Feed(c.Name)
		if err != nil {
			return Effect{}, err
		}
		s.setOrigins(feed.ID, Origins{})
		const message = "denials no longer reach Feed %s through Pipes that have been dropped"
		return done(statement, feed.resource(), message, c.Name)
	}
	pipe, err := s.Pipe(c.Name)
	if err != nil {
		return Effect{}, err
	}
	pipe.Declassified = true
	put(s, &s.Pipes, pipe)
	return done(statement, pipe.resource(), "denials no longer pass through Pipe %s", c.Name)
}
