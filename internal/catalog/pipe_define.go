package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *State) definePipe(p Proposal, c api.DefinePipe) (Effect, error) {
	if holder, ok := s.Pipes.Named(c.Name); ok && c.OrReplace {
		return s.replacePipe(p, holder, c)
	} else if ok {
		return pipes.taken(*s, "DEFINE PIPE", holder, c.IfNotExists)
	}
	domain, err := s.owningDomain(c.Name)
	if err != nil {
		return Effect{}, err
	}
	if p.Rules >= RightsFollowData {
		s.settleShares() // of Feeds that moved under Release 1
	}
	before := *s
	pipe := Pipe{Meta: p.newRow(c.Name, domain.ID), Operation: c.Operation.WithDefaults(), Ownership: p.maker(*s)}
	if c, err = s.createPipeParts(p, pipe, c); err != nil {
		return Effect{}, err
	}
	if c, err = s.createTotalsStore(p, pipe, c); err != nil {
		return Effect{}, err
	}
	if err := cmp.Or(p.access(*s).resolvePipeEnds(&pipe, c), s.createJournal(p, pipe.Journal())); err != nil {
		return Effect{}, err
	}
	sub, _ := s.Subscriptions.Get(pipe.Subscription)
	if err := s.CheckShared(sub); err != nil && !p.fromRelease1() {
		return Effect{}, err
	}
	if len(p.Workers) > 0 {
		pipe.Worker = s.loads(p.Workers).lightest()
		pipe.Epoch = 1
	}
	return s.putDefinition(p, before, pipe, c, "defined Pipe "+c.Name)
}

// putDefinition writes a Pipe's row, and judges it by all that it would lead to.
func (s *State) putDefinition(p Proposal, before State, pipe Pipe, c api.DefinePipe, message string) (Effect, error) {
	put(s, &s.Pipes, pipe)
	if c.RejectsFeed != "" {
		note, err := s.useForRejects(pipe)
		if err != nil {
			return Effect{}, err
		}
		message += note
	}
	if err := cmp.Or(p.access(*s).checkLoop(pipe), s.checkShutsNobodyOut(p, before, pipe.ID)); err != nil {
		return Effect{}, err
	}
	message += s.claimSubscription(p.access(*s), pipe.Subscription)
	view := s.PipeView(pipe)
	return done("DEFINE PIPE", view, "%s%s", message, InMessage(view.Warnings))
}

// createPipeParts makes the Subscription of a Pipe that reads a Feed. It returns a command that names it.
func (s *State) createPipeParts(p Proposal, pipe Pipe, c api.DefinePipe) (api.DefinePipe, error) {
	if c.Feed == "" {
		return c, nil
	}
	p.Seed = subscriptionPart.of(pipe.ID)
	c.Subscription = c.Name
	if _, taken := s.Subscriptions.Named(c.Name); taken {
		return c, api.Disallow("the Pipe needs its name for its Subscription, but Subscription %s has it", c.Name).
			WithRemedy("choose another name, or read FROM SUBSCRIPTION %s", c.Name)
	}
	_, err := s.createSubscription(p, api.CreateSubscription{Name: c.Name, Feed: c.Feed, Start: c.Start})
	if own, _ := s.Subscriptions.Get(p.Seed); own.Unclaimed { // the Pipe is its user, and a seek must not take it
		own.Unclaimed = false
		put(s, &s.Subscriptions, own)
	}
	return c, err
}

