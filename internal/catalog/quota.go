package catalog

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Quota is api.Quota as a Domain's row stores it.
type Quota struct {
	WriteBytes  uint64 `json:"write_bytes,omitempty"`
	ReadBytes   uint64 `json:"read_bytes,omitempty"`
	StoredBytes uint64 `json:"stored_bytes,omitempty"`
	Feeds       uint64 `json:"feeds,omitempty"`
}

// IsSet reports whether there is any limit.
func (q Quota) IsSet() bool { return q != Quota{} }

// view is nil if no limit is set.
func (q Quota) view() *api.Quota {
	if !q.IsSet() {
		return nil
	}
	return new(api.Quota(q))
}

// String gives the limits as SET QUOTA takes them.
func (q Quota) String() string {
	var limits []string
	add := func(keywords string, limit uint64) {
		if limit > 0 {
			limits = append(limits, fmt.Sprint(keywords, " ", limit))
		}
	}
	add("WRITE BYTES", q.WriteBytes)
	add("READ BYTES", q.ReadBytes)
	add("STORED BYTES", q.StoredBytes)
	add("FEEDS", q.Feeds)
	return strings.Join(limits, " ")
}

var quotaOperations = []operation{
	change(adminOnly, (*State).setQuota),
	change(adminOnly, (*State).dropQuota),
}

func (s *State) setQuota(_ Proposal, c api.SetQuota) (Effect, error) {
	domain, err := s.Domain(c.Domain)
	if err != nil {
		return Effect{}, err
	}
	domain.Quota = Quota(c.Quota)
	put(s, &s.Domains, domain)
	return done("SET QUOTA", domains.view(*s, domain), "set the quota of Domain %s to %v", c.Domain, domain.Quota)
}

func (s *State) dropQuota(_ Proposal, c api.DropQuota) (Effect, error) {
	domain, err := s.Domain(c.Domain)
	if err != nil {
		return Effect{}, err
	}
	if !domain.Quota.IsSet() {
		return done("DROP QUOTA", domains.view(*s, domain), "Domain %s had no quota", c.Domain)
	}
	domain.Quota = Quota{}
	put(s, &s.Domains, domain)
	return done("DROP QUOTA", domains.view(*s, domain), "lifted the quota of Domain %s", c.Domain)
}

// DomainOf finds the Domain whose quota covers a Feed, a StateStore, an Index or that Domain itself.
// For anything else, such as a journal, it gives the zero Domain.
func (s State) DomainOf(id uuid.UUID) Domain {
	if feed, ok := s.Feeds.Get(id); ok {
		id = feed.Parent
	} else if rowset, ok := s.Rowset(id); ok {
		id = rowset.Parent
	}
	domain, _ := s.Domains.Get(id)
	return domain
}

// DomainOfName finds the Domain that a new resource of that name would be in, or gives the zero Domain.
func (s State) DomainOfName(name string) Domain {
	domain, _ := s.owningDomain(name)
	return domain
}

// FeedsUsed counts what a Domain has against its limit of FEEDS.
func (s State) FeedsUsed(domain uuid.UUID) uint64 {
	used := count(s.StateStores.Under(domain)) + count(s.Indexes.Under(domain)) + count(s.Pipes.Under(domain))
	for feed := range s.Feeds.Under(domain) {
		if !s.isPartOfPipe(feed) {
			used++
		}
	}
	return used
}

func count[R Row](rows iter.Seq[R]) (n uint64) {
	for range rows {
		n++
	}
	return n
}

// SoleDomain finds the one Domain in which a key has been granted an action. It reports false if there may be others.
func (s State) SoleDomain(key uuid.UUID, action api.Action) (sole Domain, ok bool) {
	row, _ := s.Keys.Get(key)
	for g := range s.Grants.Under(row.Role) {
		if g.Effect != api.Allow || !g.covers(action) {
			continue
		}
		domain, err := s.owningDomain(g.Namespace)
		if err != nil || ok && domain.ID != sole.ID || s.hasNestedDomain(domain) {
			return Domain{}, false
		}
		sole, ok = domain, true
	}
	return sole, ok
}

func (s State) hasNestedDomain(outer Domain) bool {
	next, _ := first(s.Domains.After(outer.Name + "."))
	return strings.HasPrefix(next.Name, outer.Name+".")
}

// quotaCheck judges a command by the rows that it wrote, so that no kind of command has a way around a quota.
type quotaCheck struct {
	before, after State
	caller        Access
}

// checkQuotas refuses a change that takes a Domain past its limit of FEEDS, or by which anyone but an administrator
// would get out from under a quota.
func checkQuotas(before, after State, caller Access) error {
	c := quotaCheck{before, after, caller}
	return cmp.Or(
		c.domainsKept(),
		checkArrivals(c, before.Feeds, after.Feeds),
		checkArrivals(c, before.StateStores, after.StateStores),
		checkArrivals(c, before.Indexes, after.Indexes),
		checkArrivals(c, before.Pipes, after.Pipes),
	)
}

// domainsKept refuses to free the name of a Domain with a quota: whatever took that name next would have none.
func (c quotaCheck) domainsKept() error {
	for domain := range c.after.Domains.Since(c.before.Change) {
		old, _ := c.before.Domains.Get(domain.ID)
		freed := domain.Dropped || domain.Name != old.Name
		if freed && old.Quota.IsSet() && c.caller.Admin() != nil {
			return errNeedsAdmin(old, "drop or rename it")
		}
	}
	return nil
}

// checkArrivals judges the rows of one table that have been created in a Domain, or renamed into it.
func checkArrivals[R Row](c quotaCheck, before, after Table[R]) error {
	for row := range after.Since(c.before.Change) {
		now := row.meta()
		was, existed := before.meta(now.ID)
		feed, _ := c.after.Feeds.Get(now.ID)
		if now.Dropped || now.Parent == was.Parent || !existed && c.after.isPartOfPipe(feed) {
			continue
		}
		from, _ := c.after.Domains.Get(was.Parent)
		to, _ := c.after.Domains.Get(now.Parent)
		for _, domain := range []Domain{from, to} {
			if existed && domain.Quota.IsSet() && c.caller.Admin() != nil {
				return errNeedsAdmin(domain, "rename anything into it or out of it")
			}
		}
		if limit := to.Quota.Feeds; limit > 0 && c.after.FeedsUsed(to.ID) > limit {
			const cause = "Domain %s has a quota of %d Feeds, StateStores, Indexes and Pipes in all, and has %d"
			return api.Errorf(api.QuotaExceeded, cause, to.Name, limit, c.before.FeedsUsed(to.ID)).
				WithRemedy("drop some, or have an administrator raise FEEDS with SET QUOTA")
		}
	}
	return nil
}

func errNeedsAdmin(domain Domain, to string) error {
	return api.Disallow("Domain %s has a quota, so only an administrator may %s", domain.Name, to).
		WithRemedy("have the statement run with a key that has manage on *")
}
