package catalog

import (
	"cmp"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var indexLabel = label{api.KindIndex, api.ListIndexes, "Index", "Indexes"}

var indexes = rowsetResource(indexLabel, func(s *State) *Table[Rowset] { return &s.Indexes },
	Rowset.indexView, func(view *api.Index) *api.Tenure { return &view.Tenure })

var indexOperations = []operation{
	change(func(a Access, c api.DefineIndex) error {
		return a.permitDerived(api.KindIndex, c.Name, c.Feed)
	}, (*State).defineIndex),
	change(func(a Access, c api.RebuildIndex) error {
		return a.InDomain(api.Manage, api.KindIndex, c.Name)
	}, (*State).rebuildIndex),
	change(permitRebuildDomain, (*State).rebuildDomain),
	gatewayCommand(func(a Access, c api.GetIndex) error { return a.On(api.Read, api.KindIndex, c.Index) }),
	gatewayCommand(func(a Access, c api.ScanStateStore) error { return a.On(api.Read, api.KindStateStore, c.Store) }),
	gatewayCommand(func(a Access, c api.ScanFeed) error { return a.On(api.Read, api.KindFeed, c.Feed) }),
	gatewayCommand(func(a Access, c api.InspectCopies) error { return a.readRowset(c.Kind, c.Name) }),
	gatewayCommand(func(a Access, c api.InspectCollisions) error { return a.readRowset(c.Kind, c.Name) }),
}

func (r Rowset) indexView() api.Index {
	view := api.Index{
		ID: r.ID, Name: r.Name, DomainID: r.Parent, FeedID: r.Feed, Fields: r.Fields, Unique: r.Keys[0].Unique,
		Collation: api.CollationBinary, Consistency: api.ConsistencyEventual, CreatedAt: r.CreatedAt,
		Warnings: r.Serving(false).Warnings(),
	}
	if r.Strict {
		view.Consistency = api.ConsistencyStrict
	}
	if r.Building.Number > 0 {
		view.Stage.Building = &api.Generation{Generation: r.Building.Number}
	} else {
		view.Stage.Active = &api.Generation{Generation: r.Active.Number}
		view.AppliedCursor = new(cmp.Or(r.Active.Cursor, "genesis"))
	}
	return view
}

// Index finds an active Index, or says that there is none as a query does.
func (s State) Index(name string) (Rowset, error) {
	if index, ok := s.Indexes.Named(name); ok {
		return index, nil
	}
	return Rowset{}, missingIndex(name)
}

func missingIndex(name string) error {
	err := api.Errorf(api.IndexNotFound, "resource not found: Index %.*s", api.MaxNameBytes, name).
		WithRemedy("create it first, or see what there is with SHOW INDEXES")
	err.Missing = api.Reference{Kind: api.KindIndex, Name: name}
	return err
}

// NamedRowset finds an active StateStore or Index as a statement does.
func (s State) NamedRowset(kind api.Kind, name string) (Rowset, error) {
	if kind == api.KindIndex {
		return find(s.Indexes, indexLabel, name)
	}
	return find(s.StateStores, storeLabel, name)
}

// readRowset needs read on what NamedRowset finds.
func (a Access) readRowset(kind api.Kind, name string) error {
	if kind != api.KindIndex {
		kind = api.KindStateStore
	}
	return a.On(api.Read, kind, name)
}

func (s *State) defineIndex(p Proposal, c api.DefineIndex) (Effect, error) {
	const statement = "DEFINE INDEX"
	if holder, ok := s.Indexes.Named(c.Name); ok {
		return indexes.taken(*s, statement, holder, c.IfNotExists)
	}
	domain, err := s.owningDomain(c.Name)
	if err != nil {
		return Effect{}, err
	}
	feed, err := s.Feed(c.Feed)
	if err != nil {
		return Effect{}, err
	}
	if feed.Parent != domain.ID {
		return Effect{}, api.Disallow("Index %s would be in another Domain than Feed %s", c.Name, c.Feed).
			WithRemedy("name it after the Feed, as in %s.bycity", c.Feed)
	}
	index := Rowset{
		Meta:   p.newRow(c.Name, domain.ID),
		Feed:   feed.ID,
		Fields: c.Fields,
		Shape:  mutation.Shape{Keys: []api.NamedKey{{Unique: c.Unique}}},
		Strict: c.Consistency == api.ConsistencyStrict, Building: p.firstBuild(feed), Ownership: p.maker(*s),
	}
	s.putRowset(s.withHolders(index))
	view := index.indexView()
	return done(statement, view, "defined Index %s, and began to build it%s", c.Name, InMessage(view.Warnings))
}

func (s *State) rebuildIndex(_ Proposal, c api.RebuildIndex) (Effect, error) {
	index, err := indexes.find(*s, c.Name)
	if err == nil {
		index, err = s.rebuild(index, c.Force)
	}
	if err != nil {
		return Effect{}, err
	}
	return done("REBUILD INDEX", index.indexView(), "building generation %d of Index %s", index.Building.Number, c.Name)
}

func permitRebuildDomain(a Access, c api.RebuildIndexesInDomain) error {
	err := a.ThroughoutDomain(api.Manage, c.Domain)
	for index := range a.Indexes.Under(a.Domains.idOf(c.Domain)) {
		if err == nil && !a.may(api.Manage, index.target()) {
			err = a.lacks(api.Manage, "all that is in Domain %s", c.Domain)
		}
	}
	return err
}

// rebuildDomain passes over an Index whose Feed has been dropped.
func (s *State) rebuildDomain(_ Proposal, c api.RebuildIndexesInDomain) (Effect, error) {
	domain, err := s.Domain(c.Domain)
	if err != nil {
		return Effect{}, err
	}
	rebuilt := []string{}
	for index := range s.Indexes.Under(domain.ID) {
		if _, err := s.rebuild(index, c.Force); err == nil && index.Building.Number == 0 {
			rebuilt = append(rebuilt, index.Name)
		}
	}
	slices.Sort(rebuilt)
	const message = "rebuilding %d Indexes of Domain %s"
	return done("REBUILD INDEXES IN DOMAIN", api.Rebuilt{Rebuilt: rebuilt}, message, len(rebuilt), c.Domain)
}
