package catalog

import (
	"iter"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// target is what a right is asked for.
type target struct {
	name string
	// id is that of the Feed, StateStore, Index, Subscription or Pipe that has the name, if one does.
	id uuid.UUID
	// share, if set, is the origins of the only part of a Feed that is asked for.
	share *Origins
	// spanning, if set, is a Domain that a grant must span. A parent's wildcard does not: a nested Domain
	// inherits nothing.
	spanning string
}

// named is the target that a name stands for in a request about one kind of resource.
func (s State) named(kind api.Kind, name string) target {
	t := target{name: name}
	switch kind {
	case api.KindFeed:
		t.id = s.Feeds.idOf(name)
	case api.KindStateStore:
		t.id = s.StateStores.idOf(name)
	case api.KindIndex:
		t.id = s.Indexes.idOf(name)
	case api.KindSubscription:
		t.id = s.Subscriptions.idOf(name)
	case api.KindPipe:
		t.id = s.Pipes.idOf(name)
	default:
	}
	return t
}

func (m Meta) target() target { return target{name: m.Name, id: m.ID} }

// may is the one permission decision. To read rejects, the caller must also be let read their source.
func (a Access) may(action api.Action, t target) bool {
	if !a.granted(action, t) {
		return false
	}
	if !a.limited || action != api.Read {
		return true
	}
	feed, _ := a.Feeds.Get(t.id)
	return feed.Rejects == nil || a.readsRejectsFrom(feed.Rejects.Sources)
}

// granted needs a grant that bears on the target, and no denial that does.
func (a Access) granted(action api.Action, t target) (allowed bool) {
	if !a.limited {
		return true
	}
	for g := range a.bearingOn(action, t) {
		if g.Effect != api.Allow {
			return false
		}
		allowed = true
	}
	return allowed
}

// denied reports whether a denial bears on the target, whatever is granted.
func (a Access) denied(action api.Action, t target) bool {
	for g := range a.bearingOn(action, t) {
		if g.Effect != api.Allow {
			return true
		}
	}
	return false
}

// bearingOn yields the caller's grants and denials that decide an action on a target. A grant goes by
// the present name alone. A denial also follows the data.
func (a Access) bearingOn(action api.Action, t target) iter.Seq[Grant] {
	return func(yield func(Grant) bool) {
		// Most Roles have no denial, and never pay for this.
		var followed *denialReach
		follows := func(g Grant) bool {
			if followed == nil {
				followed = new(a.reachOf(action, t))
			}
			return followed.includes(g, action)
		}
		for g := range a.Grants.Under(a.key.Role) {
			var bears bool
			switch {
			case !g.covers(action):
			case g.Effect != api.Allow:
				bears = g.matches(t.name) || follows(g)
			case t.spanning != "":
				bears = g.Namespace == "*" || g.Namespace == t.spanning+".*"
			default:
				bears = g.matches(t.name)
			}
			if bears && !yield(g) {
				return
			}
		}
	}
}

// denialReach is the denials that cover a resource although they do not match its name.
type denialReach struct {
	// own are the denials that have followed it through a rename.
	own []uuid.UUID
	// names are those of what it was built from, and ids those of denials that have followed any of that through a
	// rename or a drop.
	names []string
	ids   []uuid.UUID
}

func (r denialReach) includes(denial Grant, action api.Action) bool {
	if slices.Contains(r.own, denial.ID) {
		return true
	}
	if action == api.Write && !denial.covers(api.Manage) { // writing to a copy does nothing to its source
		return false
	}
	return slices.Contains(r.ids, denial.ID) || slices.ContainsFunc(r.names, denial.matches)
}

func (a Access) reachOf(action api.Action, t target) (r denialReach) {
	if a.rules < RightsFollowData || t.id == uuid.Nil {
		return r
	}
	_, own := a.provenanceOf(t.id)
	r.own = own.Denials
	// An append changes nothing that a Pipe has put in a Feed. A write to a store can replace or clear it.
	if action == api.Write && !a.StateStores.Has(t.id) {
		return r
	}
	origins := t.share
	if origins == nil {
		origins = new(a.originsOf(t.id))
	}
	r.names, r.ids = slices.Clip(origins.Dropped), slices.Clip(origins.Denials)
	for _, source := range origins.Rows {
		row, provenance := a.provenanceOf(source)
		r.names = append(r.names, row.Name)
		r.ids = append(r.ids, provenance.Denials...)
	}
	return r
}
