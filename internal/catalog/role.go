package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Role is a Role's row. Its grants lie under it.
type Role struct{ Meta }

// View is the row as the Admin API shows it.
func (r Role) View() api.Role { return api.Role{ID: r.ID, Resource: r.resource()} }

var roleLabel = label{api.KindRole, api.ListRoles, "Role", "Roles"}

var roles = resource[Role, api.Role]{
	label: roleLabel,
	table: func(s *State) *Table[Role] { return &s.Roles },
	view:  func(_ State, r Role) api.Role { return r.View() },
	see: func(a Access, name string) error {
		if own, _ := a.Roles.Get(a.key.Role); own.Name == name && !own.Dropped {
			return nil
		}
		return a.ReadsAll()
	},
	manage: func(a Access, _, _ string) error { return a.Admin() },
	dropping: func(s *State, r *Role) *Fence {
		for g := range s.Grants.Under(r.ID) {
			g.Dropped = true
			put(s, &s.Grants, g)
		}
		return nil
	},
}

var roleOperations = []operation{
	change(adminOnly, (*State).createRole),
	change(adminOnly, (*State).grant),
	change(adminOnly, (*State).revoke),
	change(permitSetOwner, (*State).setOwner),
	change(adminOnly, (*State).declassify),
	query(func(a Access, _ api.ExplainAccess) error { return a.ReadsAll() }, Access.explain),
}

func (s State) role(name string) (Role, error) { return find(s.Roles, roleLabel, name) }

func (s *State) createRole(p Proposal, c api.CreateRole) (Effect, error) {
	if holder, ok := s.Roles.Named(c.Name); ok {
		return roles.taken(*s, "CREATE ROLE", holder, c.IfNotExists)
	}
	role := Role{p.newRow(c.Name, uuid.Nil)}
	put(s, &s.Roles, role)
	return done("CREATE ROLE", role.View(), "created Role %s", c.Name)
}

func (a Access) explain(c api.ExplainAccess) (api.Result, error) {
	role, err := a.role(c.Role)
	if err != nil {
		return api.Result{}, err
	}
	holder, feed := a.accessOf(role.ID), a.named(api.KindFeed, c.Feed)
	e := api.Explanation{
		Allowed: holder.may(c.Action, feed), Role: c.Role, Action: c.Action, Feed: c.Feed,
		MatchedGrants: []api.Grant{}, MatchedDenies: []api.Grant{}, Default: api.Deny,
	}
	for g := range holder.bearingOn(c.Action, feed) {
		if g.Effect == api.Allow {
			e.MatchedGrants = append(e.MatchedGrants, g.view(role))
		} else {
			e.MatchedDenies = append(e.MatchedDenies, g.view(role))
		}
	}
	verdict := "may not"
	if e.Allowed {
		verdict = "may"
	}
	return NewResult("EXPLAIN ACCESS", e, "Role %s %s %s Feed %s", c.Role, verdict, c.Action, c.Feed), nil
}

// showGrants lists the grants of the Roles that the caller may see.
func (a Access) showGrants(c api.Show) api.Result {
	var views []api.Grant
	for name := range roles.visible(a, "") {
		role, _ := a.Roles.Named(name)
		for g := range a.Grants.Under(role.ID) {
			views = append(views, g.view(role))
		}
	}
	return sortedPage(c, "grants", views, func(g api.Grant) string { return g.Role + "/" + g.ID.String() })
}

// sortedPage is page for rows that no table holds in the order of their keys.
func sortedPage[View any](c api.Show, what string, views []View, key func(View) string) api.Result {
	byKey := map[string]View{}
	keys := []string{}
	for _, view := range views {
		if k := key(view); k > c.After {
			byKey[k] = view
			keys = append(keys, k)
		}
	}
	slices.Sort(keys)
	return page(c, what, slices.Values(keys), func(k string) (string, View) { return k, byKey[k] })
}
