package catalog

import (
	"slices"

	"github.com/google/uuid"
)

// A Domain's Subscription keeps its share of a Feed that has left: the records up to the Cutoff. What is piped into the
// Feed afterwards is no part of that, so the share's origins are written down once the Cutoff is known.

// shareOf is the Share of a Feed that has left the Subscription's Domain, or nil.
func (sub Subscription) shareOf(feed uuid.UUID) *Origins {
	for _, gone := range sub.Departed {
		if gone.Feed == feed {
			return gone.Share
		}
	}
	return nil
}

// settleShares writes down the origins of each share that has its Cutoff and lacks them.
func (s *State) settleShares() {
	s.reviseShares(func(gone MovedFeed) *Origins {
		if gone.Provisional || gone.Share != nil {
			return gone.Share
		}
		return new(s.pruned(s.originsOf(gone.Feed), gone.Feed))
	})
}

// replaceInShares puts what stands for a Feed or a store that is being dropped in place of its id.
func (s *State) replaceInShares(going uuid.UUID, standIn Origins) {
	s.reviseShares(func(gone MovedFeed) *Origins {
		if gone.Share == nil || !slices.Contains(gone.Share.Rows, going) {
			return gone.Share
		}
		return new(s.pruned(gone.Share.with(standIn), going))
	})
}

// narrowShares takes from each share the origins that a DECLASSIFY has taken from its Feed. One share may
// be among the origins of another, so it goes on until none changes.
func (s *State) narrowShares() {
	for last := Change(0); last != s.Change; {
		last = s.Change
		s.reviseShares(s.narrowed)
	}
}

func (s *State) narrowed(gone MovedFeed) *Origins {
	if gone.Share == nil {
		return nil
	}
	had, left := *gone.Share, s.originsOf(gone.Feed)
	kept := Origins{
		Rows:    common(had.Rows, left.Rows),
		Dropped: common(had.Dropped, left.Dropped),
		Denials: common(had.Denials, left.Denials),
	}
	if kept.size() == had.size() {
		return gone.Share
	}
	return &kept
}

func (o Origins) size() int { return len(o.Rows) + len(o.Dropped) + len(o.Denials) }

func common[T comparable](a, b []T) []T {
	return distinct(a, func(value T) bool { return slices.Contains(b, value) })
}

// reviseShares gives each share of an active Feed the origins that revise returns, if those are new.
func (s *State) reviseShares(revise func(MovedFeed) *Origins) {
	for sub := range s.Subscriptions.All() {
		for i, gone := range sub.Departed {
			if !s.Feeds.Has(gone.Feed) {
				continue
			}
			if share := revise(gone); share != gone.Share {
				sub.Departed = slices.Clone(sub.Departed)
				sub.Departed[i].Share = share
				put(s, &s.Subscriptions, sub)
			}
		}
	}
}