// resolvePipeEnds resolves what a Pipe reads and writes.
func (a Access) resolvePipeEnds(pipe *Pipe, c api.DefinePipe) error {
	err := a.resolveSources(pipe, c)
	if err != nil {
		return err
	}
	sub, _ := a.Subscriptions.Get(pipe.Subscription)
	output, storeName, quarantine := c.Targets()
	for _, outlet := range []struct {
		id   *uuid.UUID
		name string
	}{{&pipe.Output, output}, {&pipe.Quarantine, quarantine}, {&pipe.Rejects, c.RejectsFeed}} {
		if *outlet.id, err = a.resolveOutput(c.Name, sub, outlet.name); err != nil {
			return err
		}
		if feed, _ := a.Feeds.Get(*outlet.id); feed.Rejects != nil && outlet.id != &pipe.Rejects {
			return api.Disallow("Feed %s is for rejects", outlet.name).WithRemedy("write to another Feed")
		}
	}
	if c.LookupStore != "" {
		if pipe.Lookup, err = a.resolveLookup(c.LookupStore, pipe.Operation); err != nil {
			return err
		}
	}
	switch {
	case storeName == "":
		return nil
	case !pipe.WritesStore():
		pipe.Store, err = a.resolveLookup(storeName, pipe.Operation)
		return err
	}
	store, err := stateStores.find(a.State, storeName)
	pipe.Store = store.ID
	if err != nil {
		return err
	}
	if store.ID == pipe.Lookup {
		return api.Disallow("Pipe %s would look rows up in its own totals", c.Name).WithRemedy("name another store")
	}
	return a.checkTotalsStore(store, pipe.Operation)
}

// resolveLookup finds the store that a Pipe is to enrich from.
func (s State) resolveLookup(name string, op api.Operation) (uuid.UUID, error) {
	store, err := stateStores.find(s, name)
	if err == nil && op.Named == nil && store.HasPrimaryKey() && len(store.Schema.PrimaryKey) > 1 {
		const cause = "the primary key of StateStore %s has %d columns, and one field cannot name a row"
		err = api.Disallow(cause, store.Name, len(store.Schema.PrimaryKey)).
			WithRemedy("look rows up by one of its keys, with NAMED")
	}
	return store.ID, err
}

// resolveOutput finds a Feed that a Pipe is to write. An empty name stands for none.
func (s State) resolveOutput(pipe string, source Subscription, name string) (uuid.UUID, error) {
	if name == "" {
		return uuid.Nil, nil
	}
	feed, err := s.Feed(name)
	if err == nil && feed.ID == source.Parent {
		err = api.Disallow("Pipe %s would form a loop: it reads and writes Feed %s", pipe, name).
			WithRemedy("write to another Feed")
	}
	return feed.ID, err
}

// checkLoop refuses a Pipe whose outputs would come back to it through others.
func (a Access) checkLoop(start Pipe) error {
	readers := map[uuid.UUID][]Pipe{}
	for p := range a.Pipes.All() {
		for _, input := range a.upstreamOf(p) {
			readers[input] = append(readers[input], p)
		}
	}
	seen := map[uuid.UUID]bool{}
	for paths := [][]Pipe{{start}}; len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		var downstream []Pipe
		for _, written := range path[len(path)-1].links() {
			downstream = append(downstream, readers[written]...)
		}
		for _, next := range downstream {
			if next.ID == start.ID {
				return a.errLoop(path)
			}
			if !seen[next.ID] {
				seen[next.ID] = true
				paths = append(paths, append(slices.Clone(path), next))
			}
		}
	}
	return nil
}

// errLoop gives the path only to a caller who may see all of it.
func (a Access) errLoop(path []Pipe) error {
	const remedy = "write to a Feed that none of them reads"
	var names []string
	for _, p := range path {
		if pipes.see(a, p.Name) != nil {
			return api.Disallow("Pipes would form a loop").WithRemedy(remedy)
		}
		names = append(names, p.Name)
	}
	return api.Disallow("Pipes would form a loop: %.1024s, and %s again", strings.Join(names, ", then "), names[0]).
		WithRemedy(remedy)
}

// checkLoopsThrough refuses a Feed's move into a Domain whose Pipes would then close a loop.
func (a Access) checkLoopsThrough(feed uuid.UUID) error {
	for writer := range a.pipesUsing(feed) {
		if err := a.checkLoop(writer); err != nil {
			return err
		}
	}
	return nil
}
