package catalog

import (
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// SPLIT FEED and MERGE FEED change no row. They go through control's log to settle
// which ranges must end, since a retry is given that same answer.
var reshapeOperations = []operation{
	change(adminOnly, func(s *State, _ Proposal, c api.SplitFeed) (Effect, error) {
		return s.reshaping("SPLIT FEED", c.Feed, func(ranges []Range) []Range {
			return slices.DeleteFunc(ranges, func(r Range) bool { return r.Span.First == r.Span.Last })
		})
	}),
	change(adminOnly, func(s *State, _ Proposal, c api.MergeFeed) (Effect, error) {
		return s.reshaping("MERGE FEED", c.Feed, func(ranges []Range) []Range {
			return ranges[:len(ranges)-len(ranges)%2]
		})
	}),
}

func (s State) reshaping(statement, name string, ending func([]Range) []Range) (Effect, error) {
	feed, err := s.Feed(name)
	if err != nil {
		return Effect{}, err
	}
	if feed.Phase != Open {
		return Effect{}, api.Disallow("Feed %s is sealed, and keeps the ranges that it has", name)
	}
	ranges := s.RangesOf(feed.ID)
	reshaped := api.Reshaped{FeedID: feed.ID, Ranges: len(ranges), Ended: []uuid.UUID{}}
	for _, r := range ending(ranges) {
		reshaped.Ended = append(reshaped.Ended, r.ID)
	}
	const message = "began to replace %d of the %d ranges of Feed %s"
	return done(statement, reshaped, message, len(reshaped.Ended), reshaped.Ranges, name)
}
