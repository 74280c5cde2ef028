package api

import (
	"encoding/json"

	"github.com/google/uuid"
)

// The routes of StateStores.
const (
	RouteStoreMutate     = "/v1/state-stores/mutate"
	RouteStoreClear      = "/v1/state-stores/clear"
	RouteStoreLookup     = "/v1/state-stores/lookup"
	RouteStoreLookupMany = "/v1/state-stores/lookup-many"
	RouteStoreGetBy      = "/v1/state-stores/get-by"
	RouteStoreIterate    = "/v1/state-stores/iterate"
	RouteStoreChanges    = "/v1/state-stores/changes"
	RouteStoreSync       = "/v1/state-stores/sync"
	RouteStoreRebuild    = "/v1/state-stores/rebuild"
)

// RowKey names a row: by its key or, if the store has a primary key, by the JSON
// values of those columns.
type RowKey struct {
	Key     []byte            `json:"key_base64,omitempty"`
	Primary []json.RawMessage `json:"primary_key,omitempty"`
}

// OpKind says what a RowOp does.
type OpKind string

// The kinds of RowOp.
const (
	PutRow    OpKind = "put_row"
	DeleteRow OpKind = "delete_row"
	// PatchRow changes a row that is there by its Payload, a JSON merge patch (RFC 7396).
	PatchRow OpKind = "patch_row"
	// AddToRow adds its Amount to the number in its Field. A row or a field that is missing begins at 0.
	AddToRow OpKind = "add"
)

// RowOp changes one row. A put to a store with a primary key needs no RowKey.
type RowOp struct {
	Kind OpKind `json:"kind"`
	RowKey
	Payload []byte `json:"payload_base64"`
	// Field is a member, or one within objects as in stock.oslo. Without one, the payload is the number.
	Field  string      `json:"field,omitempty"`
	Amount json.Number `json:"amount,omitempty"`
	// Named replaces, in a put, all of the row's entries under named keys, and otherwise just those that it names.
	Named []NamedEntry `json:"named,omitempty"`
	// IfAbsent refuses the mutation if there is such a row.
	IfAbsent bool `json:"if_absent,omitempty"`
	// IfUnchangedSince refuses the mutation unless the row is there, and was last
	// written at or before that sequence.
	IfUnchangedSince *uint64 `json:"if_unchanged_since,omitempty"`
}

// NamedEntry is the one tuple under which a named key finds a row.
type NamedEntry struct {
	Name   string  `json:"name"`
	Values []Value `json:"values"`
}

// Mutate changes a manual StateStore by one Op, or by up to MaxRows Ops of which
// all or none take effect. A clear has neither.
type Mutate struct {
	Store string `json:"store"`
	// MutationID makes a retry safe: for a day, a store takes each id once.
	MutationID uuid.UUID `json:"mutation_id"`
	Op         *RowOp    `json:"op,omitempty"`
	Ops        []RowOp   `json:"ops,omitempty"`
	// Series, if set, takes the place of MutationID, for ever: the store passes over a mutation unless its Step is
	// above the last that it took or refused in that Series. Such a mutation may have no operations.
	Series string `json:"series,omitempty"`
	Step   uint64 `json:"step,omitempty"`
}

// Mutated acknowledges a Mutate.
type Mutated struct {
	StoreID    uuid.UUID `json:"store_id"`
	MutationID uuid.UUID `json:"mutation_id"`
	// Sequence is that of the last operation. Each takes the next one.
	Sequence uint64 `json:"sequence"`
	// Deduplicated says that an earlier attempt made the change.
	Deduplicated bool `json:"deduplicated"`
	// LaterStep is the last Step of the mutation's Series, if that is above the mutation's own.
	LaterStep uint64 `json:"later_step,omitempty"`
	// Values has the sum that each AddToRow left, in order.
	Values []Value `json:"values,omitempty"`
}

// The default and the greatest wait of a strict read.
const (
	DefaultStrictMillis = 500
	MaxStrictMillis     = 2000
)

// Strictness says whether a read waits for a Feed. A read of a manual store sees
// every acknowledged mutation either way.
type Strictness struct {
	// Strict waits until every record acknowledged before the call is reflected,
	// and fails with IndexBehind if that takes more than WaitMillis.
	Strict     bool   `json:"strict"`
	WaitMillis *int64 `json:"wait_ms,omitempty"`
}

// StoreRead is what all reads of a StateStore say.
type StoreRead struct {
	Store string `json:"store"`
	// Columns, if set, cuts each payload down to those columns of the store's schema.
	Columns []string `json:"columns,omitempty"`
	Strictness
}

// Freshness says how far the copy that answered had come.
type Freshness struct {
	StoreID    uuid.UUID `json:"store_id"`
	AppliedSeq uint64    `json:"applied_seq"`
	// CommittedSeq is the least sequence that the store is known to be heading for.
	CommittedSeq uint64 `json:"committed_seq"`
	Behind       bool   `json:"behind"`
	ServedBy     string `json:"served_by"`
}

