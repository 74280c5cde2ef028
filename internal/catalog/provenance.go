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
	written := []uuid.UUID{p.Output, p.Quarantine}
	if p.Operation.Kind == api.OperationWindow {
		written = append(written, p.Store)
	}
	return slices.DeleteFunc(written, func(id uuid.UUID) bool { return id == uuid.Nil })
}

// provenanceOf finds a Feed, a StateStore or an Index. Of anything else it gives zeros.
func (s State) provenanceOf(id uuid.UUID) (Meta, Provenance) {
	if feed, ok := s.Feeds.Get(id); ok {
		return feed.Meta, feed.Provenance
	}
	rowset, _ := s.Rowset(id)
	return rowset.Meta, rowset.Provenance
}

// feeders lists what hands data straight to a Feed, a Rowset, a Subscription or a Pipe.
func (s State) feeders(id uuid.UUID) (ids []uuid.UUID) {
	var sources []Subscribed
	if pipe, ok := s.Pipes.Get(id); ok {
		sources = s.InputsOf(pipe)
		if pipe.Operation.Kind == api.OperationEnrich {
			ids = append(ids, pipe.Store)
		}
	} else if sub, ok := s.Subscriptions.Get(id); ok {
		sources = s.SourcesOf(sub)
	} else if rowset, ok := s.Rowset(id); ok && !rowset.Manual {
		ids = append(ids, rowset.Feed)
	}
	for _, source := range sources {
		ids = append(ids, source.ID)
	}
	for pipe := range s.Pipes.Linked(id) {
		if !pipe.Declassified {
			ids = append(ids, pipe.ID)
		}
	}
	return ids
}

// originsOf gathers all that a resource's data may have come from.
func (s State) originsOf(id uuid.UUID) (all Origins) {
	seen := map[uuid.UUID]bool{id: true}
	for queue := []uuid.UUID{id}; len(queue) > 0; queue = queue[1:] {
		row, provenance := s.provenanceOf(queue[0])
		if row.ID != id && row.Name != "" {
			all.Rows = append(all.Rows, row.ID)
		}
		all.Rows = append(all.Rows, provenance.Origins.Rows...)
		all.Dropped = append(all.Dropped, provenance.Origins.Dropped...)
		all.Denials = append(all.Denials, provenance.Origins.Denials...)
		for _, feeder := range s.feeders(queue[0]) {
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
	if pipe, ok := s.Pipes.Get(id); ok && !pipe.Declassified {
		origins := s.originsOf(id)
		for _, written := range pipe.links() {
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
		for pipe := range s.pipesUsing(sub.ID) {
			for _, written := range pipe.links() {
				if !pipe.Declassified {
					s.addOrigins(written, whole, id)
				}
			}
		}
	}
}

// addOrigins adds to those of a Feed or a Rowset, and leaves out what no longer counts: revoked denials, and the
// id that is going.
func (s *State) addOrigins(id uuid.UUID, more Origins, going uuid.UUID) {
	_, provenance := s.provenanceOf(id)
	all := provenance.Origins.with(more)
	all.Rows = distinct(all.Rows, func(row uuid.UUID) bool { return row != id && row != going })
	all.Denials = distinct(all.Denials, s.Grants.Has)
	all.Dropped = distinct(all.Dropped, func(string) bool { return true })
	all.Dropped = all.Dropped[max(0, len(all.Dropped)-maxDroppedOrigins):]
	s.setOrigins(id, all)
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
