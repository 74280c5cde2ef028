// Package indexrpc holds the calls that the index service answers, and their messages.
package indexrpc

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Any index node with a copy answers these.
const (
	// RowsMutate appends a mutation to the journal, and waits for what comes of it.
	RowsMutate rpc.Route[Mutation, Mutated] = "/rows/mutate"
	// RowsRead reads rows, all as of one sequence.
	RowsRead rpc.Route[RowQuery, Rows] = "/rows/read"
	// RowsChanges reads a StateStore's changelog.
	RowsChanges rpc.Route[ChangeQuery, api.ChangePage] = "/rows/changes"
	// RowsCollisions lists the keys that have lost a unique claim.
	RowsCollisions rpc.Route[CollisionQuery, CollisionPage] = "/rows/collisions"
	// RowsCheckRebuild refuses if rebuilding would lose rows to retention.
	RowsCheckRebuild rpc.Route[RowCall, rpc.Nothing] = "/rows/check-rebuild"
	// RowsCatchUp has a copy that cannot read its Feed take the snapshot of any peer that is further.
	RowsCatchUp rpc.Route[uuid.UUID, rpc.Nothing] = "/rows/level"
	// RowsReport says how those of the listed copies stand that the node has.
	RowsReport rpc.Route[[]uuid.UUID, []CopyReport] = "/rows/report"
	// RowsDigests gives the latest Digests, oldest first, of each listed copy that is following its Feed.
	RowsDigests rpc.Route[[]uuid.UUID, map[uuid.UUID][]Digest] = "/rows/digests"
)

// RowCall says which StateStore or Index a call is for, and how fresh it must be.
type RowCall struct {
	Rowset uuid.UUID `json:"rowset"`
	// Change is that of the caller's catalog row, which the node must have too.
	Change catalog.Change `json:"change"`
	// Strict waits up to Wait for the Feed's end. A manual store is always read there.
	Strict bool          `json:"strict,omitempty"`
	Wait   time.Duration `json:"wait,omitempty"`
	// Lenient answers from wherever the copy has come to when the Wait is over.
	Lenient bool `json:"lenient,omitempty"`
	// Newest prefers a generation that is building to the active one.
	Newest bool `json:"newest,omitempty"`
	// For is the API key, or the Pipe's Domain, on whose share of the node's memory the call draws.
	For uuid.UUID `json:"for,omitzero"`
	// Room, unless zero, is the largest answer that the caller can hold. A larger one is an rpc.RoomError.
	Room int `json:"room,omitempty"`
	// Trace is the caller's span.
	Trace api.Traceparent `json:"trace,omitempty"`
}

// Mutation carries an encoded mutation.Mutation.
type Mutation struct {
	Call    RowCall `json:"call"`
	Encoded []byte  `json:"encoded"`
}

// Mutated answers a Mutation that took effect, now or earlier.
type Mutated struct {
	Sequence     uint64 `json:"sequence"`
	Deduplicated bool   `json:"deduplicated,omitempty"`
	LaterStep    uint64 `json:"later_step,omitempty"`
	// Values are the sums of its adds.
	Values []api.Value `json:"values,omitempty"`
}

// RowQuery asks for the rows of some keys, for some selections, or for neither.
type RowQuery struct {
	Call       RowCall     `json:"call"`
	Keys       [][]byte    `json:"keys,omitempty"`
	Selections []Selection `json:"selections,omitempty"`
	Columns    []string    `json:"columns,omitempty"`
	// MaxBytes, if set, lowers the bound on the answer from api.MaxRowsBytes.
	MaxBytes int `json:"max_bytes,omitempty"`
}

// Selection is the first Limit rows in a span of keys or, if Named is set, in a span
// of that named key's tuples. An Index has just named key 0.
type Selection struct {
	Named *uint8      `json:"named,omitempty"`
	Span  scalar.Span `json:"span"`
	Limit int         `json:"limit"`
	// Only, if set, keeps to those parts of the Span. They are in order, and do not overlap.
	Only []scalar.Span `json:"only,omitempty"`
	api.RowOptions
	// ScanBytes, if set, lowers the bound on what Where and Count read for one page.
	ScanBytes int `json:"scan_bytes,omitempty"`
}

