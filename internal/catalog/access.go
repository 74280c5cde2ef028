package catalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Caller is who a request is from. Only an issued key has limited rights. The
// zero Caller is the Riverbed itself.
type Caller struct {
	Bootstrap bool      `json:"bootstrap,omitempty"`
	Key       uuid.UUID `json:"key,omitzero"`
}

// Limited reports whether the caller's rights depend on the catalog.
func (c Caller) Limited() bool { return c.Key != uuid.Nil }

// Access is the catalog together with what one caller may do in it.
//
// A refusal is worded from the request alone, and comes whether or not the
// resource is there, so it tells the caller nothing. Every check comes down to may.
type Access struct {
	State
	limited bool
	key     Key
	now     int64
	// rules are the current ones, except in the replay of an old command.
	rules Rules
	// prechecking is set by Precheck.
	prechecking bool
}

// Rule refuses a caller who may not do something.
type Rule func(Access) error

func anyKey(Access) error { return nil }

// ErrInvalidKey refuses a key that is unknown, revoked or expired.
var ErrInvalidKey = api.Errorf(api.Unauthorized, "invalid Admin API key").
	WithRemedy("use a key of this Riverbed that has not expired or been revoked")

// Access fails if the caller's key no longer works at the given time.
func (s State) Access(c Caller, now int64) (Access, error) {
	if !c.Limited() {
		return Access{State: s, now: now, rules: CurrentRules}, nil
	}
	key, ok := s.Keys.Get(c.Key)
	if !ok || !key.works(now) {
		return Access{limited: true}, ErrInvalidKey
	}
	return Access{State: s, limited: true, key: key, now: now, rules: CurrentRules}, nil
}

// accessOf is what any key of a Role may do.
func (s State) accessOf(role uuid.UUID) Access {
	return Access{State: s, limited: true, key: Key{Role: role}, rules: CurrentRules}
}

// RightsDiffer reports whether a caller may have lost a right between two States.
func RightsDiffer(a, b State) bool {
	return a.Keys != b.Keys || a.Grants != b.Grants || a.Feeds != b.Feeds || a.Pipes != b.Pipes ||
		a.StateStores != b.StateStores || a.Indexes != b.Indexes ||
		a.Subscriptions != b.Subscriptions || a.Readers != b.Readers && readerChangedHands(a, b)
}

// readerChangedHands keeps Readers that come and go from having every lasting request judged again.
func readerChangedHands(before, after State) bool {
	if before.Riverbed != after.Riverbed || before.Line != after.Line || before.Change >= after.Change {
		return true // the one may not have led to the other
	}
	for reader := range after.Readers.Since(before.Change) {
		if was, ok := before.Readers.Get(reader.ID); ok && was.Owner != reader.Owner {
			return true
		}
	}
	return false
}

// Role is that of the caller's key. It is zero for a caller whose rights have no limit.
func (a Access) Role() uuid.UUID { return a.key.Role }

// Admin needs manage on everything.
func (a Access) Admin() error { return a.need(api.Manage, target{name: "*"}) }

// ReadsAll needs read on everything.
func (a Access) ReadsAll() error { return a.need(api.Read, target{name: "*"}) }

// On needs the action on the Feed, StateStore or Index that has a name, or would have it.
func (a Access) On(action api.Action, kind api.Kind, name string) error {
	return a.need(action, a.named(kind, name))
}

func (a Access) need(action api.Action, t target) error {
	if a.may(action, t) {
		return nil
	}
	return a.lacks(action, "%.*s", api.MaxNameBytes, t.name)
}

// OnFeed needs the action on the Feed, under the name that it has now.
func (a Access) OnFeed(action api.Action, id uuid.UUID) error {
	if feed, _ := a.Feeds.Get(id); a.may(action, feed.target()) {
		return nil
	}
	return a.lacks(action, "the Feed %s", id)
}

