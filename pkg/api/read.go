package api

import "github.com/google/uuid"

// Cursor is an opaque place in one Feed. A read that is given a record's Cursor
// resumes just after that record, on any gateway, at any later time.
type Cursor string

// Record is one committed record of a Feed.
type Record struct {
	Cursor     Cursor            `json:"cursor"`
	MessageID  uuid.UUID         `json:"message_id"`
	ProducerID uuid.UUID         `json:"producer_id"`
	Sequence   uint64            `json:"sequence"`
	EventTime  Nanos             `json:"event_time_ns"`
	IngestTime Nanos             `json:"ingest_time_ns"`
	Key        []byte            `json:"key_base64"`
	Payload    []byte            `json:"payload_base64"`
	Metadata   map[string][]byte `json:"metadata_base64"`
	Source     Source            `json:"source"`
	// Traceparent names the span that committed the record, if its write was traced.
	Traceparent Traceparent `json:"traceparent,omitempty"`
}

// Source names the Feed that a Record was read from.
type Source struct {
	// FeedName is the last segment of FullFeedName.
	FeedName     string    `json:"feed_name"`
	FullFeedName string    `json:"full_feed_name"`
	FeedID       uuid.UUID `json:"feed_id"`
}

// Fetch asks for one page of a Feed and leaves no state behind.
type Fetch struct {
	Feed string `json:"feed"`
	// After is exclusive. Empty means the start of the Feed.
	After Cursor `json:"after,omitempty"`
	// Limit defaults to 100 and is capped at MaxPageRecords.
	Limit int64 `json:"limit,omitempty"`
	// Tail takes the last records instead of the first.
	Tail bool `json:"tail,omitempty"`
	// NewOnly returns no records, only the Cursor of the Feed's end.
	NewOnly bool `json:"new_only,omitempty"`
	// WaitMillis holds an empty page until a record arrives, for at most
	// MaxWaitMillis.
	WaitMillis int64 `json:"wait_ms,omitempty"`
	// AfterEventTime keeps only records with that event time or a later one.
	AfterEventTime *Nanos `json:"after_event_time_ns,omitempty"`
}

// Page answers a Fetch.
type Page struct {
	Records []Record `json:"records"`
	// NextCursor resumes after the page. It is nil at the start of an empty Feed.
	NextCursor *Cursor `json:"next_cursor"`
	// Sealed says that the Feed is sealed and no record follows this page, ever.
	Sealed bool `json:"sealed,omitempty"`
}

// StreamRead asks for a Feed's records as one binary stream.
type StreamRead struct {
	Feed  string `json:"feed"`
	After Cursor `json:"after,omitempty"`
	// Follow keeps the stream open for new records, until the Feed is sealed. Without
	// it the stream ends where the Feed ended when it was asked for.
	Follow bool `json:"follow,omitempty"`
}
