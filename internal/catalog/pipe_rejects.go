package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A rejects Feed holds records as they came, so it is no more open than their source, and is no news to a Domain's
// Subscriptions. Both outlast its Pipe, as its records do.

// Rejects marks a Feed that Pipes have sent rejects to.
type Rejects struct {
	// Sources are what those Pipes read. The slice is never changed in place.
	Sources []RejectSource `json:"sources"`
	// Pipe is the last for which it was made, or kept from a predecessor. It is zero if definitions named the Feed.
	Pipe uuid.UUID `json:"pipe,omitzero"`
}

// RejectSource is a Feed, a StateStore or a Domain. Its Name counts once it has been dropped.
type RejectSource struct {
	ID     uuid.UUID `json:"id"`
	Name   string    `json:"name"`
	Domain bool      `json:"domain,omitempty"`
}

// rejectSourcesOf lists all whose records a Pipe may reject.
func (s State) rejectSourcesOf(p Pipe) (sources []RejectSource) {
	if sub, _ := s.Subscriptions.Get(p.Subscription); !p.FollowsStore() {
		source, _ := s.metaByID(sub.Parent)
		sources = append(sources, RejectSource{ID: sub.Parent, Name: source.Name, Domain: sub.CoversDomain()})
	}
	for _, id := range p.furtherSources() {
		source, _ := s.provenanceOf(id)
		sources = append(sources, RejectSource{ID: id, Name: source.Name})
	}
	return sources
}

// readsRejectsFrom reports whether the caller may read the sources, and theirs if they hold rejects in turn.
func (a Access) readsRejectsFrom(sources []RejectSource) bool {
	seen := map[uuid.UUID]bool{}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		source := queue[0]
		if row, ok := a.metaByID(source.ID); ok {
			source.Name = row.Name
		}
		t := target{name: source.Name, id: source.ID}
		if source.Domain {
			t = target{name: source.Name + ".*", spanning: source.Name}
		}
		if !a.granted(api.Read, t) {
			return false
		}
		if feed, _ := a.Feeds.Get(source.ID); feed.Rejects != nil && !seen[feed.ID] {
			seen[feed.ID] = true
			queue = append(queue, feed.Rejects.Sources...)
		}
	}
	return true
}

// markRejects has a Pipe's rejects Feed remember the Pipe's sources.
func (s *State) markRejects(p Pipe, madeFor uuid.UUID) {
	feed, _ := s.Feeds.Get(p.Rejects)
	sources := s.rejectSourcesOf(p)
	if feed.Rejects != nil {
		sources = slices.Concat(feed.Rejects.Sources, sources)
	}
	feed.Rejects = &Rejects{Sources: distinct(sources, func(RejectSource) bool { return true }), Pipe: madeFor}
	put(s, &s.Feeds, feed)
}

// useForRejects marks the Feed that a definition names. It returns what to add to the statement's message.
func (s *State) useForRejects(p Pipe) (note string, _ error) {
	feed, _ := s.Feeds.Get(p.Rejects)
	if s.SchemaOf(feed.ID) != nil {
		return "", api.Disallow("Feed %s has a schema, which a reject need not fit", feed.Name).
			WithRemedy("name another Feed, or run DROP SCHEMA on this one")
	}
	for other := range s.pipesUsing(feed.ID) {
		if other.Rejects != feed.ID {
			return "", api.Disallow("Feed %s takes the outputs of a Pipe", feed.Name).
				WithRemedy("give rejects a Feed of their own")
		}
	}
	if _, subscribed := first(s.Subscriptions.Under(feed.Parent)); subscribed && feed.Rejects == nil {
		note = fmt.Sprintf("; Subscriptions from its Domain no longer deliver Feed %s", feed.Name)
	}
	s.markRejects(p, uuid.Nil)
	return note, nil
}

