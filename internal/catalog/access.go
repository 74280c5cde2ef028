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
// resource is there, so it tells the caller nothing.
type Access struct {
	State
	limited bool
	key     Key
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
		return Access{State: s}, nil
	}
	key, ok := s.Keys.Get(c.Key)
	expired := key.ExpiresAt != nil && *key.ExpiresAt <= now
	if !ok || key.Dropped || expired {
		return Access{limited: true}, ErrInvalidKey
	}
	return Access{State: s, limited: true, key: key}, nil
}

// Admin needs manage on everything.
func (a Access) Admin() error { return a.OnName(api.Manage, "*") }

// ReadsAll needs read on everything.
func (a Access) ReadsAll() error { return a.OnName(api.Read, "*") }

// OnName needs the action on one name.
func (a Access) OnName(action api.Action, name string) error {
	if a.may(action, name) {
		return nil
	}
	return a.lacks(action, "%.*s", api.MaxNameBytes, name)
}

// OnFeed needs the action on the Feed, under the name that it has now.
func (a Access) OnFeed(action api.Action, id uuid.UUID) error {
	if feed, _ := a.Feeds.Get(id); a.may(action, feed.Name) {
		return nil
	}
	return a.lacks(action, "the Feed %s", id)
}

// OverDomain needs the action on the whole of a Domain.
func (a Access) OverDomain(action api.Action, domain string) error {
	if a.spans(action, domain, domain+".*") {
		return nil
	}
	return a.lacks(action, "%.*s.*", api.MaxNameBytes, domain)
}

// InDomain needs the action on the whole of the Domain that a name lies in, and
// no denial of the name itself. Outside any Domain, its first segment stands in.
func (a Access) InDomain(action api.Action, name string) error {
	if !a.limited {
		return nil
	}
	owner, _ := a.owningDomain(name)
	head, _, _ := strings.Cut(name, ".")
	if a.spans(action, cmp.Or(owner.Name, head), name) {
		return nil
	}
	return a.lacks(action, "%.*s and the rest of its Domain", api.MaxNameBytes, name)
}

// manageOwned is the rule for dropping and renaming what a Domain owns. Grants do
// not follow a rename, so that must not become a way around a denial.
func (a Access) manageOwned(name, newName string) error {
	if err := a.InDomain(api.Manage, name); err != nil || newName == name {
		return err
	}
	return cmp.Or(a.InDomain(api.Manage, newName), a.OnName(api.Read, name), a.OnName(api.Write, name))
}

// onFeedOf needs the action on the Feed that is the parent of a named row. If there
// is no such row, a caller who has the action on its name may be told so.
func onFeedOf[R Row](a Access, t Table[R], l label, action api.Action, name string) error {
	if !a.limited {
		return nil
	}
	row, there := t.Named(name)
	feed, _ := a.Feeds.Get(row.meta().Parent)
	if there && a.may(action, feed.Name) || !there && (a.prechecking || a.may(action, name)) {
		return nil
	}
	return a.lacks(action, "the Feed of any %s named %.*s", l.noun, api.MaxNameBytes, name)
}

func (a Access) may(action api.Action, name string) bool {
	return a.decide(action, name, func(g Grant) bool { return g.matches(name) })
}

// spans does not count a parent's wildcard: a nested Domain inherits nothing.
func (a Access) spans(action api.Action, domain, name string) bool {
	return a.decide(action, name, func(g Grant) bool { return g.Namespace == "*" || g.Namespace == domain+".*" })
}

// decide looks for a grant that suffices, and no denial that matches the name.
func (a Access) decide(action api.Action, name string, suffices func(Grant) bool) (allowed bool) {
	if !a.limited {
		return true
	}
	for g := range a.Grants.Under(a.key.Role) {
		switch {
		case !g.covers(action):
		case g.Effect == api.Allow:
			allowed = allowed || suffices(g)
		case g.matches(name):
			return false
		}
	}
	return allowed
}

// Denies reports whether the caller is expressly denied the action on a name.
func (a Access) Denies(action api.Action, name string) bool {
	return a.denied(action, func(g Grant) bool { return g.matches(name) })
}

// denied reports whether any denial of the action passes a test.
func (a Access) denied(action api.Action, test func(Grant) bool) bool {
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