// StoreRow is one row of a StateStore.
type StoreRow struct {
	Key     []byte `json:"key_base64"`
	Payload []byte `json:"payload_base64"`
	// Sequence is the one that last wrote the row, and AppliedCursor the same in 20 digits.
	Sequence      uint64 `json:"applied_seq"`
	AppliedCursor string `json:"applied_cursor"`
}

// UnfitRecord is the latest record of a key, which broke a column, a field's type or a limit, or lost a unique claim.
type UnfitRecord struct {
	Key    []byte `json:"key_base64"`
	Reason string `json:"reason"`
	Cursor Cursor `json:"cursor"`
}

// Err is the UnfitRecord as the failure of a read of its key.
func (u UnfitRecord) Err() error {
	return Errorf(RecordUnfit, "the key %.80q has no row, since its latest record does not fit: %s", u.Key, u.Reason).
		WithRemedy("append one that does, or a tombstone")
}

// Lookup asks for one row.
type Lookup struct {
	StoreRead
	RowKey
}

// LookedUp answers a Lookup. Payload and AppliedCursor are nil unless Found.
type LookedUp struct {
	Found         bool    `json:"found"`
	Payload       []byte  `json:"payload_base64"`
	AppliedCursor *string `json:"applied_cursor"`
	// RowSeq is the sequence that last wrote the row.
	RowSeq uint64 `json:"row_seq,omitempty"`
	// Unfit is set if the key has no row because its latest record could not be one.
	Unfit *UnfitRecord `json:"unfit,omitempty"`
	Freshness
	Warnings []Warning `json:"warnings,omitempty"`
}

// LookupMany asks for up to MaxRows rows, as they were at one moment.
type LookupMany struct {
	StoreRead
	Keys []RowKey `json:"keys"`
}

// LookedUpMany has a row for each key, in order, which is nil if there is none.
type LookedUpMany struct {
	Rows []*StoreRow `json:"rows"`
	// Unfit has the keys that have none because their latest record could not be one.
	Unfit []UnfitRecord `json:"unfit,omitempty"`
	Freshness
	Warnings []Warning `json:"warnings,omitempty"`
}

// PageToken resumes a query just after one of its pages. It is opaque.
type PageToken string

// GetBy asks a named key for the rows with a tuple, or for those whose first value
// lies between two bounds, of which one may be open. An open range leaves out null.
type GetBy struct {
	StoreRead
	NamedKey string  `json:"named_key"`
	Values   []Value `json:"values,omitempty"`
	Lower    *Bound  `json:"lower,omitempty"`
	Upper    *Bound  `json:"upper,omitempty"`
	// Limit defaults to 64.
	Limit *int64 `json:"limit,omitempty"`
	// After is the previous page's Next, or empty for the first. A caller that sets
	// it gets a shorter page where others get an error for too many bytes.
	After *PageToken `json:"after,omitempty"`
	RowOptions
}

// GotBy answers a GetBy, in order of tuple and then key.
type GotBy struct {
	Rows []StoreRow `json:"rows"`
	// Next is nil on the last page.
	Next *PageToken `json:"next"`
	// Count is set if it was asked for.
	Count *int64 `json:"count,omitempty"`
	Freshness
	Warnings []Warning `json:"warnings,omitempty"`
}

// Iterate asks for a page of the rows that meet all of its conditions, in key order.
type Iterate struct {
	StoreRead
	// AfterKey is the NextKey of the page before. In Reverse, the page holds the keys below it.
	AfterKey []byte `json:"after_key_base64,omitempty"`
	Prefix   []byte `json:"prefix_base64,omitempty"`
	// Leading gives the JSON values of the first columns of the primary key.
	Leading []json.RawMessage `json:"leading,omitempty"`
	// From is inclusive, and To exclusive. Each may give only leading columns.
	From RowKey `json:"from,omitzero"`
	To   RowKey `json:"to,omitzero"`
	// Limit defaults to 256.
	Limit *int64 `json:"limit,omitempty"`
	RowOptions
}

// Iterated answers an Iterate. Pages do not share a snapshot.
type Iterated struct {
	StoreID uuid.UUID  `json:"store_id"`
	Rows    []StoreRow `json:"rows"`
	// NextKey is the next page's AfterKey, or nil. NextAfterKey repeats it.
	NextKey      []byte `json:"next_key_base64"`
	NextAfterKey []byte `json:"next_after_key_base64"`
	PinnedSeq    uint64 `json:"pinned_seq"`
	Behind       bool   `json:"behind"`
	ServedBy     string `json:"served_by"`
	// Count is set if it was asked for.
	Count    *int64    `json:"count,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// SyncStore waits a little for a Feed-sourced store to reach its Feed's end. On
// the rebuild route it first does what RebuildStateStore does.
type SyncStore struct {
	Store string    `json:"store"`
	Token uuid.UUID `json:"token,omitzero"`
	Force bool      `json:"force,omitempty"`
}

// Synced answers a SyncStore.
type Synced struct {
	StoreID uuid.UUID `json:"store_id"`
	// Applied counts the records taken during the call.
	Applied uint64 `json:"applied"`
	// Frontier is the Cursor of the last record taken so far.
	Frontier *Cursor   `json:"frontier"`
	Complete bool      `json:"complete"`
	Warnings []Warning `json:"warnings,omitempty"`
}
