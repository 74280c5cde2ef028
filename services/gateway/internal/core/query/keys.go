package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// keyReadings gives, in order, the keys that one stands for. There are several only if it has api.RowKey.Untyped
// values.
func keyReadings(store catalog.Rowset, key api.RowKey) ([]api.RowKey, error) {
	keys := []api.RowKey{key}
	for i, written := range key.Primary {
		var v api.Value
		isObject := bytes.HasPrefix(written, []byte("{"))
		if !isObject || (*api.RowSchema)(store.Schema).KeyType(i) != api.ColumnAny {
			continue
		}
		if json.Unmarshal(written, &v) != nil || v.Kind != api.ValueUntyped {
			continue // the schema will refuse it
		}
		readings, err := scalar.Target{}.Read(v)
		if err != nil {
			return nil, err
		}
		if len(keys)*len(readings) > scalar.MaxReadings {
			return nil, scalar.ErrReadings
		}
		var longer []api.RowKey
		for _, key := range keys {
			for _, reading := range readings {
				key.Primary = slices.Clone(key.Primary)
				key.Primary[i] = scalar.AppendJSON(nil, reading)
				longer = append(longer, key)
			}
		}
		keys = longer
	}
	return keys, nil
}

// keySpans is the keys that meet all of an iteration's conditions, in order.
func keySpans(store catalog.Rowset, request api.Iterate) (spans []scalar.Span, _ error) {
	readings, err := keyReadings(store, api.RowKey{Primary: request.Leading})
	from, fromErr := store.KeyPrefix(request.From)
	to, toErr := store.KeyPrefix(request.To)
	if err := cmp.Or(err, fromErr, toErr); err != nil {
		return nil, err
	}
	for _, reading := range readings {
		leading, err := store.KeyPrefix(reading)
		if err != nil {
			return nil, err
		}
		if max(len(leading), len(from), len(to), len(request.Prefix), len(request.AfterKey)) > api.MaxRowKeyBytes {
			return nil, api.Errorf(api.InvalidRequest, "a key is longer than any row's can be").
				WithRemedy("keep it to %d bytes", api.MaxRowKeyBytes)
		}
		span := scalar.Continuing(leading)
		if len(request.Leading) > 0 && len(request.Leading) == len(store.Schema.PrimaryKey) {
			span.To = scalar.After(leading).From // a whole key is no prefix
		}
		span = span.Within(scalar.Prefixed(request.Prefix))
		span = span.Within(scalar.Span{From: from, To: to})
		spans = append(spans, span.Within(past(request.AfterKey, request.Reverse)))
	}
	return spans, nil
}
