package api

import "net/http"

// Code names the kind of an Error. Programs branch on it; it never changes
// meaning between releases.
type Code string

// The request itself is at fault.
const (
	InvalidRequest   Code = "request.invalid"
	TooLarge         Code = "request.too_large"
	RequestConflict  Code = "request.conflict"
	UnknownRoute     Code = "route.not_found"
	WrongMethod      Code = "route.wrong_method"
	Unauthorized     Code = "auth.refused"
	SyntaxError      Code = "wcl.syntax"
	InvalidName      Code = "name.invalid"
	InvalidCursor    Code = "cursor.invalid"
	CursorExpired    Code = "cursor.expired"
	AlreadyExists    Code = "resource.taken"
	NotFound         Code = "resource.not_found"
	UnknownStream    Code = "stream.not_found"
	NotAllowed       Code = "operation.not_allowed"
	NotSupported     Code = "operation.not_supported"
	StaleEpoch       Code = "stale_epoch"
	StaleSequence    Code = "writer.stale_sequence"
	SequenceGap      Code = "writer.sequence_gap"
	SequenceReused   Code = "writer.sequence_reused"
	FeedSealed       Code = "feed.sealed"
	LeaseBusy        Code = "lease.busy"
	StaleLease       Code = "lease.stale_lease"
	LeaseCapacity    Code = "lease.capacity"
	Conflict         Code = "conflict"
	ProgressTooLarge Code = "too_large"
	ProducerExpired  Code = "producer.expired"
	ProducerDisorder Code = "producer.out_of_order"
)

// The Riverbed cannot serve the request now, or cannot say whether it did.
const (
	Overloaded         Code = "overloaded"
	Unavailable        Code = "unavailable"
	DiskFull           Code = "storage.disk_full"
	Damaged            Code = "storage.damaged"
	ControlUnavailable Code = "control.unavailable"
	AmbiguousCommit    Code = "ambiguous_commit"
	Internal           Code = "internal"
)

// The refusals of a Domain's Quota.
const (
	// RateLimited is for a rate, and comes with a time to wait.
	RateLimited Code = "quota.rate_limited"
	// QuotaExceeded is for stored bytes and Feeds, which no wait mends.
	QuotaExceeded Code = "quota.exceeded"
)

// The refusals of StateStores and Indexes.
const (
	StoreConflict    Code = "state_store.conflict"
	StoreTooLarge    Code = "state_store.too_large"
	StoreUnavailable Code = "state_store.unavailable"
	StoreAmbiguous   Code = "state_store.ambiguous_commit"
	ConditionFailed  Code = "state_store.condition_failed"
	UniqueCollision  Code = "state_store.unique_collision"
	RecordUnfit      Code = "state_store.record_unfit"
	SchemaViolation  Code = "schema.violation"
	SourceLost       Code = "source.lost"
	RightLost        Code = "owner.right_lost"
	ChangesExpired   Code = "changelog.expired"
	IndexNotFound    Code = "index_not_found"
	IndexNotReady    Code = "index_not_ready"
	IndexBehind      Code = "index_behind"
)

// The client library's own refusals, which never cross the wire.
const (
	BufferFull      Code = "producer.buffer_full"
	ProducerClosed  Code = "producer.closed"
	BlockedCallback Code = "producer.blocked_callback"
)

type meaning struct {
	status  int
	outcome Outcome
}

// The Riverbed's own passing trouble is always a 503: the published SDKs stop for good on a 429.
var catalogue = map[Code]meaning{
	InvalidRequest:     {http.StatusBadRequest, Refused},
	TooLarge:           {http.StatusRequestEntityTooLarge, Refused},
	RequestConflict:    {http.StatusConflict, Refused},
	UnknownRoute:       {http.StatusNotFound, Refused},
	WrongMethod:        {http.StatusMethodNotAllowed, Refused},
	Unauthorized:       {http.StatusUnauthorized, Refused},
	SyntaxError:        {http.StatusBadRequest, Refused},
	InvalidName:        {http.StatusBadRequest, Refused},
	InvalidCursor:      {http.StatusBadRequest, Refused},
	CursorExpired:      {http.StatusBadRequest, Refused},
	AlreadyExists:      {http.StatusBadRequest, Refused},
	NotFound:           {http.StatusBadRequest, Refused},
	UnknownStream:      {http.StatusNotFound, Refused},
	NotAllowed:         {http.StatusBadRequest, Refused},
	NotSupported:       {http.StatusBadRequest, Refused},
	StaleEpoch:         {http.StatusConflict, Refused},
	StaleSequence:      {http.StatusConflict, Refused},
	SequenceGap:        {http.StatusConflict, Refused},
	SequenceReused:     {http.StatusConflict, Refused},
	FeedSealed:         {http.StatusConflict, Refused},
	LeaseBusy:          {http.StatusConflict, Refused},
	StaleLease:         {http.StatusConflict, Refused},
	LeaseCapacity:      {http.StatusConflict, Refused},
	Conflict:           {http.StatusConflict, Refused},
	ProgressTooLarge:   {http.StatusConflict, Refused},
	ProducerExpired:    {http.StatusConflict, Refused},
	ProducerDisorder:   {http.StatusServiceUnavailable, TryAgain},
	BufferFull:         {http.StatusServiceUnavailable, TryAgain},
	ProducerClosed:     {http.StatusBadRequest, Refused},
	BlockedCallback:    {http.StatusBadRequest, Refused},
	Overloaded:         {http.StatusServiceUnavailable, TryAgain},
	Unavailable:        {http.StatusServiceUnavailable, TryAgain},
	DiskFull:           {http.StatusServiceUnavailable, TryAgain},
	Damaged:            {http.StatusServiceUnavailable, TryAgain},
	ControlUnavailable: {http.StatusServiceUnavailable, Unknown},
	AmbiguousCommit:    {http.StatusServiceUnavailable, Unknown},
	StoreConflict:      {http.StatusConflict, Refused},
	StoreTooLarge:      {http.StatusRequestEntityTooLarge, Refused},
	StoreUnavailable:   {http.StatusServiceUnavailable, TryAgain},
	StoreAmbiguous:     {http.StatusServiceUnavailable, Unknown},
	ConditionFailed:    {http.StatusConflict, Refused},
	UniqueCollision:    {http.StatusConflict, Refused},
	RecordUnfit:        {http.StatusConflict, Refused},
	SchemaViolation:    {http.StatusBadRequest, Refused},
	SourceLost:         {http.StatusConflict, Refused},
	RightLost:          {http.StatusConflict, Refused},
	ChangesExpired:     {http.StatusConflict, Refused},
	IndexNotFound:      {http.StatusNotFound, Refused},
	IndexNotReady:      {http.StatusConflict, TryAgain},
	IndexBehind:        {http.StatusConflict, TryAgain},
	RateLimited:        {http.StatusTooManyRequests, TryAgain},
	QuotaExceeded:      {http.StatusConflict, Refused},
	Internal:           {http.StatusInternalServerError, Unknown},
}

// Status is the HTTP status that carries the code.
func (c Code) Status() int { return c.meaning().status }

// Outcome is what the code usually says of the request's effect.
func (c Code) Outcome() Outcome { return c.meaning().outcome }

// Error makes a Code a target for errors.Is: errors.Is(err, api.NotFound).
func (c Code) Error() string { return string(c) }

func (c Code) meaning() meaning {
	if known, ok := catalogue[c]; ok {
		return known
	}
	return catalogue[Internal]
}
