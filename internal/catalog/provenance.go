package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A denial follows data into whatever is built from it. While a Pipe, a Subscription, a store or an Index is there,
// its row says what it is built from. Records outlive those rows and their own names, so a rename or a drop first
// writes what would be lost into the Provenance of what holds them.

// maxDroppedOrigins bounds Origins.Dropped. Only a denial that is made after a drop depends on that list.
const maxDroppedOrigins = 64

// Provenance is what a Feed, a StateStore or an Index keeps so that denials go on covering it.
type Provenance struct {
	// Denials are those that covered it under an earlier name.
	Denials []uuid.UUID `json:"denials,omitempty"`
	// Origins are those of its data that no other row tells of any more.
	Origins Origins `json:"origins,omitzero"`
}

// Origins is where data came from, at any remove. Its slices are never changed in place.
type Origins struct {
	// Rows are Feeds and StateStores.
	Rows []uuid.UUID `json:"rows,omitempty"`
	// Dropped are the last names of those that have been dropped, and Denials those that covered them then.
	Dropped []string    `json:"dropped,omitempty"`
	Denials []uuid.UUID `json:"denials,omitempty"`
}

func (o Origins) with(more Origins) Origins {
	return Origins{
		Rows:    slices.Concat(o.Rows, more.Rows),
		Dropped: slices.Concat(o.Dropped, more.Dropped),
		Denials: slices.Concat(o.Denials, more.Denials),
	}
}

func (f Feed) links() []uuid.UUID { return f.Origins.Rows }

func (r Rowset) links() []uuid.UUID { return append([]uuid.UUID{r.Feed}, r.Origins.Rows...) }

// links are what the Pipe writes.
func (p Pipe) links() []uuid.UUID {
	written := []uuid.UUID{p.Output, p.Quarantine, p.Rejects}
	if p.WritesStore() {
		written = append(written, p.Store)
	}
	return slices.DeleteFunc(written, func(id uuid.UUID) bool { return id == uuid.Nil })
}

// classified is what the Pipe writes and carries denials to. Records reach the quarantine and rejects Feeds as they
// came, so declassifying does not free those.
func (p Pipe) classified() []uuid.UUID {
	freed := func(id uuid.UUID) bool { return p.Declassified && id != p.Quarantine && id != p.Rejects }
	return slices.DeleteFunc(p.links(), freed)
}

// provenanceOf finds a Feed, a StateStore or an Index. Of anything else it gives zeros.
func (s State) provenanceOf(id uuid.UUID) (Meta, Provenance) {
	if feed, ok := s.Feeds.Get(id); ok {
		return feed.Meta, feed.Provenance
	}
	rowset, _ := s.Rowset(id)
	return rowset.Meta, rowset.Provenance
}

// feeders lists what hands data straight to a Feed, a Rowset, a Subscription or a Pipe. Of a Feed that
// has left a Domain it gives the origins of the Domain's share instead, which nothing that it gets later is part of.
func (s State) feeders(id uuid.UUID) (ids []uuid.UUID, shares Origins) {
	var sources []Subscribed
	if pipe, ok := s.Pipes.Get(id); ok {
		sources = s.InputsOf(pipe)
		if pipe.FollowsStore() {
			ids = append(ids, pipe.Source)
		}
		if pipe.Operation.Enriches() {
			ids = append(ids, pipe.LookupStore())
		}
	} else if sub, ok := s.Subscriptions.Get(id); ok {
		sources = s.SourcesOf(sub)
	} else if rowset, ok := s.Rowset(id); ok && !rowset.Manual {
		ids = append(ids, rowset.Feed)
	}
	for _, source := range sources {
		if source.Share == nil {
			ids = append(ids, source.ID)
		} else {
			shares = shares.with(*source.Share)
			shares.Rows = append(shares.Rows, source.ID)
		}
	}
	for pipe := range s.Pipes.Linked(id) {
		if slices.Contains(pipe.classified(), id) {
			ids = append(ids, pipe.ID)
		}
	}
	return ids, shares
}

