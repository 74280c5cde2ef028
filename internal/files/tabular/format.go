// Package tabular holds what import and export share: the formats' names, a row and where it lies, and the columns that
// stand for a record's other parts. The formats themselves are in the packages below it.
//
// The package touches no clock, disk or socket.
package tabular

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Format is a kind of file. The empty one is unknown.
type Format string

// The Formats.
const (
	CSV     Format = "csv"
	TSV     Format = "tsv"
	Lines   Format = "jsonl"
	JSON    Format = "json"
	Parquet Format = "parquet"
)

var formats = map[string]Format{
	"csv": CSV, "tsv": TSV, "tab": TSV, "jsonl": Lines, "ndjson": Lines, "json": JSON,
	"parquet": Parquet, "pq": Parquet,
}

// ParseFormat reads the value of --format, which may be empty.
func ParseFormat(name string) (Format, error) {
	format, known := formats[strings.ToLower(name)]
	if !known && name != "" {
		return "", fmt.Errorf("there is no --format %.40q; use csv, tsv, jsonl, json or parquet", name)
	}
	return format, nil
}

// Packing is how a whole file is compressed. The empty one is not at all.
type Packing string

// The kinds of Packing.
const (
	Gzip Packing = ".gz"
	Zstd Packing = ".zst"
)

// ByName is what a file's extensions say, in any case.
func ByName(path string) (format Format, packing Packing) {
	path = strings.ToLower(path)
	if last := Packing(filepath.Ext(path)); last == Gzip || last == Zstd {
		packing, path = last, strings.TrimSuffix(path, string(last))
	}
	return formats[strings.TrimPrefix(filepath.Ext(path), ".")], packing
}
