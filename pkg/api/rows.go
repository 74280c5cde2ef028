package api

import "github.com/google/uuid"

// Status says whether a resource is in use.
type Status string

// The statuses of a resource.
const (
	Active  Status = "active"
	Dropped Status = "dropped"
)

// Resource holds what every catalog row shows.
type Resource struct {
	Name      string `json:"name"`
	Status    Status `json:"status"`
	CreatedAt int64  `json:"created_at_ns"`
}

// Domain owns the Feeds whose names begin with its own.
type Domain struct {
	ID uuid.UUID `json:"space_id"`
	Resource
}

// Feed is an ordered, replicated sequence of keyed records.
type Feed struct {
	ID       uuid.UUID `json:"feed_id"`
	DomainID uuid.UUID `json:"space_id"`
	Resource
	StorageName string `json:"storage_name"`
	Encrypted   bool   `json:"encrypted"`
	ErasedAt    *int64 `json:"erased_at_ns"`
}

// Writer is a named, fenceable right to append to one Feed.
type Writer struct {
	ID     uuid.UUID `json:"writer_id"`
	FeedID uuid.UUID `json:"feed_id"`
	Resource
	SessionEpoch       uint64            `json:"session_epoch"`
	SessionActive      bool              `json:"session_active"`
	NextSequence       uint64            `json:"next_sequence"`
	RangeNextSequences map[string]uint64 `json:"range_next_sequences"`
}

// WriterSequence answers ALLOCATE WRITER SEQUENCE.
type WriterSequence struct {
	WriterID     uuid.UUID `json:"writer_id"`
	FeedID       uuid.UUID `json:"feed_id"`
	SessionEpoch uint64    `json:"session_epoch"`
	Sequence     uint64    `json:"sequence"`
}