// isPartOfPipe reports whether a Feed was made for a Pipe that is still in its Domain. It then costs no quota, and
// the Pipe's owner needs no right to it, so that no record can stop the Pipe.
func (s State) isPartOfPipe(feed Feed) bool {
	if feed.Rejects == nil {
		return false
	}
	pipe, _ := s.Pipes.Get(feed.Rejects.Pipe)
	return !pipe.Dropped && pipe.Rejects == feed.ID && pipe.Parent == feed.Parent
}

func (s *State) createRejects(p Proposal, c api.CreateRejects) (Effect, error) {
	const statement = "CREATE REJECTS"
	pipe, err := s.Pipe(c.Pipe)
	if err != nil {
		return Effect{}, err
	}
	if pipe.Rejects == uuid.Nil {
		name, err := s.nameForRejects(pipe)
		if err == nil && s.Feeds.idOf(name) == uuid.Nil {
			feed := Feed{Meta: p.newRow(name, pipe.Parent), Attached: s.Revision + 1}
			err = s.placeFeed(feed, ForRecords, p.Placement)
		}
		if err != nil {
			return Effect{}, err
		}
		pipe.Rejects = s.Feeds.idOf(name)
		put(s, &s.Pipes, pipe)
		s.markRejects(pipe, pipe.ID)
	}
	view := s.PipeView(pipe)
	return done(statement, view, "Pipe %s keeps its rejects in Feed %s", c.Pipe, view.RejectsFeed)
}

// nameForRejects is NAME.rejects unless that is another's, too long or in another Domain. A predecessor's Feed
// is taken over.
func (s State) nameForRejects(pipe Pipe) (string, error) {
	const attempts = 1000
	for n := range attempts {
		suffix := ".rejects"
		if n > 0 {
			suffix = fmt.Sprint("_rejects", n)
		}
		name := strings.TrimRight(pipe.Name[:min(len(pipe.Name), api.MaxNameBytes-len(suffix))], "._-") + suffix
		holder, taken := s.Feeds.Named(name)
		if s.DomainOfName(name).ID == pipe.Parent && (!taken || s.mayTakeOver(pipe, holder)) {
			return name, nil
		}
	}
	return "", api.Disallow("no name is free for the rejects of Pipe %s", pipe.Name).
		WithRemedy("give it a Feed, with CREATE OR REPLACE PIPE and REJECTS TO FEED")
}

func (s State) mayTakeOver(pipe Pipe, feed Feed) bool {
	_, used := first(s.pipesUsing(feed.ID))
	if used || feed.Rejects == nil || feed.Phase != Open || feed.Parent != pipe.Parent {
		return false
	}
	pipe.Rejects = feed.ID
	put(&s, &s.Pipes, pipe)
	sub, _ := s.Subscriptions.Get(pipe.Subscription)
	if sub.Parent == feed.ID || (Access{State: s}).checkLoop(pipe) != nil {
		return false
	}
	return pipe.Owner == uuid.Nil || s.accessOf(pipe.Owner).may(api.Read, feed.target())
}

func (s *State) retryPipe(_ Proposal, c api.RetryPipe) (Effect, error) {
	const statement = "RETRY PIPE"
	pipe, err := s.Pipe(c.Name)
	if err != nil {
		return Effect{}, err
	}
	if pipe.Rejects == uuid.Nil {
		return done(statement, s.PipeView(pipe), "Pipe %s has no rejects", c.Name)
	}
	pipe.Retries++
	pipe.Forced = c.Force
	put(s, &s.Pipes, pipe)
	if pipe.Paused {
		return done(statement, s.PipeView(pipe), "Pipe %s will retry its rejects once it is resumed", c.Name)
	}
	return done(statement, s.PipeView(pipe), "Pipe %s is retrying its rejects", c.Name)
}

// FillsRows reports whether a StateStore or an Index keeps the latest records of a Feed, or of one that it leads to.
func (s State) FillsRows(feed uuid.UUID) bool {
	return slices.ContainsFunc(s.builtFrom(feed), func(row Meta) bool {
		rowset, ok := s.Rowset(row.ID)
		return ok && !rowset.Manual
	})
}
