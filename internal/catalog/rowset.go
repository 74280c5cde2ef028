package catalog

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Rowset is the row of a StateStore or of an Index, which are one thing: rows
// computed from a Feed. Its Parent is its Domain.
type Rowset struct {
	Meta
	// Feed is the source or, if Manual, the store's own journal.
	Feed   uuid.UUID `json:"feed"`
	Manual bool      `json:"manual,omitempty"`
	// Shape gives an Index one named key, without a name, which Fields fill.
	mutation.Shape
	Fields         []api.Field `json:"fields,omitempty"`
	Strict         bool        `json:"strict,omitempty"`
	ChangelogBytes int64       `json:"changelog_bytes,omitempty"`

	// Holders name the index nodes that should keep copies, the preferred one first.
	Holders []string `json:"holders"`
	// Active is served, and Building will replace it. Either may be zero.
	Active   Build `json:"active,omitzero"`
	Building Build `json:"building,omitzero"`
	// Tokens are those of the latest rebuilds.
	Tokens []uuid.UUID `json:"tokens,omitempty"`
	// Alteration is a store's latest. The Shape follows once the rows have.
	Alteration Alteration `json:"alteration,omitzero"`

	Ownership
	Provenance
}

// Build is one generation of a Rowset.
type Build struct {
	Number uint64 `json:"number"`
	// Once it is Pinned, every copy takes the records stamped after After, and gives
	// them the sequences that follow Base.
	Pinned bool        `json:"pinned,omitempty"`
	After  order.Stamp `json:"after,omitempty"`
	Base   uint64      `json:"base,omitempty"`
	// Forced lets it lack rows that the generation before it has.
	Forced bool `json:"forced,omitempty"`
	// Missing is the stamp of the last record that its rows lack, and Whole says that they lack none. Read them
	// through MissingThrough.
	Missing order.Stamp `json:"missing,omitempty"`
	Whole   bool        `json:"whole,omitempty"`
	// Shape, if set, is the one that it began with, after the alteration with the number Revision. Read it through
	// FirstShape.
	Shape    *mutation.Shape `json:"shape,omitempty"`
	Revision uint64          `json:"revision,omitempty"`
	// Cursor is where it became active, unless its Feed was empty.
	Cursor api.Cursor `json:"cursor,omitempty"`
}

// IsIndex tells an Index from a StateStore.
func (r Rowset) IsIndex() bool { return len(r.Fields) > 0 }

func (r Rowset) label() label {
	if r.IsIndex() {
		return indexLabel
	}
	return storeLabel
}

// Generations lists those that should have copies.
func (r Rowset) Generations() (live []Build) {
	for _, g := range []Build{r.Active, r.Building} {
		if g.Number > 0 && !r.Dropped {
			live = append(live, g)
		}
	}
	return live
}

// Serving is the generation that answers reads, or the newest.
func (r Rowset) Serving(newest bool) Build {
	if newest {
		return cmp.Or(r.Building, r.Active)
	}
	return cmp.Or(r.Active, r.Building)
}

// CopyID is shared by exactly those copies that compute the same rows.
func (r Rowset) CopyID(g Build) uuid.UUID {
	return uuid.NewSHA1(r.ID, fmt.Append(nil, g.Number, g.Pinned, int64(g.After), g.Base))
}

// Missing is how the data routes refuse the Rowset once it is dropped.
func (r Rowset) Missing() error {
	if r.IsIndex() {
		return missingIndex(r.Name)
	}
	return MissingStore(r.Name)
}

// Rowset finds a StateStore or an Index by id, even a dropped one.
func (s State) Rowset(id uuid.UUID) (Rowset, bool) {
	if store, ok := s.StateStores.Get(id); ok {
		return store, true
	}
	return s.Indexes.Get(id)
}

// RowsetsSince yields the StateStores and Indexes written after a Change, dropped ones too.
func (s State) RowsetsSince(c Change) iter.Seq[Rowset] {
	return func(yield func(Rowset) bool) {
		for _, table := range []Table[Rowset]{s.StateStores, s.Indexes} {
			for row := range table.Since(c) {
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (s *State) putRowset(r Rowset) {
	if r.IsIndex() {
		put(s, &s.Indexes, r)
	} else {
		put(s, &s.StateStores, r)
	}
}

// rowsetResource is what DESCRIBE, SHOW, RENAME and DROP do alike to both kinds.
func rowsetResource[View any](
	l label, table func(*State) *Table[Rowset], view func(Rowset) View, tenure func(*View) *api.Tenure,
) resource[Rowset, View] {
	return resource[Rowset, View]{
		label:  l,
		table:  table,
		view:   func(_ State, r Rowset) View { return view(r) },
		see:    func(a Access, name string) error { return a.On(api.Read, l.kind, name) },
		manage: manageOwned(l.kind),
		standing: func(a Access, r Rowset, view *View) {
			tenure(view).Owner = a.ownerName(r.Ownership)
			if why := a.RowsetStopped(r, a.now); why != nil {
				tenure(view).Stopped = why.Error()
			}
		},
		uses: func(s State, domain uuid.UUID) iter.Seq[Rowset] { return table(&s).Under(domain) },
		renaming: func(s *State, r *Rowset, _ string) error {
			domain, err := s.owningDomain(r.Name)
			r.Parent = domain.ID
			return err
		},
		following: func(s *State, r *Rowset, oldName string) *Fence {
			r.Denials = s.denialsOf(oldName, r.Provenance)
			return nil
		},
		dropping: func(s *State, r *Rowset) *Fence {
			if !r.Manual {
				return nil
			}
			return s.dropJournal(r.Feed)
		},
	}
}

// permitDerived is the rule for defining rows that will show what a Feed holds.
func (a Access) permitDerived(kind api.Kind, name, feed string) error {
	return cmp.Or(a.InDomain(api.Manage, kind, name), a.manageFeed(feed), a.On(api.Read, api.KindFeed, feed))
}

// rebuild starts the next generation, unless one is building already.
func (s *State) rebuild(r Rowset, force bool) (Rowset, error) {
	if _, err := s.FeedByID(r.Feed); err != nil {
		return r, api.Errorf(api.SourceLost, "%s cannot be rebuilt, because its Feed has been dropped", r.Name).
			WithRemedy("leave it as it is, or drop it")
	}
	if r.Building.Number == 0 {
		r.Building = Build{Number: r.Active.Number + 1, Revision: r.Alteration.Settled()}
		if r.Alteration.Pending {
			r.Building.Shape = new(r.Shape)
		}
	}
	r.Building.Forced = r.Building.Forced || force
	s.putRowset(r)
	return r, nil
}
