package api

import (
	"cmp"

	"github.com/google/uuid"
)

// Readers in DESCRIBE and SHOW.
const (
	KindReader  Kind    = "reader"
	ListReaders Listing = "readers"
)

// The routes of named Readers.
const (
	RouteReaderOpen  = "/v1/readers/open"
	RouteReaderFetch = "/v1/readers/fetch"
	RouteReaderAck   = "/v1/readers/ack"
	RouteReaderClose = "/v1/readers/close"
)

// The headers that carry the rest of a ReaderPage beside its frames. HeaderGap holds JSON.
const (
	HeaderAcknowledged        = "X-Whitewater-Acknowledged-Cursor"
	HeaderRecommendedCapacity = "X-Whitewater-Recommended-Capacity"
	HeaderRetryAfter          = "X-Whitewater-Retry-After-Ms"
	HeaderGap                 = "X-Whitewater-Gap"
)

// MaxReaderCapacity bounds the records of a Reader's page.
const MaxReaderCapacity = 10_000

// Reader is a named, durable place in one Feed, which one session at a time reads from.
type Reader struct {
	ID     uuid.UUID `json:"reader_id"`
	FeedID uuid.UUID `json:"feed_id"`
	Resource
	// Feed is the Feed's present name.
	Feed string `json:"feed"`
	Standing
	Start           Start     `json:"start"`
	Acknowledged    *Cursor   `json:"acknowledged_cursor"`
	Delivered       *Cursor   `json:"delivered_cursor"`
	LastDelivery    *Delivery `json:"last_delivery"`
	SessionEpoch    uint64    `json:"session_epoch"`
	SessionCapacity int       `json:"session_capacity"`
	SessionActive   bool      `json:"session_active"`
	// Owner is the Role that may use it. Without one, it is shared or has yet to be used.
	Owner string `json:"owner,omitempty"`
}

// Standing is how far behind a Reader or a Subscription is. DESCRIBE and SHOW fill it in.
type Standing struct {
	// Lag counts the records that are not yet acknowledged.
	Lag *uint64 `json:"lag"`
	// Gap is the last that expiry has made.
	Gap *Gap `json:"gap,omitempty"`
	// ProgressError says why Lag is nil and the row shows no progress.
	ProgressError string `json:"progress_error,omitempty"`
}

// Delivery is a Reader's last page.
type Delivery struct {
	RequestID uuid.UUID `json:"request_id"`
	Cursor    Cursor    `json:"cursor"`
	Records   int       `json:"records"`
}

// Gap is a stretch of a Feed that expired before it was acknowledged. Delivery has
// gone on from the earliest record that is kept.
type Gap struct {
	FeedID uuid.UUID `json:"feed_id"`
	// After and Through are the ingest times between which records were lost.
	After   Nanos `json:"after_ns"`
	Through Nanos `json:"through_ns"`
}

// CreateReader is CREATE READER. It answers with a Reader. A Start of now is fixed
// by this command.
type CreateReader struct {
	Name  string `json:"name"`
	Feed  string `json:"feed"`
	Start Start  `json:"start,omitzero"`
	// IfNotExists answers with the Reader as it is when the Feed has one of this name.
	IfNotExists bool `json:"if_not_exists,omitempty"`
}

// Tag implements Command.
func (CreateReader) Tag() string { return "create_reader" }

// Validate implements Command.
func (c CreateReader) Validate() error {
	return cmp.Or(CheckName(c.Name), CheckName(c.Feed), c.Start.Validate())
}

// SeekReader is SEEK READER. It answers with the Reader.
type SeekReader struct {
	Reader string `json:"reader"`
	Start  Start  `json:"start"`
}

// Tag implements Command.
func (SeekReader) Tag() string { return "seek_reader" }

// Validate implements Command.
func (c SeekReader) Validate() error { return cmp.Or(CheckName(c.Reader), checkTarget(c.Start)) }

// checkTarget keeps a seek that names no place from going back to the beginning.
func checkTarget(s Start) error {
	if s.Kind == "" {
		return Errorf(InvalidRequest, "the seek names no position").
			WithRemedy("use beginning, now, cursor or timestamp")
	}
	return s.Validate()
}

// ReaderOpen starts a session at the acknowledged Cursor, and fences the one before.
type ReaderOpen struct {
	RequestID uuid.UUID `json:"request_id"`
	Reader    string    `json:"reader"`
	// Capacity, from 1 to MaxReaderCapacity, bounds the records of each page.
	Capacity int `json:"capacity"`
}

// InSession is a request within a Reader's session. By itself, it closes the session.
type InSession struct {
	RequestID    uuid.UUID `json:"request_id"`
	Reader       string    `json:"reader"`
	SessionEpoch uint64    `json:"session_epoch"`
}

// ReaderFetch asks for the records after the last page.
type ReaderFetch struct {
	InSession
	// Limit defaults to the session's capacity, and is capped at it.
	Limit *int64 `json:"limit,omitempty"`
	// AckCursor is acknowledged first.
	AckCursor Cursor `json:"ack_cursor,omitempty"`
	// Received is the delivered Cursor that the caller last got, or empty if that was
	// null. The page follows it, so one that was lost on its way is never skipped.
	Received *Cursor `json:"received_cursor,omitempty"`
	// WaitMillis holds an empty page until a record arrives, for at most MaxWaitMillis.
	WaitMillis int64 `json:"wait_ms,omitempty"`
}

// ReaderAck acknowledges all records through a delivered Cursor.
type ReaderAck struct {
	InSession
	Cursor Cursor `json:"cursor"`
	// Received is as in ReaderFetch.
	Received *Cursor `json:"received_cursor,omitempty"`
}

// ReaderSession answers open, ack and close.
type ReaderSession struct {
	ReaderID     uuid.UUID `json:"reader_id"`
	FeedID       uuid.UUID `json:"feed_id"`
	SessionEpoch uint64    `json:"session_epoch"`
	Capacity     int       `json:"capacity"`
	Delivered    *Cursor   `json:"delivered_cursor"`
	Acknowledged *Cursor   `json:"acknowledged_cursor"`
	Source       Source    `json:"source"`
}

// ReaderPage answers a ReaderFetch.
type ReaderPage struct {
	Records []Record `json:"records"`
	ReaderPageInfo
}

// ReaderPageInfo is all of a ReaderPage but its records.
type ReaderPageInfo struct {
	Delivered           *Cursor `json:"delivered_cursor"`
	Acknowledged        *Cursor `json:"acknowledged_cursor"`
	RecommendedCapacity int     `json:"recommended_capacity"`
	RetryAfterMillis    int     `json:"retry_after_ms"`
	// Gap lies between the page before and this one.
	Gap *Gap `json:"gap,omitempty"`
}

// ReaderTelemetry counts a Reader's calls since it was created.
type ReaderTelemetry struct {
	Traffic
	Opens  uint64 `json:"opens"`
	Closes uint64 `json:"closes"`
}

// Traffic is what Readers and Subscriptions both count.
type Traffic struct {
	Requests     uint64 `json:"requests"`
	Fetches      uint64 `json:"fetches"`
	FetchRecords uint64 `json:"fetch_records"`
	Acks         uint64 `json:"acks"`
	LastOp       string `json:"last_op"`
	LastOpAt     int64  `json:"last_op_at_ns"`
}
