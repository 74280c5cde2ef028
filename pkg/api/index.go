package api

import (
	"cmp"
	"encoding/json"

	"github.com/google/uuid"
)

// The routes of Indexes.
const (
	RouteIndexQuery  = "/v1/indexes/query"
	RouteIndexDemand = "/v1/admin/demand/indexes"
)

// Indexes as DROP, DESCRIBE, RENAME and SHOW name them.
const (
	KindIndex   Kind    = "index"
	ListIndexes Listing = "indexes"
)

// The settings of an Index.
const (
	CollationBinary     = "binary"
	ConsistencyEventual = "eventual"
	// ConsistencyStrict makes every query strict.
	ConsistencyStrict = "strict"
)

// DefineIndex is CREATE INDEX. It starts the first build, and answers with an Index.
type DefineIndex struct {
	Name string `json:"name"`
	// IfNotExists answers with the Index as it is, instead of refusing, when the name is taken.
	IfNotExists bool    `json:"if_not_exists,omitempty"`
	Feed        string  `json:"feed"`
	Fields      []Field `json:"fields"`
	// Unique leaves a record out if another key's holds its tuple, unless the tuple has a null.
	Unique      bool   `json:"unique,omitempty"`
	Collation   string `json:"collation,omitempty"`
	Consistency string `json:"consistency,omitempty"`
}

// RebuildIndex is REBUILD INDEX. The old generation is served until the new one is
// complete. It answers with the Index.
type RebuildIndex struct {
	Name string `json:"name"`
	// Force goes ahead even if rows would be lost because their records have expired.
	Force bool `json:"force,omitempty"`
}

// RebuildIndexesInDomain is REBUILD INDEXES IN DOMAIN. It answers with a Rebuilt.
type RebuildIndexesInDomain struct {
	Domain string `json:"domain"`
	Force  bool   `json:"force,omitempty"`
}

// Rebuilt names the Indexes that were not building already.
type Rebuilt struct {
	Rebuilt []string `json:"rebuilt"`
}

// GetIndex is GET INDEX. It answers with IndexRows.
type GetIndex struct {
	Index     string    `json:"index"`
	Predicate Predicate `json:"predicate"`
	IndexPaging
}

// Tag implements Command.
func (DefineIndex) Tag() string { return "define_index" }

// Validate implements Command.
func (c DefineIndex) Validate() error {
	err := cmp.Or(CheckName(c.Name), CheckName(c.Feed))
	switch {
	case len(c.Fields) == 0 || len(c.Fields) > MaxTupleValues:
		return Disallow("the Index has %d fields", len(c.Fields)).WithRemedy("give it from 1 to %d", MaxTupleValues)
	case cmp.Or(c.Collation, CollationBinary) != CollationBinary:
		return Disallow("there is no collation %.40q", c.Collation).WithRemedy("use binary")
	case c.Consistency != ConsistencyStrict && cmp.Or(c.Consistency, ConsistencyEventual) != ConsistencyEventual:
		return Disallow("there is no consistency %.40q", c.Consistency).WithRemedy("use eventual or strict")
	}
	for _, field := range c.Fields {
		err = cmp.Or(err, field.Check(MaxFieldBytes))
	}
	return err
}

// Tag implements Command.
func (RebuildIndex) Tag() string { return "rebuild_index" }

// Validate implements Command.
func (c RebuildIndex) Validate() error { return CheckName(c.Name) }

// Tag implements Command.
func (RebuildIndexesInDomain) Tag() string { return "rebuild_indexes_in_domain" }

// Validate implements Command.
func (c RebuildIndexesInDomain) Validate() error { return CheckName(c.Domain) }

// Tag implements Command.
func (GetIndex) Tag() string { return "get_index" }

// Validate implements Command.
func (c GetIndex) Validate() error {
	if len(c.Predicate) != 1 {
		return Errorf(InvalidRequest, "the predicate has %d members", len(c.Predicate)).
			WithRemedy("give it one of exact, prefix, range and open_range")
	}
	return CheckName(c.Index)
}

// Query is the same question as the route asks it.
func (c GetIndex) Query() QueryIndex {
	query := QueryIndex{Index: c.Index, IndexPaging: c.IndexPaging}
	for mode, match := range c.Predicate {
		query.Mode, query.Match = mode, match
	}
	return query
}

// Index holds the latest record of each key of a Feed, ordered by some of its fields.
type Index struct {
	ID          uuid.UUID  `json:"index_id"`
	Name        string     `json:"name"`
	DomainID    uuid.UUID  `json:"space_id"`
	FeedID      uuid.UUID  `json:"feed_id"`
	Fields      []Field    `json:"fields"`
	Collation   string     `json:"collation"`
	Consistency string     `json:"consistency"`
	Unique      bool       `json:"unique"`
	Stage       IndexStage `json:"stage"`
	// AppliedCursor is where the generation became active, or "genesis" if the Feed
	// was empty. It is nil while one is building.
	AppliedCursor *Cursor `json:"applied_cursor"`
	CreatedAt     int64   `json:"created_at_ns"`
	// Warnings are those that every answer has.
	Warnings []Warning `json:"warnings,omitempty"`
	// Tenure is given by DESCRIBE and SHOW.
	Tenure
}

// IndexStage has one of its fields set.
type IndexStage struct {
	Building *Generation `json:"building,omitempty"`
	Active   *Generation `json:"active,omitempty"`
}

