package catalog

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Pipe that is replaced keeps its id, and so its journal and its place. It gets a new lease, so its worker starts
// it again as a successor would: the last Entry of the old definition is finished, and the next is of the new.

func (s *State) replacePipe(p Proposal, old Pipe, c api.DefinePipe) (Effect, error) {
	const statement = "DEFINE PIPE"
	before, caller := *s, p.access(*s)
	pipe, err := s.redefined(p, old, c)
	if err != nil {
		return Effect{}, err
	}
	if reflect.DeepEqual(pipe, old) {
		return done(statement, s.PipeView(old), "Pipe %s had that definition already", c.Name)
	}
	if err := s.checkKeepsState(old, pipe); err != nil {
		return Effect{}, err
	}
	var note string
	if old.Declassified { // an administrator vouched for what the old definition wrote
		pipe.Declassified = false
		note = "; it is no longer declassified"
	}
	if caller.Admin() != nil {
		pipe.Ownership = p.maker(*s)
		if own, ok := s.Subscriptions.Get(subscriptionPart.of(pipe.ID)); ok {
			own.Ownership = pipe.Ownership
			put(s, &s.Subscriptions, own)
		}
	}
	pipe.Original = cmp.Or(old.Original, &Outlets{old.Output, old.Quarantine})
	pipe.Abandoned = s.abandoned(old, pipe)
	pipe.Epoch++
	s.keepOriginsOfReplaced(old, pipe)
	return s.putDefinition(p, before, pipe, c, "replaced Pipe "+c.Name+note)
}

// redefined is a Pipe's row with another definition.
func (s State) redefined(p Proposal, old Pipe, c api.DefinePipe) (Pipe, error) {
	sub, _ := s.Subscriptions.Get(old.Subscription)
	if c.Feed != "" && sub.ID == subscriptionPart.of(old.ID) && s.Feeds.idOf(c.Feed) == sub.Parent {
		c.Subscription = sub.Name
	}
	if c.Subscription != sub.Name || s.StateStores.idOf(c.Store) != old.Source {
		return old, errCannotReplace(old, "its position is in another source")
	}
	if s.Feeds.idOf(c.JoinFeed) != old.Joined {
		return old, errCannotReplace(old, "its records have been paired by another JOIN")
	}
	if store, _ := s.StateStores.Get(old.Store); c.OutputStore == "" && store.ID == storePart.of(old.ID) {
		c.OutputStore = store.Name
	}
	pipe := old
	pipe.Operation = c.Operation.WithDefaults()
	pipe.Store, pipe.Lookup = uuid.Nil, uuid.Nil
	if err := checkKeepsMeaning(old, pipe); err != nil {
		return old, err
	}
	gone := old // so that it is no rival for its own store
	gone.Dropped = true
	put(&s, &s.Pipes, gone)
	err := p.access(s).resolvePipeEnds(&pipe, c)
	if feed, _ := s.Feeds.Get(old.Rejects); c.RejectsFeed == "" && feed.Phase == Open {
		pipe.Rejects = old.Rejects
	}
	return pipe, err
}

// checkKeepsMeaning refuses an operation under which the Pipe's state would mean something else.
func checkKeepsMeaning(old, next Pipe) error {
	was, is := old.Operation, next.Operation
	matched, matches := matchingOf(was), matchingOf(is)
	holds := was.Deduplicate != nil || was.Join != nil || old.WritesStore()
	for _, part := range []struct {
		was, is any
		what    string
	}{
		{old.WritesStore(), next.WritesStore(), "only one of the two definitions keeps totals"},
		{was.Compute, is.Compute, "its totals are of other groups or aggregates"},
		{unnamedGroup(was), unnamedGroup(is), "its totals are of other groups"},
		{fixedRules(was.Windowing), fixedRules(is.Windowing), "its totals are of other windows or aggregates"},
		{cmp.Or(matched.dedup, matches.dedup), matches.dedup, "it has remembered records by another DEDUPLICATE"},
		{matched.join, matches.join, "its records have been paired by another JOIN"},
	} {
		if !reflect.DeepEqual(part.was, part.is) {
			return errCannotReplace(old, part.what)
		}
	}
	if holds && (was.Zone != is.Zone || !reflect.DeepEqual(was.TimeField, is.TimeField)) {
		return errCannotReplace(old, "its state goes by another TIME or ZONE")
	}
	return nil
}

func unnamedGroup(op api.Operation) *api.Field {
	if op.Enriches() {
		return nil
	}
	return op.Key
}

// fixedRules leaves out the limits, and how long windows wait and stay. A window that has gone is never begun again,
// whatever those become.
func fixedRules(w *api.Windowing) (rules api.Windowing) {
	if w != nil {
		rules = *w
	}
	rules.KeyLimit, rules.ByteLimit, rules.Grace, rules.Idle = nil, nil, nil, nil
	for _, given := range []**time.Duration{&rules.Watermark, &rules.MaxLate, &rules.Expire} {
		if *given != nil {
			*given = new(time.Duration)
		}
	}
	return rules
}

// checkKeepsState refuses to part a Pipe from what it has kept outside its journal.
func (s State) checkKeepsState(old, next Pipe) error {
	rejects, _ := s.Feeds.Get(old.Rejects)
	switch {
	case old.WritesStore() && old.Store != next.Store:
		return errCannotReplace(old, "its totals are in another StateStore")
	case old.WritesStore() && (old.Output == uuid.Nil) != (next.Output == uuid.Nil):
		return errCannotReplace(old, "only one of the two definitions has EMIT, which decides what totals are kept")
	case old.Rejects != uuid.Nil && old.Rejects != next.Rejects && rejects.Phase == Open:
		const cause = "Pipe %s cannot be replaced: its rejects are in another Feed, where no retry would find them"
		return api.Disallow(cause, old.Name).WithRemedy("leave REJECTS out, or retry them and seal that Feed first")
	}
	return nil
}

func errCannotReplace(old Pipe, why string) error {
	return api.Disallow("Pipe %s cannot be replaced: %s", old.Name, why).
		WithRemedy("leave that as it is, or create a Pipe of another name, which starts afresh")
}

// abandoned lists the Feeds that the Pipe has turned away from.
func (s State) abandoned(old, next Pipe) []uuid.UUID {
	return distinct(slices.Concat(old.Abandoned, old.links()), func(id uuid.UUID) bool {
		return s.Feeds.Has(id) && !next.Writes(id)
	})
}

// keepOriginsOfReplaced writes down those origins that the Pipe's new row would not tell of.
func (s *State) keepOriginsOfReplaced(old, next Pipe) {
	holders := old.classified()
	switch {
	case old.LookupStore() == next.LookupStore():
		holders = slices.DeleteFunc(holders, func(id uuid.UUID) bool { return slices.Contains(next.links(), id) })
	case old.WritesStore() || len(next.Abandoned) > 0: // rows of the old store may have yet to come out
		holders = append(holders, next.classified()...)
	}
	origins := s.originsOf(old.ID)
	for _, id := range holders {
		s.addOrigins(id, origins, uuid.Nil)
	}
}
