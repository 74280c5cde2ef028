package catalog

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// SchemaBinding is the row of a Schema. Its ID is that of the Domain or Feed that it is set on.
type SchemaBinding struct {
	Meta
	Schema api.Schema `json:"schema"`
}

var schemaOperations = []operation{
	change(func(a Access, c api.SetSchema) error { return a.manageScope(c.Scope) }, (*State).setSchema),
	change(func(a Access, c api.ClearSchema) error { return a.manageScope(c.Scope) }, (*State).clearSchema),
}

// SchemaOf is what is set on a Domain or a Feed itself, or nil.
func (s State) SchemaOf(id uuid.UUID) *api.Schema {
	if binding, ok := s.Schemas.Get(id); ok && !binding.Dropped {
		return &binding.Schema
	}
	return nil
}

// EffectiveSchema takes each side from the Feed, or else from its Domain. It is nil if neither has any,
// or if the Feed is for rejects, which need fit none.
func (s State) EffectiveSchema(f Feed) *api.Schema {
	if f.Rejects != nil {
		return nil
	}
	own, inherited := s.SchemaOf(f.ID), s.SchemaOf(f.Parent)
	if own == nil || inherited == nil {
		return cmp.Or(own, inherited)
	}
	return &api.Schema{Key: cmp.Or(own.Key, inherited.Key), Value: cmp.Or(own.Value, inherited.Value)}
}

// schemaView is false if what the Schema was set on has been dropped.
func (s State) schemaView(b SchemaBinding) (api.SchemaBinding, bool) {
	view := api.SchemaBinding{ScopeKind: "Feed", TargetID: b.ID, UpdatedAt: b.CreatedAt, Schema: b.Schema}
	feed, isFeed := s.Feeds.Get(b.ID)
	target := feed.Meta
	if !isFeed {
		domain, _ := s.Domains.Get(b.ID)
		view.ScopeKind = "Domain"
		target = domain.Meta
	}
	view.Name = target.Name
	return view, !target.Dropped
}

func (s *State) setSchema(p Proposal, c api.SetSchema) (Effect, error) {
	target, err := s.scoped(c.Scope)
	if err != nil {
		return Effect{}, err
	}
	if feed, _ := s.Feeds.Get(target.ID); feed.Rejects != nil {
		return Effect{}, api.Disallow("Feed %s is for rejects, which need fit no schema", feed.Name).
			WithRemedy("set it on the Pipe's source or output")
	}
	binding := SchemaBinding{Meta{ID: target.ID, CreatedAt: p.Now}, c.Schema}
	put(s, &s.Schemas, binding)
	view, _ := s.schemaView(binding)
	return done("SET SCHEMA", view, "set the schema of %s %s", view.ScopeKind, view.Name)
}

func (s *State) clearSchema(_ Proposal, c api.ClearSchema) (Effect, error) {
	target, err := s.scoped(c.Scope)
	if err != nil {
		return Effect{}, err
	}
	if s.SchemaOf(target.ID) == nil {
		return Effect{}, api.Errorf(api.NotFound, "resource not found: Schema %s", target.Name).
			WithRemedy("see those that are set with SHOW SCHEMAS")
	}
	binding, _ := s.Schemas.Get(target.ID)
	view, _ := s.schemaView(binding)
	put(s, &s.Schemas, SchemaBinding{Meta: Meta{ID: target.ID, Dropped: true}})
	return done("DROP SCHEMA", view, "dropped the schema of %s %s", view.ScopeKind, view.Name)
}

func (a Access) showSchemas(c api.Show) api.Result {
	place := func(view api.SchemaBinding) string { return view.Name + "/" + view.ScopeKind }
	var views []api.SchemaBinding
	for binding := range a.Schemas.Since(0) {
		view, live := a.schemaView(binding)
		see := feeds.see
		if view.ScopeKind == "Domain" {
			see = domains.see
		}
		if live && !binding.Dropped && place(view) > c.After && see(a, view.Name) == nil {
			views = append(views, view)
		}
	}
	slices.SortFunc(views, func(x, y api.SchemaBinding) int { return cmp.Compare(place(x), place(y)) })
	return page(c, "schemas", slices.Values(views), func(view api.SchemaBinding) (string, api.SchemaBinding) {
		return place(view), view
	})
}