// Rows answers a RowQuery. If it ran out of bytes, it lacks the last Found or Pages.
type Rows struct {
	Progress Progress `json:"progress"`
	// Found is nil for a key that has no row.
	Found []*Row    `json:"found,omitempty"`
	Pages []RowPage `json:"pages,omitempty"`
	// Unfit has those of the keys that have no row because their latest record could not be one.
	Unfit []api.UnfitRecord `json:"unfit,omitempty"`
}

// Row is a row, with the sequence that last wrote it.
type Row struct {
	Key      []byte `json:"k"`
	Payload  []byte `json:"p"`
	Sequence uint64 `json:"s"`
}

// RowPage answers a Selection. If there are More, they lie past Last, in the Selection's direction.
type RowPage struct {
	Rows []Row  `json:"rows,omitempty"`
	Last []byte `json:"last,omitempty"`
	More bool   `json:"more,omitempty"`
	// Paused says that it ended because it had done its share of work.
	Paused bool `json:"paused,omitempty"`
	// Count is how many rows a Selection with Count has passed.
	Count int `json:"count,omitempty"`
	// PassedBytes is what was read, but is not among the Rows.
	PassedBytes int           `json:"passed_bytes,omitempty"`
	Warnings    []api.Warning `json:"warnings,omitempty"`
}

// Progress is how far the copy that answered had come.
type Progress struct {
	Node       string `json:"node"`
	Generation uint64 `json:"generation"`
	Sequence   uint64 `json:"sequence"`
	// Taken counts the generation's own sequences.
	Taken uint64 `json:"taken"`
	// Applied is the Cursor of the last record taken, and Target where the Feed is known to reach.
	Applied *api.Cursor `json:"applied,omitempty"`
	Target  *api.Cursor `json:"target,omitempty"`
	Behind  bool        `json:"behind,omitempty"`
	// Partial says that the copy has yet to reach what its Feed held when it began.
	Partial bool `json:"partial,omitempty"`
	// Problem is why the copy is not following its Feed.
	Problem *api.Error `json:"problem,omitempty"`
	// Warnings say what the copy's rows lack. They go with every answer.
	Warnings []api.Warning `json:"warnings,omitempty"`
}

// ChangeQuery asks for a page of changes. Its Request has a Limit.
type ChangeQuery struct {
	Call    RowCall         `json:"call"`
	Request api.ReadChanges `json:"request"`
}

// CollisionQuery asks for the first Limit collisions in a span of keys.
type CollisionQuery struct {
	Call  RowCall     `json:"call"`
	Span  scalar.Span `json:"span"`
	Limit int         `json:"limit"`
	// Unfit asks for every key whose latest record is no row.
	Unfit bool `json:"unfit,omitempty"`
}

// CollisionPage answers a CollisionQuery. If there are More, they lie past Last.
type CollisionPage struct {
	Total      uint64          `json:"total"`
	Collisions []api.Collision `json:"collisions"`
	More       bool            `json:"more,omitempty"`
	Last       []byte          `json:"last,omitempty"`
}

// CopyReport is one node's view of its copy.
type CopyReport struct {
	Copy   uuid.UUID      `json:"copy"`
	Status api.CopyStatus `json:"status"`
	// Synced is the position that is on the node's disk, and Built says that it is at
	// or past what was once the Feed's end.
	Synced order.Position `json:"synced"`
	Built  bool           `json:"built,omitempty"`
	// Unsynced says that the copy has applied more than that.
	Unsynced bool `json:"unsynced,omitempty"`
	// Filling says that a peer's snapshot is arriving.
	Filling bool `json:"filling,omitempty"`
	// ChangelogBytes is what a store's changelog holds now.
	ChangelogBytes int64 `json:"changelog_bytes,omitempty"`
}

// Digest sums up a copy at one point of its Feed. Copies that have read the same records agree on it.
type Digest struct {
	// Through is the stamp up to which the copy had applied every record.
	Through order.Stamp `json:"through"`
	// AtEnd says that the Feed ended at Through. The copy may then hold later records too, if the Feed has lost them.
	AtEnd bool `json:"at_end,omitempty"`
	// Revision is that of the last alteration that the copy had begun.
	Revision uint64 `json:"revision,omitempty"`
	// LateFor is that of the last one that it had begun after its time.
	LateFor  uint64 `json:"late_for,omitempty"`
	Sequence uint64 `json:"sequence"`
	// Hash is that of the rows and their entries.
	Hash uint64 `json:"hash"`
}
