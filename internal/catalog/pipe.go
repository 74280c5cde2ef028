package catalog

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Pipe is a Pipe's row. Its Parent is its Domain. Its progress is in its journal.
type Pipe struct {
	Meta
	Subscription uuid.UUID     `json:"subscription"`
	Operation    api.Operation `json:"operation"`
	// Output is the output or emit Feed, and Store the lookup or pane store.
	Output     uuid.UUID `json:"output,omitzero"`
	Quarantine uuid.UUID `json:"quarantine,omitzero"`
	Store      uuid.UUID `json:"store,omitzero"`
	// Joined is the second Feed of a join. Source is the store that it follows, if it has no Subscription.
	Joined uuid.UUID `json:"joined,omitzero"`
	Source uuid.UUID `json:"source,omitzero"`
	// Lookup is the store in which totals look rows up first.
	Lookup uuid.UUID `json:"lookup,omitzero"`
	Paused bool      `json:"paused,omitempty"`
	// Rejects is zero until the Pipe has a rejects Feed.
	Rejects uuid.UUID `json:"rejects,omitzero"`
	// Retries counts its RETRY PIPE statements, and Forced says that the last had FORCE.
	Retries uint64 `json:"retries,omitempty"`
	Forced  bool   `json:"forced,omitempty"`
	// Original is set once it has been replaced. Abandoned are the Feeds that only its earlier definitions wrote.
	Original  *Outlets    `json:"original,omitempty"`
	Abandoned []uuid.UUID `json:"abandoned,omitempty"`
	Ownership
	// Declassified says that denials on what it reads do not cover its output or its window's store.
	Declassified bool `json:"declassified,omitempty"`

	// Worker names the pipes worker that it is leased to, under Epoch.
	Worker string `json:"worker,omitempty"`
	Epoch  uint64 `json:"epoch,omitempty"`
	// Placed says that a person chose the Worker, so it is not moved to even out the load.
	Placed bool `json:"placed,omitempty"`
}

// Outlets are the Feeds of a Pipe's first definition.
type Outlets struct {
	Output     uuid.UUID `json:"output,omitzero"`
	Quarantine uuid.UUID `json:"quarantine,omitzero"`
}

// Journal is the Feed that holds the Pipe's decisions.
func (p Pipe) Journal() uuid.UUID { return journalPart.of(p.ID) }

// WritesStore reports whether the Pipe keeps totals in its Store.
func (p Pipe) WritesStore() bool { return p.Operation.Kind == api.OperationWindow }

// LookupStore is the store that the Pipe enriches from, or zero.
func (p Pipe) LookupStore() uuid.UUID {
	if p.WritesStore() {
		return p.Lookup
	}
	return p.Store
}

// CheckShared refuses a second consumer to the Subscription that a Pipe has made for itself.
// Whatever that one took, the Pipe would never see.
func (s State) CheckShared(sub Subscription) error {
	// Members ask at each call, and the id of most Subscriptions shows that it derives from no Pipe's.
	const random = 4
	if sub.ID.Version() == random || isIssued(sub.ID) && sub.ID[partAt]&partMask == 0 {
		return nil
	}
	for p := range s.pipesUsing(sub.ID) {
		if subscriptionPart.of(p.ID) == sub.ID {
			return api.Disallow("Subscription %s is a Pipe's own, and takes no other consumer", sub.Name).
				WithRemedy("create another Subscription from the same Feed")
		}
	}
	return nil
}

// Writes reports whether the Pipe appends to a Feed.
func (p Pipe) Writes(feed uuid.UUID) bool {
	return feed == p.Output || feed == p.Quarantine || feed == p.Rejects
}

// InputsOf lists the Feeds that a Pipe reads: its Subscription's, and one that it joins. Those that it writes are left
// out, and so are those that it once wrote, whose records it would give a second time.
func (s State) InputsOf(p Pipe) []Subscribed {
	if p.FollowsStore() {
		return nil
	}
	sub, _ := s.Subscriptions.Get(p.Subscription)
	inputs := slices.DeleteFunc(s.SourcesOf(sub), func(source Subscribed) bool {
		return p.Writes(source.ID) || slices.Contains(p.Abandoned, source.ID)
	})
	if joined, ok := s.Feeds.Get(p.Joined); ok {
		inputs = append(inputs, Subscribed{Feed: joined})
	}
	return inputs
}