// OnRowset needs the action on the StateStore or Index, under the name that it has now.
func (a Access) OnRowset(action api.Action, known Rowset) error {
	if row, _ := a.Rowset(known.ID); a.may(action, row.target()) {
		return nil
	}
	return a.lacks(action, "%s", known.Name)
}

// OverDomain needs the action on a Domain itself.
func (a Access) OverDomain(action api.Action, domain string) error {
	return a.need(action, target{name: domain + ".*", spanning: domain})
}

// ThroughoutDomain is OverDomain for a change that reaches the Domain's Feeds, and so needs the action on each.
// A denial of a name in the Domain refuses it whether or not a Feed has that name.
func (a Access) ThroughoutDomain(action api.Action, name string) error {
	if err := a.OverDomain(action, name); err != nil || !a.limited || a.rules < RightsFollowData {
		return err
	}
	domain, _ := a.Domains.Named(name)
	denied := a.hasDenial(action, func(g Grant) bool {
		home, _ := a.owningDomain(g.Namespace)
		return home.Name == name
	})
	for feed := range a.Feeds.Under(domain.ID) {
		denied = denied || a.denied(action, feed.target())
	}
	if denied {
		return a.lacks(action, "all that is in Domain %s", name)
	}
	return nil
}

// InDomain needs the action on the whole of the Domain that a name lies in, and
// no denial of what has the name. Outside any Domain, its first segment stands in.
func (a Access) InDomain(action api.Action, kind api.Kind, name string) error {
	return a.needInDomain(action, a.named(kind, name))
}

func (a Access) needInDomain(action api.Action, t target) error {
	if a.mayInDomain(action, t) {
		return nil
	}
	return a.lacks(action, "%.*s and the rest of its Domain", api.MaxNameBytes, t.name)
}

func (a Access) mayInDomain(action api.Action, t target) bool {
	home, _ := a.owningDomain(t.name)
	head, _, _ := strings.Cut(t.name, ".")
	t.spanning = cmp.Or(home.Name, head, ".") // a name without a first segment is spanned only by *
	return a.may(action, t)
}

// manageOwned is the rule for dropping and renaming what a Domain owns.
func manageOwned(kind api.Kind) func(a Access, name, newName string) error {
	return func(a Access, name, newName string) error {
		if err := a.InDomain(api.Manage, kind, name); err != nil || newName == name {
			return err
		}
		return cmp.Or(a.InDomain(api.Manage, kind, newName), a.On(api.Read, kind, name), a.On(api.Write, kind, name))
	}
}

// onFeedOf needs the action on the Feed that is the parent of a named row. If there
// is no such row, a caller who has the action on its name may be told so.
func onFeedOf[R Row](a Access, t Table[R], l label, action api.Action, name string) error {
	if !a.limited {
		return nil
	}
	row, there := t.Named(name)
	feed, _ := a.Feeds.Get(row.meta().Parent)
	if there && a.may(action, feed.target()) || !there && (a.prechecking || a.may(action, target{name: name})) {
		return nil
	}
	return a.lacks(action, "the Feed of any %s named %.*s", l.noun, api.MaxNameBytes, name)
}

// Denies reports whether the caller is expressly denied the action on a resource.
func (a Access) Denies(action api.Action, kind api.Kind, name string) bool {
	return a.denied(action, a.named(kind, name))
}

// hasDenial reports whether any denial of the action passes a test.
func (a Access) hasDenial(action api.Action, test func(Grant) bool) bool {
	for g := range a.Grants.Under(a.key.Role) {
		if a.limited && g.Effect != api.Allow && g.covers(action) && test(g) {
			return true
		}
	}
	return false
}

func (a Access) lacks(action api.Action, format string, args ...any) error {
	const cause = "invalid Admin API key: key %s does not have %s on %s"
	return api.Errorf(api.Unauthorized, cause, a.key.Name, action, fmt.Sprintf(format, args...)).
		WithRemedy("see its rights with SHOW GRANTS, and have an administrator GRANT more")
}
