package api

import (
	"cmp"

	"github.com/google/uuid"
)

// Feeds in DESCRIBE and SHOW.
const (
	KindFeed  Kind    = "feed"
	ListFeeds Listing = "feeds"
)

// Feed is an ordered, replicated sequence of keyed records.
type Feed struct {
	ID       uuid.UUID `json:"feed_id"`
	DomainID uuid.UUID `json:"space_id"`
	Resource
	StorageName string `json:"storage_name"`
	Encrypted   bool   `json:"encrypted"`
	ErasedAt    *int64 `json:"erased_at_ns"`
	// LegalHold is part of the protocol, and always nil.
	LegalHold  *struct{}  `json:"legal_hold"`
	Comment    string     `json:"comment,omitempty"`
	Properties Properties `json:"properties,omitempty"`
	// Schema is the Feed's own, and EffectiveSchema takes what that leaves out from its Domain's.
	Schema          *Schema `json:"schema"`
	EffectiveSchema *Schema `json:"effective_schema"`
	// Sealed says that the Feed has ended for good, at LastCursor.
	Sealed bool `json:"sealed"`
	// LastCursor is nil unless the Feed is sealed and had a record.
	LastCursor *Cursor `json:"last_cursor"`
	// HistoryPolicy is the Feed's own, and EffectiveHistoryPolicy takes what that leaves
	// out from its Domain's.
	HistoryPolicy          *HistoryPolicy `json:"history_policy"`
	EffectiveHistoryPolicy HistoryPolicy  `json:"effective_history_policy"`
}

// CreateFeed is CREATE FEED. It answers with a Feed.
type CreateFeed struct {
	Name string `json:"name"`
	// IfNotExists answers with the Feed as it is, instead of refusing, when the name is taken.
	IfNotExists bool `json:"if_not_exists,omitempty"`
	// Encrypted is part of the protocol, and refused as not supported.
	Encrypted  bool       `json:"encrypted,omitempty"`
	Comment    string     `json:"comment,omitempty"`
	Properties Properties `json:"properties,omitempty"`
}

// Tag implements Command.
func (CreateFeed) Tag() string { return "create_feed" }

// Validate implements Command.
func (c CreateFeed) Validate() error {
	return cmp.Or(CheckName(c.Name), CheckNotes(c.Comment, c.Properties))
}

// SealFeed is SEAL FEED. It ends a Feed for good, and answers with the Feed and
// its LastCursor. Sealing it again gives the same answer.
type SealFeed struct {
	Feed string `json:"feed"`
}

// Tag implements Command.
func (SealFeed) Tag() string { return "seal_feed" }

// Validate implements Command.
func (c SealFeed) Validate() error { return CheckName(c.Feed) }
