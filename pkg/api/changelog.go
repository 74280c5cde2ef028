package api

import "github.com/google/uuid"

// ChangeKind says what happened to a row.
type ChangeKind string

// The kinds of Change.
const (
	// ChangeSnapshot is a row that was there before the reader came to its key.
	ChangeSnapshot ChangeKind = "snapshot"
	ChangeInsert   ChangeKind = "insert"
	ChangeUpdate   ChangeKind = "update"
	ChangeDelete   ChangeKind = "delete"
	// ChangeClear removes every row. It has no key.
	ChangeClear ChangeKind = "clear"
)

// Change is one entry of a StateStore's changelog.
type Change struct {
	Kind     ChangeKind `json:"kind"`
	Sequence uint64     `json:"sequence"`
	// IngestTime is that of the mutation or record that made the change.
	IngestTime Nanos  `json:"ingest_time_ns"`
	Key        []byte `json:"key_base64"`
	// Payload is the row afterwards, and Previous the row before. Each is nil if there was none.
	Payload  []byte `json:"payload_base64"`
	Previous []byte `json:"previous_base64"`
	// Cursor resumes just after the Change, on any gateway.
	Cursor Cursor `json:"cursor"`
}

// ReadChanges asks for one page of a StateStore's changelog. Without After it begins
// with a snapshot of the rows. Applying the Changes in order gives an exact copy.
type ReadChanges struct {
	Store string `json:"store"`
	After Cursor `json:"after,omitempty"`
	// NewOnly leaves the snapshot out, and begins with the next change.
	NewOnly bool     `json:"new_only,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Limit defaults to 256.
	Limit *int64 `json:"limit,omitempty"`
	// WaitMillis holds an empty page until something changes, for at most MaxWaitMillis.
	WaitMillis int64 `json:"wait_ms,omitempty"`
}

// ChangePage answers a ReadChanges.
type ChangePage struct {
	StoreID    uuid.UUID `json:"store_id"`
	Changes    []Change  `json:"changes"`
	NextCursor Cursor    `json:"next_cursor"`
	// Sequence is the store's as of NextCursor, and InSnapshot says that the snapshot has rows left after that.
	Sequence   uint64 `json:"sequence"`
	InSnapshot bool   `json:"in_snapshot,omitempty"`
	// CaughtUp says that the snapshot is over, and that no later change is known.
	CaughtUp bool      `json:"caught_up"`
	Warnings []Warning `json:"warnings,omitempty"`
}