// PipeView is the row as the Admin API shows it, before any progress.
func (s State) PipeView(p Pipe) api.Pipe {
	sub, _ := s.Subscriptions.Get(p.Subscription)
	view := api.Pipe{
		ID: p.ID, DomainID: p.Parent, Resource: p.resource(), SubscriptionID: p.Subscription, Subscription: sub.Name,
		Operation: p.Operation.WithDefaults(), Stage: api.PipeDeclared, ComputeEpoch: p.Epoch,
		Owner: s.ownerName(p.Ownership), Declassified: p.Declassified, Warnings: s.storeWarnings(p),
	}
	if feed, ok := s.Feeds.Get(p.Output); ok {
		view.OutputFeedID = &p.Output
		view.OutputFeed = feed.Name
	}
	if feed, ok := s.Feeds.Get(p.Quarantine); ok {
		view.QuarantineFeed = feed.Name
		if view.Operation.Enrichment != nil {
			view.Operation.QuarantineFeedID = &p.Quarantine
		}
	}
	if feed, ok := s.Feeds.Get(p.Rejects); ok {
		view.RejectsFeed = feed.Name
	}
	if feed, ok := s.Feeds.Get(p.Joined); ok {
		view.JoinFeed = feed.Name
	}
	if store, ok := s.StateStores.Get(p.Source); ok {
		view.SourceStore = store.Name
	}
	if store, ok := s.StateStores.Get(p.Lookup); ok {
		view.LookupStore = store.Name
	}
	if store, ok := s.StateStores.Get(p.Store); ok {
		view.OutputStoreID = &p.Store
		view.OutputStore = store.Name
	}
	if p.Paused {
		view.Stage = api.PipePaused
	}
	if p.Worker != "" {
		view.ComputeOwner = &p.Worker
	}
	return view
}

var pipeLabel = label{api.KindPipe, api.ListPipes, "Pipe", "Pipes"}

var pipes = resource[Pipe, api.Pipe]{
	label:  pipeLabel,
	table:  func(s *State) *Table[Pipe] { return &s.Pipes },
	view:   State.PipeView,
	see:    Access.seePipe,
	manage: manageOwned(api.KindPipe),
	uses:   State.pipesUsing,
	renaming: func(s *State, p *Pipe, _ string) error {
		domain, err := s.owningDomain(p.Name)
		p.Parent = domain.ID
		return err
	},
	dropping: (*State).dropPipe,
}

var pipeOperations = []operation{
	change(Access.permitPipe, (*State).definePipe),
	change(func(a Access, c api.PausePipe) error { return a.InDomain(api.Manage, api.KindPipe, c.Name) },
		func(s *State, _ Proposal, c api.PausePipe) (Effect, error) {
			return s.pause("PAUSE PIPE", c.Name, true)
		}),
	change(func(a Access, c api.ResumePipe) error { return a.InDomain(api.Manage, api.KindPipe, c.Name) },
		func(s *State, _ Proposal, c api.ResumePipe) (Effect, error) {
			return s.pause("RESUME PIPE", c.Name, false)
		}),
	change(func(a Access, c api.RetryPipe) error { return a.InDomain(api.Manage, api.KindPipe, c.Name) },
		(*State).retryPipe),
	change(func(a Access, c api.CreateRejects) error { return a.InDomain(api.Manage, api.KindPipe, c.Pipe) },
		(*State).createRejects),
	change(adminOnly, (*State).movePipe),
}

// seePipe goes by the name alone. What a Pipe says of records is withheld apart: see MaySeeRecordsOf.
func (a Access) seePipe(name string) error { return a.needInDomain(api.Read, target{name: name}) }

// Pipe finds an active Pipe, or says that there is none.
func (s State) Pipe(name string) (Pipe, error) { return find(s.Pipes, pipeLabel, name) }

