package tabular

import (
	"regexp"
	"slices"
	"strconv"
)

// Part is a part of a record that is no member of its payload. Export gives each a column, and import reads it back.
type Part int

// The Parts. What is not plain text takes the one in base64 instead.
const (
	Key Part = iota
	KeyBase64
	Time
	Deleted
	// Metadata is a JSON object.
	Metadata
	MetadataBase64
	// Payload is one that cannot be spread over columns.
	Payload
	PayloadBase64
	// Parts counts them.
	Parts
)

// PartPrefix begins the name of each Part's column.
const PartPrefix = "_ww_"

var partColumns = [Parts]string{
	"_ww_key", "_ww_key_base64", "_ww_time", "_ww_deleted",
	"_ww_metadata", "_ww_metadata_base64", "_ww_payload", "_ww_payload_base64",
}

// Column names the Part's column.
func (p Part) Column() string { return partColumns[p] }

// PartOf reports whether a column is that of a Part.
func PartOf(column string) (Part, bool) {
	at := slices.Index(partColumns[:], column)
	return Part(at), at >= 0
}

// SharedKey keeps the lines of `wwctl write --lines` in order, if they are given no key.
const SharedKey = "lines"

// AppendRowKey makes a key for an imported row that has none. No two rows get the same, so a store or an Index built
// from the Feed holds them all. The digest is the file's, in hexadecimal.
func AppendRowKey(to []byte, digest string, row int64) []byte {
	return strconv.AppendInt(append(append(to, digest[:12]...), '#'), row, 10)
}

var rowKey = regexp.MustCompile(`^[0-9a-f]{12}#[0-9]+$`)

// IsRowKey reports whether AppendRowKey made a key, which then says nothing of its row.
func IsRowKey(key []byte) bool { return rowKey.Match(key) }
