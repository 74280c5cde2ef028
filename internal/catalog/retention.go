package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Retention is how much of a Feed's history is kept. A zero field sets no limit.
type Retention struct {
	// Age goes by ingest time.
	Age   time.Duration `json:"age_ns,omitempty"`
	Bytes uint64        `json:"bytes,omitempty"`
	// SetAt is when a row's own policy was set.
	SetAt int64 `json:"set_at_ns,omitempty"`
}

// RetentionOf takes each limit from the Feed's History Policy, or else its Domain's.
func (s State) RetentionOf(feed Feed) Retention {
	domain, _ := s.Domains.Get(feed.Parent)
	return Retention{
		Age: cmp.Or(feed.History.Age, domain.History.Age), Bytes: cmp.Or(feed.History.Bytes, domain.History.Bytes),
	}
}

func (r Retention) policy() api.HistoryPolicy {
	return api.HistoryPolicy{ExpireAfter: r.Age, MaxRetainedBytes: r.Bytes}
}

// view is nil if no limit is set.
func (r Retention) view() *api.HistoryPolicy {
	if r == (Retention{}) {
		return nil
	}
	return new(r.policy())
}

func (r Retention) boundTo(l label, row Meta) api.HistoryBinding {
	return api.HistoryBinding{
		ScopeKind: l.noun, TargetID: row.ID, Name: row.Name, UpdatedAt: r.SetAt, Policy: r.policy(),
	}
}

var retentionOperations = []operation{
	change(func(a Access, c api.SetHistoryPolicy) error {
		return a.manageScope(c.Scope)
	}, (*State).setHistoryPolicy),
	change(func(a Access, c api.ClearHistoryPolicy) error {
		return a.manageScope(c.Scope)
	}, (*State).clearHistoryPolicy),
}

func (s *State) setHistoryPolicy(p Proposal, c api.SetHistoryPolicy) (Effect, error) {
	binding, err := s.swapRetention(p, c.Scope, Retention{
		Age: c.Policy.ExpireAfter, Bytes: c.Policy.MaxRetainedBytes, SetAt: p.Now,
	})
	if err != nil {
		return Effect{}, err
	}
	binding.Policy = c.Policy
	binding.UpdatedAt = p.Now
	return done("SET HISTORY POLICY", binding, "set the History Policy of %s %s", binding.ScopeKind, binding.Name)
}

func (s *State) clearHistoryPolicy(p Proposal, c api.ClearHistoryPolicy) (Effect, error) {
	old, err := s.swapRetention(p, c.Scope, Retention{})
	if err != nil {
		return Effect{}, err
	}
	if old.Policy == (api.HistoryPolicy{}) {
		const cause = "resource not found: History Policy on %s %s"
		return Effect{}, api.Errorf(api.NotFound, cause, old.ScopeKind, old.Name).
			WithRemedy("see which there are with SHOW HISTORY POLICIES")
	}
	return done("DROP HISTORY POLICY", old, "dropped the History Policy of %s %s", old.ScopeKind, old.Name)
}

// swapRetention gives a Domain or a Feed other limits, and returns those that it had.
func (s *State) swapRetention(p Proposal, scope api.Scope, r Retention) (old api.HistoryBinding, err error) {
	row, err := s.scoped(scope)
	if err != nil {
		return old, err
	}
	before := *s
	if feed, ok := s.Feeds.Get(row.ID); ok {
		if err := s.checkFallBackKeepsHistory(feed, r, p.Now); err != nil && !p.fromRelease1() {
			return old, err
		}
		old = feed.History.boundTo(feedLabel, row)
		feed.History = r
		put(s, &s.Feeds, feed)
		return old, s.checkDelays(p, before, feed.Parent)
	}
	domain, _ := s.Domains.Get(row.ID)
	old = domain.History.boundTo(domainLabel, row)
	domain.History = r
	put(s, &s.Domains, domain)
	return old, s.checkDelays(p, before, domain.ID)
}

// Only a statement that names a limit may delete records by it. These two checks refuse those that
// would bring a Feed under a tighter limit of a Domain's.

func tighter[Limit time.Duration | uint64](limit, than Limit) bool {
	return limit != 0 && (than == 0 || limit < than)
}

func (s State) checkMoveKeepsHistory(before, after Feed) error {
	had, gets := s.RetentionOf(before), s.RetentionOf(after)
	if tighter(gets.Age, had.Age) || tighter(gets.Bytes, had.Bytes) {
		return s.errTighterPolicy(before.Name, after)
	}
	return nil
}

// checkFallBackKeepsHistory judges the limits that a Feed's next policy leaves to its Domain. Falling
// back on the Domain is what such a statement asks for, so an age that no record has reached may pass.
func (s State) checkFallBackKeepsHistory(feed Feed, next Retention, now int64) error {
	had := s.RetentionOf(feed)
	feed.History = next
	gets := s.RetentionOf(feed)
	byAge := next.Age == 0 && tighter(gets.Age, had.Age) && time.Duration(now-feed.CreatedAt) >= gets.Age
	byBytes := next.Bytes == 0 && tighter(gets.Bytes, had.Bytes)
	if byAge || byBytes {
		return s.errTighterPolicy(feed.Name, feed)
	}
	return nil
}

func (s State) errTighterPolicy(name string, feed Feed) error {
	domain, _ := s.Domains.Get(feed.Parent)
	gets := s.RetentionOf(feed)
	limits := ""
	if gets.Age > 0 {
		limits += " EXPIRE AFTER " + units.FormatDuration(gets.Age)
	}
	if gets.Bytes > 0 {
		limits += fmt.Sprintf(" MAX RETAINED BYTES %d", gets.Bytes)
	}
	const cause = "the History Policy of Domain %s keeps less than Feed %s does now, and would delete its records"
	const remedy = "give the Feed limits of its own first; to accept these, run SET HISTORY POLICY ON FEED %s%s"
	return api.Disallow(cause, domain.Name, name).WithRemedy(remedy, name, limits)
}

// WithoutHistoryPolicies is for a catalog that may be out of date. A policy that has since
// been lifted would take records at once.
func WithoutHistoryPolicies(s State) State {
	for d := range s.Domains.All() {
		if d.History != (Retention{}) {
			d.History = Retention{}
			put(&s, &s.Domains, d)
		}
	}
	for f := range s.Feeds.All() {
		if f.History != (Retention{}) {
			f.History = Retention{}
			put(&s, &s.Feeds, f)
		}
	}
	return s
}

// showHistoryPolicies pages by kind and name, since a Domain and a Feed may share a name.
func (a Access) showHistoryPolicies(c api.Show) api.Result {
	var bindings []api.HistoryBinding
	for d := range a.Domains.All() {
		if d.History.view() != nil && a.OverDomain(api.Read, d.Name) == nil {
			bindings = append(bindings, d.History.boundTo(domainLabel, d.Meta))
		}
	}
	for f := range a.Feeds.All() {
		if f.History.view() != nil && a.may(api.Read, f.target()) {
			bindings = append(bindings, f.History.boundTo(feedLabel, f.Meta))
		}
	}
	return PageOf(c, "History Policies", bindings, func(b api.HistoryBinding) string {
		return strings.ToLower(b.ScopeKind) + ":" + b.Name
	})
}

// PageOf answers SHOW from all of its rows, which are in the order of their keys.
func PageOf[View any](c api.Show, what string, views []View, key func(View) string) api.Result {
	views = slices.DeleteFunc(views, func(v View) bool { return key(v) <= c.After })
	return page(c, what, slices.Values(views), func(v View) (string, View) { return key(v), v })
}
