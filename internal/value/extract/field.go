// Package extract takes typed values out of records, and encodes them so that their
// bytes sort as the values do. StateStores, Indexes and Pipes share it, so a field
// means the same everywhere.
//
// Stored rows depend on these rules, so they can never change.
//
// The package touches no clock, disk or socket.
package extract

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Record is content that fields are taken from. However many are, its payload is
// checked for being JSON once.
type Record struct {
	api.Content
	document gjson.Result
	parsed   bool
}

// IsTombstone reports whether the record deletes its key's row.
func (r *Record) IsTombstone() bool { return string(r.Metadata[api.Tombstone]) == "true" }

// Value extracts a Field that has passed Check. What is missing or has no type is null.
func (r *Record) Value(f api.Field) api.Value {
	switch f.Kind {
	case api.FieldKey:
		return api.BytesValue(r.Key)
	case api.FieldMetadata:
		if value, ok := r.Metadata[f.Name]; ok {
			return api.BytesValue(value)
		}
	case api.FieldProjection:
		return scalar(r.JSON(f.Path))
	}
	return api.Value{}
}

// JSON descends through the payload's objects along a dotted path, which may begin
// with "$.". The result does not exist if the path does not, or the payload is not JSON.
func (r *Record) JSON(path string) gjson.Result {
	if !r.parsed {
		r.document = parse(r.Payload)
		r.parsed = true
	}
	at := r.document
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "$."), ".") {
		at = member(at, name)
	}
	return at
}

// parse leaves validation to encoding/json, which alone bounds how deep it nests.
func parse(payload []byte) gjson.Result {
	payload = bytes.TrimPrefix(payload, []byte("\uFEFF"))
	if !json.Valid(payload) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(payload)
}

// member takes the last of that name, as JSON decoders do.
func member(object gjson.Result, name string) (found gjson.Result) {
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			if key.Str == name {
				found = value
			}
			return true
		})
	}
	return found
}

func scalar(json gjson.Result) api.Value {
	switch json.Type {
	case gjson.String:
		if utf8.ValidString(json.Str) {
			return api.TextValue(json.Str)
		}
	case gjson.True, gjson.False:
		return api.BoolValue(json.Bool())
	case gjson.Number:
		if n, err := strconv.ParseInt(json.Raw, 10, 64); err == nil {
			return api.IntValue(n)
		}
	case gjson.Null, gjson.JSON:
	}
	return api.Value{}
}
