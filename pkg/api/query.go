package api

import (
	"encoding/json"
	"slices"
	"strings"
)

// RouteRecordQuery answers a QueryRecords.
const RouteRecordQuery = "/v1/feeds/records/query"

// QueryRecords asks for a page of those of a Feed's records that have a key, meet a condition, or both.
// The work for one page is bounded, so a page may be short, or empty, before the last.
type QueryRecords struct {
	// Feed may be left out if After or Through is set.
	Feed string `json:"feed,omitempty"`
	// After is exclusive and Through inclusive. Empty means the Feed's start, and its end.
	After   Cursor `json:"after,omitempty"`
	Through Cursor `json:"through,omitempty"`
	// Key, if set, keeps that key's records. Only its range is read.
	Key []byte `json:"key_base64,omitempty"`
	// Where is a condition in CEL, such as payload.total > 100.
	Where string `json:"where,omitempty"`
	// Reverse gives the newest first.
	Reverse bool `json:"reverse,omitempty"`
	// Limit defaults to 100 and is capped at MaxPageRecords.
	Limit int64 `json:"limit,omitempty"`
	// WaitMillis holds an empty page until a record matches, for at most MaxWaitMillis. It cannot go with Reverse or
	// Through.
	WaitMillis int64 `json:"wait_ms,omitempty"`
}

// ScanFeed is SCAN FEED. It needs a Feed, cannot wait, and answers with Matches.
type ScanFeed struct{ QueryRecords }

// Tag implements Command.
func (ScanFeed) Tag() string { return "scan_feed" }

// Validate implements Command.
func (c ScanFeed) Validate() error {
	if c.WaitMillis != 0 {
		return Disallow("SCAN FEED cannot wait").WithRemedy("leave wait_ms out, or use %s", RouteRecordQuery)
	}
	if c.Key != nil && len(c.Key) == 0 {
		return Disallow("the KEY is empty").WithRemedy("give a key, or leave it out")
	}
	return CheckName(c.Feed)
}

// Matches answers a QueryRecords.
type Matches struct {
	Records []Record `json:"records"`
	MatchInfo
}

// MatchInfo says how far a QueryRecords got.
type MatchInfo struct {
	// Next is the following page's After or, in Reverse, its Through.
	Next Cursor `json:"next"`
	// Done says that nothing is left to look at, for now.
	Done bool `json:"done"`
	// End is where the Feed ended. As a Through, it keeps later pages from going on to newer records.
	End Cursor `json:"end"`
	// Sealed says that no record will ever follow End.
	Sealed bool `json:"sealed,omitempty"`
	// Scanned counts the records that were read to find these.
	Scanned  int64     `json:"scanned"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// RowOptions are what every query for a run of rows may add. With Where or Count the work for one page is bounded, so
// a page may be short, or empty, before the last.
type RowOptions struct {
	// Where is a condition in CEL over key, payload, raw and ingest_time.
	Where string `json:"where,omitempty"`
	// Reverse gives the rows from last to first.
	Reverse bool `json:"reverse,omitempty"`
	// Count gives no rows, but how many each page has passed. It heeds no limit.
	Count bool `json:"count,omitempty"`
}

// ScanStateStore is SCAN STATESTORE. It answers with Scanned.
type ScanStateStore struct {
	Store string `json:"store"`
	// Prefix, From and To each give one word of a key, or a word for each of a primary key's first columns.
	// From is inclusive, and To exclusive.
	Prefix []string `json:"prefix,omitempty"`
	From   []string `json:"from,omitempty"`
	To     []string `json:"to,omitempty"`
	IndexPaging
}

// Tag implements Command.
func (ScanStateStore) Tag() string { return "scan_state_store" }

// Validate implements Command.
func (c ScanStateStore) Validate() error { return CheckName(c.Store) }

// Scanned answers a ScanStateStore, in key order.
type Scanned struct {
	Rows []StoreRow `json:"rows"`
	// Count is set if it was asked for.
	Count *int64 `json:"count,omitempty"`
	// Next is nil on the last page.
	Next *PageToken `json:"next"`
	Freshness
	Warnings []Warning `json:"warnings,omitempty"`
}

// RowKeyOf reads a key as a person types it: one word or, if the schema has a primary key, a word for each of its first
// columns. The schema may be nil.
func RowKeyOf(schema *RowSchema, words ...string) (key RowKey, _ error) {
	switch keyed := schema != nil && len(schema.PrimaryKey) > 0; {
	case !keyed && len(words) == 1:
		return RowKey{Key: []byte(words[0])}, nil
	case !keyed && len(words) > 1:
		return key, Errorf(InvalidRequest, "the StateStore has no primary key columns, so a key is one word").
			WithRemedy("put it in quotes if it has spaces")
	}
	for i, word := range words {
		text, _ := json.Marshal(word) // a string always encodes
		quoted := slices.Contains([]ColumnType{ColumnString, ColumnBytes, ColumnDecimal}, schema.KeyType(i))
		null := schema.NullableKey && (word == `null` || word == `"null"`) // the second names the text
		if null || !quoted && json.Valid([]byte(word)) {
			text = []byte(word)
		}
		key.Primary = append(key.Primary, text)
	}
	return key, nil
}

// KeyType is that of column i of the primary key, or empty if there is none. The schema may be nil.
func (s *RowSchema) KeyType(i int) ColumnType {
	if s == nil || i >= len(s.PrimaryKey) {
		return ""
	}
	for _, column := range s.Columns {
		if column.Name == s.PrimaryKey[i] {
			return column.Type
		}
	}
	return ""
}

// Untyped is the key with each number and boolean of a ColumnAny as an UntypedValue, which finds the same text too.
// It is for a Lookup, and for the Leading of an Iterate.
func (k RowKey) Untyped(schema *RowSchema) RowKey {
	k.Primary = slices.Clone(k.Primary)
	for i, text := range k.Primary {
		if schema.KeyType(i) == ColumnAny && len(text) > 0 && strings.ContainsRune("-0123456789tf", rune(text[0])) {
			k.Primary[i], _ = json.Marshal(UntypedValue(string(text))) // a string always encodes
		}
	}
	return k
}
