package api

import "github.com/google/uuid"

// SplitFeed is SPLIT FEED. It cuts each of the Feed's ranges in two, and answers
// with a Reshaped once that is done.
type SplitFeed struct {
	Feed string `json:"feed"`
}

// Tag implements Command.
func (SplitFeed) Tag() string { return "split_feed" }

// Validate implements Command.
func (c SplitFeed) Validate() error { return CheckName(c.Feed) }

// MergeFeed is MERGE FEED. It joins the Feed's ranges in pairs, and answers with a
// Reshaped once that is done.
type MergeFeed struct {
	Feed string `json:"feed"`
}

// Tag implements Command.
func (MergeFeed) Tag() string { return "merge_feed" }

// Validate implements Command.
func (c MergeFeed) Validate() error { return CheckName(c.Feed) }

// Reshaped says what a split or a merge has made of a Feed.
type Reshaped struct {
	FeedID uuid.UUID `json:"feed_id"`
	// Ranges counts those that take its appends now.
	Ranges int `json:"ranges"`
	// Ended lists the ranges that were replaced. Their records stay readable.
	Ended []uuid.UUID `json:"ended_ranges"`
}