func (s State) pipesUsing(id uuid.UUID) iter.Seq[Pipe] {
	return func(yield func(Pipe) bool) {
		for p := range s.Pipes.All() {
			reads := id == p.Subscription || id == p.Joined || id == p.Source || id == p.Lookup
			uses := id == p.Parent || id == p.Store || reads || p.Writes(id)
			if uses && !yield(p) {
				return
			}
		}
	}
}

// permitPipe lets a Pipe do only what the key that defines it could.
func (a Access) permitPipe(c api.DefinePipe) error {
	feed, store, quarantine := c.Targets()
	err := a.InDomain(api.Manage, api.KindPipe, c.Name)
	if c.Feed != "" {
		err = cmp.Or(err, a.manageFeed(c.Feed), a.On(api.Read, api.KindFeed, c.Feed))
	} else if c.Store == "" {
		err = cmp.Or(err, a.InDomain(api.Manage, api.KindSubscription, c.Subscription),
			a.UseSubscription(c.Subscription), a.onLaterFeedsOf(c.Subscription))
	}
	err = cmp.Or(err, a.readsFurtherSources(c))
	for _, name := range []string{feed, quarantine} {
		if name != "" {
			err = cmp.Or(err, a.On(api.Write, api.KindFeed, name))
		}
	}
	if c.RejectsFeed != "" { // which changes who may read it
		err = cmp.Or(err, a.manageFeed(c.RejectsFeed), a.On(api.Write, api.KindFeed, c.RejectsFeed))
	}
	if c.LookupStore != "" {
		err = cmp.Or(err, a.On(api.Read, api.KindStateStore, c.LookupStore))
	}
	switch {
	case c.Operation.Kind == api.OperationEnrich:
		return cmp.Or(err, a.On(api.Read, api.KindStateStore, store))
	case store != "":
		return cmp.Or(err, a.On(api.Write, api.KindStateStore, store), a.permitTable(c))
	}
	return err
}

// MaySeeRecordsOf reports whether the caller may be shown what a Pipe says about single records, which can quote them.
func (a Access) MaySeeRecordsOf(p Pipe) bool {
	// Only its outputs remember an input that has been dropped.
	denied := func(id uuid.UUID) bool { return a.denied(api.Read, target{name: p.Name, id: id}) }
	return a.readsRejectsFrom(a.rejectSourcesOf(p)) && !slices.ContainsFunc(append(p.links(), p.ID), denied)
}

// onLaterFeedsOf refuses a Domain's Subscription to a key that is denied anything in that Domain.
// The Pipe would stop as soon as such a Feed came.
func (a Access) onLaterFeedsOf(subscription string) error {
	sub, there := a.Subscriptions.Named(subscription)
	domain, _ := a.Domains.Get(sub.Domain)
	inDomain := func(g Grant) bool { return strings.HasPrefix(g.Namespace, domain.Name+".") }
	if there && sub.CoversDomain() && a.hasDenial(api.Read, inDomain) {
		return a.lacks(api.Read, "every Feed that the Domain %s may come to have", domain.Name)
	}
	return nil
}

func (s *State) pause(statement, name string, paused bool) (Effect, error) {
	p, err := s.Pipe(name)
	if err != nil {
		return Effect{}, err
	}
	if p.Paused != paused {
		p.Paused = paused
		put(s, &s.Pipes, p)
	}
	if paused {
		return done(statement, s.PipeView(p), "paused Pipe %s", name)
	}
	return done(statement, s.PipeView(p), "resumed Pipe %s", name)
}

// dropPipe takes along the Subscription and the store that were made for the Pipe, unless another uses them.
func (s *State) dropPipe(p *Pipe) *Fence {
	put(s, &s.Pipes, *p)
	own := func(id uuid.UUID, made part) bool {
		_, shared := first(s.pipesUsing(id))
		return id == made.of(p.ID) && !shared
	}
	fence := s.dropJournal(p.Journal())
	if sub, _ := s.Subscriptions.Get(p.Subscription); own(sub.ID, subscriptionPart) {
		sub.Dropped = true
		put(s, &s.Subscriptions, sub)
	}
	if store, _ := s.StateStores.Get(p.Store); own(store.ID, storePart) {
		store.Dropped = true
		s.putRowset(store)
		fence.Ranges = append(fence.Ranges, s.dropJournal(store.Feed).Ranges...)
	}
	return fence
}