// UnmarshalJSON also reads the original server's "declared", as neither.
func (s *IndexStage) UnmarshalJSON(data []byte) error {
	type plain IndexStage
	*s = IndexStage{}
	if data[0] == '"' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

// Generation numbers the builds of an Index, from 1.
type Generation struct {
	Generation uint64 `json:"generation"`
}

// QueryMode says how a Match selects entries.
type QueryMode string

// The modes of a query.
const (
	// ModeExact takes Values, one for each field.
	ModeExact QueryMode = "exact"
	// ModePrefix takes the Leading fields' values, and perhaps the start of the next one's text.
	ModePrefix QueryMode = "prefix"
	// ModeRange takes the Leading fields' values, and both bounds of the next.
	ModeRange QueryMode = "range"
	// ModeOpenRange is ModeRange with one bound. It keeps to values of that bound's type, so it leaves out null.
	ModeOpenRange QueryMode = "open_range"
)

// Match holds the operands of a QueryMode.
type Match struct {
	Values      []Value `json:"values,omitempty"`
	Leading     []Value `json:"leading,omitempty"`
	PartialText *string `json:"partial_text,omitempty"`
	Lower       *Bound  `json:"lower,omitempty"`
	Upper       *Bound  `json:"upper,omitempty"`
}

// Mode is the one that takes the operands which are set.
func (m Match) Mode() QueryMode {
	switch {
	case len(m.Values) > 0:
		return ModeExact
	case m.Lower != nil && m.Upper != nil:
		return ModeRange
	case m.Lower != nil || m.Upper != nil:
		return ModeOpenRange
	}
	return ModePrefix
}

// Predicate has one member: a mode and its operands.
type Predicate map[QueryMode]Match

// IndexPaging is what a query of an Index, or SCAN STATESTORE, says besides what it looks for.
type IndexPaging struct {
	// Limit is from 1 to MaxRows, and defaults to 256.
	Limit *int64 `json:"limit,omitempty"`
	// After is as in GetBy.
	After *PageToken `json:"after,omitempty"`
	RowOptions
	Strictness
}

// QueryIndex asks an Index for a page of rows.
type QueryIndex struct {
	Index string    `json:"index"`
	Mode  QueryMode `json:"mode"`
	Match
	IndexPaging
}

// IndexRow is the latest record of one key.
type IndexRow struct {
	Key     []byte `json:"key_base64"`
	Payload []byte `json:"payload_base64"`
	// Conflicted is never set, since a record that lost a unique claim has no row.
	// InspectCollisions lists those.
	Conflicted bool `json:"conflicted"`
}

// IndexRows answers a query, in order of tuple and then key.
type IndexRows struct {
	Index      string     `json:"index"`
	IndexID    uuid.UUID  `json:"index_id"`
	Generation uint64     `json:"generation"`
	Rows       []IndexRow `json:"rows"`
	// AppliedCursor is that of the last record indexed. TargetCursor is the same
	// unless Behind, and then the furthest that the Feed is known to reach.
	AppliedCursor *Cursor `json:"applied_cursor"`
	TargetCursor  *Cursor `json:"target_cursor"`
	Behind        bool    `json:"behind"`
	// Truncated says that the page is full. Next is nil if no row follows.
	Truncated bool       `json:"truncated"`
	Next      *PageToken `json:"next"`
	ServedBy  string     `json:"served_by"`
	// Count is set if it was asked for.
	Count    *int64    `json:"count,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// IndexTelemetry counts the queries of an Index.
type IndexTelemetry struct {
	IndexCounters
	LastMode    QueryMode `json:"last_mode"`
	LastQueryAt int64     `json:"last_query_at_ns"`
}

// Plus adds the counters, and keeps the later last query.
func (t IndexTelemetry) Plus(u IndexTelemetry) IndexTelemetry {
	t.IndexCounters = t.IndexCounters.Plus(u.IndexCounters)
	if u.LastQueryAt > t.LastQueryAt {
		t.LastMode = u.LastMode
		t.LastQueryAt = u.LastQueryAt
	}
	return t
}

// IndexCounters are the parts of IndexTelemetry that add up.
type IndexCounters struct {
	Queries          uint64 `json:"queries"`
	ExactQueries     uint64 `json:"exact_queries"`
	PrefixQueries    uint64 `json:"prefix_queries"`
	RangeQueries     uint64 `json:"range_queries"`
	RowsReturned     uint64 `json:"rows_returned"`
	TruncatedQueries uint64 `json:"truncated_queries"`
	ServedBehind     uint64 `json:"served_behind"`
}

// Plus adds two sets of counters.
func (c IndexCounters) Plus(d IndexCounters) IndexCounters {
	return IndexCounters{
		Queries:          c.Queries + d.Queries,
		ExactQueries:     c.ExactQueries + d.ExactQueries,
		PrefixQueries:    c.PrefixQueries + d.PrefixQueries,
		RangeQueries:     c.RangeQueries + d.RangeQueries,
		RowsReturned:     c.RowsReturned + d.RowsReturned,
		TruncatedQueries: c.TruncatedQueries + d.TruncatedQueries,
		ServedBehind:     c.ServedBehind + d.ServedBehind,
	}
}

// IndexDemand answers RouteIndexDemand.
type IndexDemand struct {
	Node    string                       `json:"node"`
	Scope   string                       `json:"scope"`
	Indexes []IndexDemandRow             `json:"indexes"`
	Domains map[string]IndexDomainDemand `json:"domains"`
}

// IndexDemandRow is one Index's part of IndexDemand. Telemetry is nil until it has been queried.
type IndexDemandRow struct {
	Index     string          `json:"index"`
	Domain    string          `json:"domain"`
	Stage     string          `json:"stage"`
	Telemetry *IndexTelemetry `json:"telemetry"`
	IndexCounters
}

// IndexDomainDemand sums a Domain's Indexes.
type IndexDomainDemand struct {
	Indexes int `json:"indexes"`
	IndexCounters
}
