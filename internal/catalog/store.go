package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxTokens of a store's rebuilds are remembered.
const maxTokens = 32

var storeLabel = label{api.KindStateStore, api.ListStateStores, "StateStore", "StateStores"}

var stateStores = rowsetResource(storeLabel, func(s *State) *Table[Rowset] { return &s.StateStores },
	Rowset.StoreView, func(view *api.StateStore) *api.Tenure { return &view.Tenure })

var storeOperations = []operation{
	change(func(a Access, c api.DefineStateStore) error {
		if c.Source.Kind == api.SourceFeed {
			return a.permitDerived(api.KindStateStore, c.Name, c.Source.Feed)
		}
		return a.InDomain(api.Manage, api.KindStateStore, c.Name)
	}, (*State).defineStore),
	// The protocol's rebuild route needs only write. Giving rows up needs more.
	change(func(a Access, c api.RebuildStateStore) error {
		if c.Force {
			return a.InDomain(api.Manage, api.KindStateStore, c.Name)
		}
		return a.On(api.Write, api.KindStateStore, c.Name)
	}, (*State).rebuildStore),
	// A refusal shows rows.
	change(func(a Access, c api.AlterStateStore) error {
		return cmp.Or(a.InDomain(api.Manage, api.KindStateStore, c.Name), a.On(api.Read, api.KindStateStore, c.Name))
	}, (*State).alterStore),
	gatewayCommand(adminOnly[api.RecoverStateStore]),
}

// StoreView is a StateStore as callers see it.
func (r Rowset) StoreView() api.StateStore {
	view := api.StateStore{
		ID: r.ID, Name: r.Name, DomainID: r.Parent, Source: api.StoreSource{Kind: api.SourceManual}, Stage: "declared",
		NamedKeys:      r.LiveKeys(),
		Schema:         (*api.RowSchema)(r.Schema),
		ChangelogBytes: r.ChangelogBytes,
		Expire:         r.Expire,
		Alteration:     r.Alteration.view(),
		CreatedAt:      r.CreatedAt,
		Warnings:       r.Serving(false).Warnings(),
	}
	if !r.Manual {
		view.Source = api.StoreSource{Kind: api.SourceFeed, FeedID: r.Feed}
	}
	if r.Dropped {
		view.Stage = string(api.Dropped)
	}
	return view
}

// StateStore finds an active StateStore, or says that there is none as the data routes do.
func (s State) StateStore(name string) (Rowset, error) {
	if store, ok := s.StateStores.Named(name); ok {
		return store, nil
	}
	return Rowset{}, MissingStore(name)
}

// MissingStore has the words that SDKs look for.
func MissingStore(name string) *api.Error {
	err := api.Errorf(api.NotFound, "StateStore does not exist: %.*s", api.MaxNameBytes, name).
		WithRemedy("define it first, or see what there is with SHOW STATESTORES")
	err.Missing = api.Reference{Kind: api.KindStateStore, Name: name}
	return err
}

// unknownToRelease1 reports whether Release 1 refused a column, which it did only after logging the command.
func unknownToRelease1(c api.Column) bool {
	return strings.Contains(c.Name, "-") || c.Type == api.ColumnAny
}

func (s *State) defineStore(p Proposal, c api.DefineStateStore) (Effect, error) {
	const statement = "DEFINE STATE STORE"
	if holder, ok := s.StateStores.Named(c.Name); ok {
		return stateStores.taken(*s, statement, holder, c.IfNotExists)
	}
	if p.fromRelease1() && c.Schema != nil && slices.ContainsFunc(c.Schema.Columns, unknownToRelease1) {
		return Effect{}, api.Errorf(api.InvalidRequest, "a column's name or type is not valid")
	}
	domain, err := s.owningDomain(c.Name)
	if err != nil {
		return Effect{}, err
	}
	store := Rowset{
		Meta: p.newRow(c.Name, domain.ID), Manual: c.Source.Kind == api.SourceManual,
		Shape:          mutation.Shape{Keys: c.NamedKeys, Schema: (*extract.Schema)(c.Schema), Expire: c.Expire},
		ChangelogBytes: c.ChangelogBytes,
	}
	if err := store.checkSchema(p); err != nil {
		return Effect{}, err
	}
	if store.Manual {
		store.Feed = journalPart.of(store.ID)
		store.Active = Build{Number: 1, Pinned: true}
		err = s.createJournal(p, store.Feed)
	} else {
		var feed Feed
		feed, err = s.Feed(c.Source.Feed)
		store.Feed = feed.ID
		store.Ownership = p.maker(*s)
		store.Building = p.firstBuild(feed)
	}
	if err != nil {
		return Effect{}, err
	}
	s.putRowset(s.withHolders(store))
	view := store.StoreView()
	return done(statement, view, "defined StateStore %s%s", c.Name, InMessage(view.Warnings))
}

func (r Rowset) checkSchema(p Proposal) error {
	if r.Schema == nil {
		return nil
	}
	for _, key := range r.Keys {
		at := r.Schema.Index(key.Name)
		if p.fromRelease1() && r.Manual && at >= 0 && r.Schema.Columns[at].Type == api.ColumnDecimal {
			return api.Disallow("the named key %s would follow a decimal column", key.Name)
		}
	}
	return r.Schema.Check()
}

func (s *State) rebuildStore(_ Proposal, c api.RebuildStateStore) (Effect, error) {
	store, err := stateStores.find(*s, c.Name)
	switch {
	case err != nil:
	case store.Manual:
		err = api.Disallow("StateStore %s has no Feed to be rebuilt from", c.Name).
			WithRemedy("clear it and put its rows again")
	case c.Token == uuid.Nil:
		store, err = s.rebuild(store, c.Force)
	case !slices.Contains(store.Tokens, c.Token):
		store.Tokens = append(slices.Clone(store.Tokens[max(0, len(store.Tokens)+1-maxTokens):]), c.Token)
		store, err = s.rebuild(store, c.Force)
	}
	if err != nil {
		return Effect{}, err
	}
	return done("REBUILD STATE STORE", store.StoreView(), "rebuilding StateStore %s", c.Name)
}
