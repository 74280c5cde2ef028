package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"
)

// The limits of StateStores and Indexes.
const (
	MaxNamedKeys   = 10
	MaxTupleValues = 16
	// MaxRowKeyBytes bounds a row's key, and also a tuple and its row's key together.
	MaxRowKeyBytes = 60 << 10
	// MaxRowBytes bounds the payload of a put.
	MaxRowBytes = 4 << 20
	// MaxRows bounds the rows of one page, and the operations or keys of one call.
	MaxRows = 1000
	// MaxRowsBytes bounds the rows of one answer, or of one mutation.
	MaxRowsBytes = 16 << 20
	MaxColumns   = 256
)

// Tombstone names the metadata entry that, set to "true" in any case or to "1", makes a record delete its
// key's row from every StateStore and Index of its Feed.
const Tombstone = "whitewater.tombstone"

// SchemaRegistry is the StateStore in which the published SDKs keep schemas.
const SchemaRegistry = "whitewater.schema.registry"

// StateStores as DROP, DESCRIBE, RENAME and SHOW name them.
const (
	KindStateStore  Kind    = "state_store"
	ListStateStores Listing = "state_stores"
)

// SourceKind says what writes a StateStore's rows.
type SourceKind string

// A StateStore is written by mutations, or holds the latest record of each key of a Feed.
const (
	SourceManual SourceKind = "manual"
	SourceFeed   SourceKind = "feed"
)

// StoreSource is where a StateStore's rows come from. A definition names the Feed,
// and a row gives its id.
type StoreSource struct {
	Kind   SourceKind `json:"kind"`
	Feed   string     `json:"feed,omitempty"`
	FeedID uuid.UUID  `json:"feed_id,omitzero"`
}

// NamedKey is a further way to find a StateStore's rows.
type NamedKey struct {
	Name string `json:"name"`
	// Unique lets only one row hold a tuple, unless the tuple has a null.
	Unique bool `json:"unique"`
	// Extractor is set if the store's source is a Feed. In a manual store only a key that ALTER adds may have one.
	Extractor *Field `json:"extractor"`
}

// ColumnType is what a Column may hold, besides null.
type ColumnType string

// The types of column, and how a row's JSON holds them.
const (
	ColumnString    ColumnType = "string"
	ColumnInteger   ColumnType = "integer"   // a whole number that fits in 64 bits
	ColumnDecimal   ColumnType = "decimal"   // a number, or a string that holds one
	ColumnBoolean   ColumnType = "boolean"   // true or false
	ColumnTimestamp ColumnType = "timestamp" // an RFC 3339 string
	ColumnBytes     ColumnType = "bytes"     // a base64 string
	ColumnAny       ColumnType = "any"       // any JSON; in a key, no object or array
)

// Column is one member of the JSON object that is a row's payload.
type Column struct {
	Name    string     `json:"name"`
	Type    ColumnType `json:"type"`
	NotNull bool       `json:"not_null"`
}

// RowSchema is what every row of a StateStore must look like.
type RowSchema struct {
	Columns []Column `json:"columns"`
	// PrimaryKey, if set, names the columns from which a row's key is made.
	PrimaryKey []string `json:"primary_key,omitempty"`
	// NullableKey lets those columns be null, as the groups of a Pipe's table may be.
	NullableKey bool `json:"nullable_key,omitempty"`
}

// DefineStateStore is DEFINE STATESTORE. It answers with a StateStore.
type DefineStateStore struct {
	Name string `json:"name"`
	// IfNotExists answers with the store as it is, instead of refusing, when the name is taken.
	IfNotExists bool        `json:"if_not_exists,omitempty"`
	Source      StoreSource `json:"source"`
	NamedKeys   []NamedKey  `json:"named_keys,omitempty"`
	Schema      *RowSchema  `json:"schema,omitempty"`
	// ChangelogBytes is how much of its latest changes the store keeps. It
	// defaults to the size of the rows, or 16 MiB if that is more.
	ChangelogBytes int64 `json:"changelog_bytes,omitempty"`
	// Expire, if set, deletes each row that long after it was last written.
	Expire time.Duration `json:"expire_ns,omitempty"`
}

