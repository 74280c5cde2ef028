package catalog

import (
	"cmp"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Domain is a Domain's row.
type Domain struct {
	Meta
	Notes
	History Retention `json:"history,omitzero"`
	Quota   Quota     `json:"quota,omitzero"`
}

// View is the row as the Admin API shows it.
func (d Domain) View() api.Domain {
	return api.Domain{
		ID: d.ID, Resource: d.resource(), Comment: d.Comment, Properties: d.Properties, HistoryPolicy: d.History.view(),
		Quota: d.Quota.view(),
	}
}

var domainLabel = label{api.KindDomain, api.ListDomains, "Domain", "Domains"}

var domains = resource[Domain, api.Domain]{
	label: domainLabel,
	table: func(s *State) *Table[Domain] { return &s.Domains },
	view: func(s State, d Domain) api.Domain {
		view := d.View()
		view.Schema = s.SchemaOf(d.ID)
		return view
	},
	see: func(a Access, name string) error { return a.OverDomain(api.Read, name) },
	manage: func(a Access, name, newName string) error {
		return cmp.Or(a.ThroughoutDomain(api.Manage, name), a.OverDomain(api.Manage, newName))
	},
	renaming: func(s *State, _ *Domain, oldName string) error {
		_, at := s.Feeds.Named(oldName)
		if below, _ := first(s.Feeds.After(oldName + ".")); at || strings.HasPrefix(below.Name, oldName+".") {
			return api.Disallow("Feeds are named after Domain %s", oldName).
				WithRemedy("create the new Domain, and rename the Feeds into it")
		}
		return nil
	},
}

var domainOperations = []operation{
	change(permitCreateDomain, func(s *State, p Proposal, c api.CreateDomain) (Effect, error) {
		return s.createDomain(p, "CREATE DOMAIN", c)
	}),
	change(func(a Access, c api.CreateSpace) error { return permitCreateDomain(a, api.CreateDomain(c)) },
		func(s *State, p Proposal, c api.CreateSpace) (Effect, error) {
			return s.createDomain(p, "CREATE SPACE", api.CreateDomain(c))
		}),
}

// Domain finds an active Domain, or says that there is none.
func (s State) Domain(name string) (Domain, error) { return find(s.Domains, domainLabel, name) }

// permitCreateDomain lets an application declare its own Domain again at each
// start, which changes nothing.
func permitCreateDomain(a Access, c api.CreateDomain) error {
	if _, there := a.Domains.Named(c.Name); there && a.OverDomain(api.Read, c.Name) == nil {
		return nil
	}
	return a.Admin()
}

func (s *State) createDomain(p Proposal, statement string, c api.CreateDomain) (Effect, error) {
	if holder, ok := s.Domains.Named(c.Name); ok {
		return domains.taken(*s, statement, holder, c.IfNotExists)
	}
	domain := Domain{Meta: p.newRow(c.Name, uuid.Nil), Notes: Notes{c.Comment, c.Properties}}
	put(s, &s.Domains, domain)
	return done(statement, domain.View(), "created Domain %s", c.Name)
}

// owningDomain is the longest Domain that the name lies under.
func (s State) owningDomain(name string) (Domain, error) {
	for end := strings.LastIndexByte(name, '.'); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		if domain, ok := s.Domains.Named(name[:end]); ok {
			return domain, nil
		}
	}
	head, _, dotted := strings.Cut(name, ".")
	if !dotted {
		return Domain{}, api.Errorf(api.NotFound, "resource not found: Domain for %s", name).
			WithRemedy("begin the name with a Domain's, as in shop.%s", name)
	}
	return Domain{}, domainLabel.missing(head).WithRemedy("run CREATE DOMAIN %s first", head)
}