// originsOf gathers all that a resource's data may have come from.
func (s State) originsOf(id uuid.UUID) (all Origins) {
	if feed, ok := s.Feeds.Get(id); ok {
		if _, piped := first(s.Pipes.Linked(id)); !piped { // as most are, which then cost no walk
			return feed.Origins
		}
	}
	seen := map[uuid.UUID]bool{id: true}
	for queue := []uuid.UUID{id}; len(queue) > 0; queue = queue[1:] {
		row, provenance := s.provenanceOf(queue[0])
		if row.ID != id && row.Name != "" {
			all.Rows = append(all.Rows, row.ID)
		}
		feeders, shares := s.feeders(queue[0])
		for _, more := range []Origins{provenance.Origins, shares} {
			all.Rows = append(all.Rows, more.Rows...)
			all.Dropped = append(all.Dropped, more.Dropped...)
			all.Denials = append(all.Denials, more.Denials...)
		}
		for _, feeder := range feeders {
			if !seen[feeder] {
				seen[feeder] = true
				queue = append(queue, feeder)
			}
		}
	}
	return all
}

// denialsOf lists the denials, of any Role, that are on a row itself.
func (s State) denialsOf(name string, own Provenance) (ids []uuid.UUID) {
	for g := range s.Grants.Since(0) {
		if !g.Dropped && g.Effect == api.Deny && (g.matches(name) || slices.Contains(own.Denials, g.ID)) {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// keepOrigins is for a resource that is about to be dropped. Whatever holds its data takes over its origins.
func (s *State) keepOrigins(id uuid.UUID) {
	if pipe, ok := s.Pipes.Get(id); ok {
		origins := s.originsOf(id)
		for _, written := range pipe.classified() {
			s.addOrigins(written, origins, uuid.Nil)
		}
		// A window's store may go with its Pipe.
		if pipe.Store == storePart.of(id) {
			s.handOverOrigins(pipe.Store)
		}
	} else if row, _ := s.provenanceOf(id); row.Name != "" {
		s.handOverOrigins(id)
	}
}

// handOverOrigins puts the name and the denials of a Feed or a store in place of its id, wherever its data went.
func (s *State) handOverOrigins(id uuid.UUID) {
	row, own := s.provenanceOf(id)
	itself := Origins{Dropped: []string{row.Name}, Denials: s.denialsOf(row.Name, own)}
	whole := s.originsOf(id).with(itself)
	for feed := range s.Feeds.Linked(id) {
		s.addOrigins(feed.ID, itself, id)
	}
	for _, table := range []Table[Rowset]{s.StateStores, s.Indexes} {
		for rowset := range table.Linked(id) {
			if rowset.Feed == id {
				s.addOrigins(rowset.ID, whole, id)
			} else {
				s.addOrigins(rowset.ID, itself, id)
			}
		}
	}
	// The only input of a Pipe that can be dropped before it is a Feed that has left its Domain.
	for _, sub := range s.Draining(id) {
		delivered := whole
		if share := sub.shareOf(id); share != nil {
			delivered = share.with(itself)
		}
		for pipe := range s.pipesUsing(sub.ID) {
			for _, written := range pipe.classified() {
				s.addOrigins(written, delivered, id)
			}
		}
	}
	s.replaceInShares(id, itself)
}

// addOrigins adds to those of a Feed or a Rowset.
func (s *State) addOrigins(id uuid.UUID, more Origins, going uuid.UUID) {
	_, provenance := s.provenanceOf(id)
	s.setOrigins(id, s.pruned(provenance.Origins.with(more), id, going))
}

// pruned leaves out what no longer counts: repeats, revoked denials, the oldest names, and the given rows.
func (s State) pruned(all Origins, without ...uuid.UUID) Origins {
	all.Rows = distinct(all.Rows, func(row uuid.UUID) bool { return !slices.Contains(without, row) })
	all.Denials = distinct(all.Denials, s.Grants.Has)
	all.Dropped = distinct(all.Dropped, func(string) bool { return true })
	all.Dropped = all.Dropped[max(0, len(all.Dropped)-maxDroppedOrigins):]
	return all
}

func (s *State) setOrigins(id uuid.UUID, origins Origins) {
	if feed, ok := s.Feeds.Get(id); ok {
		feed.Origins = origins
		put(s, &s.Feeds, feed)
	} else if rowset, ok := s.Rowset(id); ok {
		rowset.Origins = origins
		s.putRowset(rowset)
	}
}

// distinct gives the first of each value that is wanted, in order.
func distinct[T comparable](values []T, wanted func(T) bool) (kept []T) {
	seen := map[T]bool{}
	for _, value := range values {
		if !seen[value] && wanted(value) {
			kept = append(kept, value)
		}
		seen[value] = true
	}
	return kept
}
