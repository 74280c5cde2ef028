// Package extract takes typed values out of records. StateStores, Indexes and Pipes share it, so a field means the same
// everywhere. Stored rows depend on its rules: a change to them needs those rows keyed again.
//
// The package touches no clock, disk or socket.
package extract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ErrNotJSON is why a payload has no JSON fields.
var ErrNotJSON = errors.New("the payload is not JSON")

// Record is content that fields are taken from. However many are, its payload is
// checked for being JSON once.
type Record struct {
	api.Content
	// Zone, if set, is that of timestamps which name none.
	Zone *time.Location

	document gjson.Result
	parsed   bool
}

// IsTombstone reports whether a record deletes its key's row: whether its mark is 1, or true in any case.
func IsTombstone(metadata map[string][]byte) bool {
	mark := bytes.TrimSpace(metadata[api.Tombstone])
	return string(mark) == "1" || bytes.EqualFold(mark, []byte("true"))
}

// Value extracts a Field that has passed Check. What is missing is null. The error names the Field, and may wrap
// ErrNotJSON or one of scalar's.
func (r *Record) Value(f api.Field) (api.Value, error) {
	v, err := r.written(f, f.Type == api.AsText)
	if err == nil {
		v, err = scalar.As(v, f.Type, r.Zone)
	}
	return v, fieldError(f, err)
}

// Number extracts a number, or text that spells one, with the decimals that it is written with.
// present is false for what is null or blank.
func (r *Record) Number(f api.Field) (n scalar.Number, present bool, _ error) {
	v, err := r.written(f, true)
	if err != nil || v.Kind == api.ValueNull || scalar.IsBlank(v) {
		return n, false, fieldError(f, err)
	}
	n, err = scalar.NumberOf(v)
	return n, err == nil, fieldError(f, err)
}

func fieldError(f api.Field, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v: %w", f, err)
}

// written is a Field's value whatever its Type. With spelled, a JSON number is the text of its digits.
func (r *Record) written(f api.Field, spelled bool) (api.Value, error) {
	switch f.Kind {
	case api.FieldKey:
		return api.BytesValue(r.Key), nil
	case api.FieldMetadata:
		if value, ok := r.Metadata[f.Name]; ok {
			return api.BytesValue(value), nil
		}
		return api.Value{}, nil
	default:
	}
	switch found := r.JSON(f.Path); {
	case !r.document.Exists():
		return api.Value{}, ErrNotJSON
	case spelled && found.Type == gjson.Number:
		return api.TextValue(found.Raw), nil
	default:
		return scalar.FromJSON(found)
	}
}

// JSON is what lies at a path of the payload. It does not exist if the path does not, or the payload is not JSON.
func (r *Record) JSON(path string) gjson.Result {
	if !r.parsed {
		r.document = parse(r.Payload)
		r.parsed = true
	}
	return descend(r.document, path)
}

func parse(payload []byte) gjson.Result {
	payload = bytes.TrimPrefix(payload, []byte("\uFEFF"))
	if !valid(payload) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(payload)
}

// valid leaves a long payload to encoding/json, which is slower but alone bounds how deep it nests.
func valid(payload []byte) bool {
	const maxDepth = 10_000
	if len(payload) <= maxDepth {
		return gjson.ValidBytes(payload)
	}
	return json.Valid(payload)
}
