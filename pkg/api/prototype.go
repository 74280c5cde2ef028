package api

import "github.com/google/uuid"

// The prototype routes, which need no Domain, Feed or Writer to be created first.
const (
	RouteStreams        = "/v1/streams"
	RouteStreamDescribe = "/v1/streams/describe"
	RouteStreamRecords  = "/v1/records"
)

// PrototypeDomain owns the Feeds behind the prototype streams.
const PrototypeDomain = "prototype"

// StreamName names a prototype stream, as in /shop/orders.
type StreamName struct {
	Name string `json:"name"`
}

// Stream is a prototype stream, and how many records it has.
type Stream struct {
	Name    string `json:"name"`
	Records uint64 `json:"records"`
}

// StreamAppend appends one record to a prototype stream, which it creates if need
// be. A producer starts at any Sequence and then counts up by one.
type StreamAppend struct {
	Stream     string    `json:"stream"`
	ProducerID uuid.UUID `json:"producer_id"`
	Sequence   uint64    `json:"sequence"`
	MessageID  uuid.UUID `json:"message_id,omitzero"`
	Content
	// TimestampMillis is another way to give the event time.
	TimestampMillis *int64 `json:"timestamp_ms,omitempty"`
}

// StreamAppended acknowledges a StreamAppend.
type StreamAppended struct {
	Cursor       Cursor    `json:"cursor"`
	MessageID    uuid.UUID `json:"message_id"`
	Deduplicated bool      `json:"deduplicated"`
}