// RebuildStateStore is REBUILD STATESTORE. It builds a Feed-sourced store afresh,
// while the old rows are served, and answers with the StateStore.
type RebuildStateStore struct {
	Name string `json:"name"`
	// Force goes ahead even if rows would be lost because their records have expired.
	Force bool `json:"force,omitempty"`
	// Token, if set, makes a repeated rebuild do nothing.
	Token uuid.UUID `json:"token,omitzero"`
}

// Tag implements Command.
func (DefineStateStore) Tag() string { return "define_state_store" }

// Validate implements Command. The schema is checked by the catalog.
func (c DefineStateStore) Validate() error {
	sourced := c.Source.Kind == SourceFeed
	err := cmp.Or(CheckName(c.Name), checkExpire(c.Expire))
	switch {
	case sourced:
		err = cmp.Or(err, CheckName(c.Source.Feed))
	case c.Source.Kind != SourceManual:
		return Disallow("a StateStore's source cannot be of kind %.40q", c.Source.Kind).WithRemedy("use manual or feed")
	}
	if len(c.NamedKeys) > MaxNamedKeys {
		return Disallow("the StateStore has %d named keys", len(c.NamedKeys)).WithRemedy("keep to %d", MaxNamedKeys)
	}
	if c.ChangelogBytes < 0 || c.ChangelogBytes > 1<<60 {
		return Disallow("a changelog cannot keep %d bytes", c.ChangelogBytes).
			WithRemedy("give a size above zero, or none")
	}
	for i, key := range c.NamedKeys {
		err = cmp.Or(err, key.check(sourced))
		if slices.ContainsFunc(c.NamedKeys[:i], func(other NamedKey) bool { return other.Name == key.Name }) {
			return Disallow("the named key %.80q is declared twice", key.Name).WithRemedy("give each its own name")
		}
	}
	return err
}

func (k NamedKey) check(sourced bool) error {
	if err := checkKeyName(k.Name); err != nil {
		return err
	}
	switch {
	case sourced && k.Extractor == nil:
		return Disallow("the named key %s has no extractor", k.Name).
			WithRemedy("say which field of a record fills it, as in %[1]s = JSON %[1]s", k.Name)
	case sourced:
		return k.Extractor.Check(MaxFieldBytes)
	case k.Extractor != nil:
		return Disallow("the named key %s of a manual StateStore has an extractor", k.Name).
			WithRemedy("leave it out, and give the key's values with each put")
	}
	return nil
}

// Tag implements Command.
func (RebuildStateStore) Tag() string { return "rebuild_state_store" }

// Validate implements Command.
func (c RebuildStateStore) Validate() error { return CheckName(c.Name) }

// RecoverStateStore is RECOVER STATESTORE: RecoverFeed for a manual store's journal. It
// first brings all copies up to the furthest, so only a mutation that neither the
// surviving replica nor any index node has is lost. It answers with a Recovery.
type RecoverStateStore struct {
	Name    string `json:"name"`
	Confirm bool   `json:"confirm,omitempty"`
}

// Tag implements Command.
func (RecoverStateStore) Tag() string { return "recover_state_store" }

// Validate implements Command.
func (c RecoverStateStore) Validate() error { return CheckName(c.Name) }

// StateStore is a durable map from keys to payloads, ordered by key.
type StateStore struct {
	ID       uuid.UUID   `json:"store_id"`
	Name     string      `json:"name"`
	DomainID uuid.UUID   `json:"space_id"`
	Source   StoreSource `json:"source"`
	// Stage is "declared", which means usable, or "dropped".
	Stage          string        `json:"stage"`
	NamedKeys      []NamedKey    `json:"named_keys"`
	Schema         *RowSchema    `json:"schema"`
	ChangelogBytes int64         `json:"changelog_bytes,omitempty"`
	Expire         time.Duration `json:"expire_ns,omitempty"`
	Alteration     Alteration    `json:"alteration,omitzero"`
	CreatedAt      int64         `json:"created_at_ns"`
	// Warnings are those that every answer has.
	Warnings []Warning `json:"warnings,omitempty"`
	// Tenure is given by DESCRIBE and SHOW.
	Tenure
}
