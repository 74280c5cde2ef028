package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// resourceOperations are the commands that name the kind they work on.
var resourceOperations = []operation{
	query(permitDescribe, describe),
	query(permitShow, show),
	change(func(a Access, c api.Rename) error { return permitManage(a, c.Kind, c.Current, c.New) }, rename),
	change(func(a Access, c api.Drop) error { return permitManage(a, c.Kind, c.Name, "") }, drop),
	change(permitAlter, alter),
}

func kindOf(name api.Kind) (kind, error) {
	if name == api.KindSpace {
		name = api.KindDomain
	}
	var known []string
	for _, k := range kinds {
		if k.names().kind == name {
			return k, nil
		}
		known = append(known, string(k.names().kind))
	}
	return nil, api.Errorf(api.NotSupported, "the kind %.64q is not supported", name).
		WithRemedy("use one of %s", strings.Join(known, ", "))
}

func listingOf(name api.Listing) (listing, error) {
	if name == api.ListSpaces {
		name = api.ListDomains
	}
	if at := slices.IndexFunc(kinds, func(k kind) bool { return k.names().listing == name }); at >= 0 {
		return listing{anyKey, kinds[at].show}, nil
	}
	if l, ok := listings[name]; ok {
		return l, nil
	}
	return listing{}, api.Errorf(api.NotSupported, "showing %.64q is not supported", name).
		WithRemedy("see docs/wcl.md for what can be shown")
}

func permitDescribe(a Access, c api.Describe) error {
	k, err := kindOf(c.Kind)
	if err != nil || c.Kind == api.KindRole { // the protocol lets any key describe a Role
		return err
	}
	return k.maySee(a, c.Name)
}

func describe(a Access, c api.Describe) (api.Result, error) {
	k, err := kindOf(c.Kind)
	if err != nil {
		return api.Result{}, err
	}
	return k.describe(a, c.Name)
}

func permitShow(a Access, c api.Show) error {
	l, err := listingOf(c.Kind)
	if err != nil {
		return err
	}
	return l.rule(a)
}

func show(a Access, c api.Show) (api.Result, error) {
	l, _ := listingOf(c.Kind)
	if l.show == nil {
		return api.Result{}, api.Errorf(api.NotSupported, "the catalog does not hold %.64q", c.Kind)
	}
	return l.show(a, c), nil
}

func permitManage(a Access, kind api.Kind, name, newName string) error {
	k, err := kindOf(kind)
	if err != nil {
		return err
	}
	return k.mayManage(a, name, newName)
}

// permitAlter asks less for a Domain than a drop does, since its notes reach none of its Feeds.
func permitAlter(a Access, c api.Alter) error {
	if c.Kind == api.KindDomain || c.Kind == api.KindSpace {
		return a.OverDomain(api.Manage, c.Name)
	}
	return permitManage(a, c.Kind, c.Name, "")
}

func rename(s *State, p Proposal, c api.Rename) (Effect, error) {
	k, err := kindOf(c.Kind)
	if err != nil {
		return Effect{}, err
	}
	// What a Domain owns is named after it.
	if domain, ok := s.Domains.Named(c.Current); ok && k.names() == domainLabel {
		if err := p.access(*s).checkUnused(domainLabel, domain.Meta); err != nil {
			return Effect{}, err
		}
	}
	before := *s
	effect, err := k.rename(s, p, c)
	if err == nil && k.names() == storeLabel {
		err = s.checkShutsNobodyOut(p, before, s.StateStores.idOf(c.New))
	}
	if err != nil || k.names() != feedLabel {
		return effect, err
	}
	feed, _ := before.Feeds.Named(c.Current)
	if err := s.moveToDomain(p, feed); err != nil || p.fromRelease1() {
		return effect, err
	}
	renamed, _ := s.Feeds.Get(feed.ID)
	if renamed.Parent != feed.Parent {
		effect.Moved = feed.ID
		err = s.checkDelays(p, before, renamed.Parent)
	}
	return effect, cmp.Or(s.checkMoveKeepsHistory(feed, renamed), err, s.checkShutsNobodyOut(p, before, feed.ID))
}

func drop(s *State, p Proposal, c api.Drop) (Effect, error) {
	k, err := kindOf(c.Kind)
	if err != nil {
		return Effect{}, err
	}
	row, err := k.lookUp(*s, c.Name)
	if c.IfExists && errors.Is(err, api.NotFound) {
		return done[*api.Resource]("DROP", nil, "there was no %s %s", k.names().noun, c.Name)
	}
	if err == nil {
		err = p.access(*s).checkUnused(k.names(), row)
	}
	if err != nil {
		return Effect{}, err
	}
	if p.Rules >= RightsFollowData {
		s.keepOrigins(row.ID)
	}
	return k.drop(s, c.Name)
}

// checkUnused names a user that the caller may see, if there is one.
func (a Access) checkUnused(l label, row Meta) (refusal error) {
	for _, k := range kinds {
		for user := range k.users(a.State, row.ID) {
			if k.maySee(a, user.Name) == nil {
				return api.Disallow("%s %s still has %s", l.noun, row.Name, k.names().plural).WithRemedy(
					"drop them first, starting with DROP %s %s", strings.ToUpper(k.names().noun), user.Name)
			}
			refusal = api.Disallow("%s %s is still in use", l.noun, row.Name).
				WithRemedy("ask an administrator, who can see by what")
		}
	}
	return refusal
}

func alter(s *State, _ Proposal, c api.Alter) (Effect, error) {
	if c.Kind == api.KindFeed {
		return alterNotes(s, feeds, c)
	}
	return alterNotes(s, domains, c)
}

func alterNotes[R Row, View any, Noted interface {
	*R
	alter(api.Alter) error
}](s *State, r resource[R, View], c api.Alter) (Effect, error) {
	row, err := r.find(*s, c.Name)
	if err == nil {
		err = Noted(&row).alter(c)
	}
	if err != nil {
		return Effect{}, err
	}
	put(s, r.table(s), row)
	return done("ALTER", r.view(*s, row), "altered %s %s", r.noun, c.Name)
}
