package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// PatchOp encodes a change to some members of a JSON row. The patch is a JSON merge patch (RFC 7396): its members
// replace the row's, objects are merged, and null removes a member.
func (s Store[K, V]) PatchOp(key K, patch json.RawMessage, options ...WriteOption) Op {
	return s.op(api.RowOp{Kind: api.PatchRow, Payload: patch}, key, options)
}

// AddOp encodes an exact addition to the number in a field of a JSON row, such as "stock.oslo", or with no field to
// the number that the row is. A row or a field that is missing begins at 0.
func (s Store[K, V]) AddOp(key K, field string, amount json.Number, options ...WriteOption) Op {
	return s.op(api.RowOp{Kind: api.AddToRow, Field: field, Amount: amount}, key, options)
}

// Patch applies a PatchOp, and returns its sequence. It fails with api.ConditionFailed if there is no such row.
func (s Store[K, V]) Patch(ctx context.Context, key K, patch json.RawMessage, options ...WriteOption) (uint64, error) {
	return s.Apply(ctx, s.PatchOp(key, patch, options...))
}

// Add applies an AddOp, and returns the sum. However often the call is retried, it adds once.
// It needs the right to read the store, besides that to write.
func (s Store[K, V]) Add(
	ctx context.Context, key K, field string, amount json.Number, options ...WriteOption,
) (json.Number, error) {
	done, err := s.mutate(ctx, s.AddOp(key, field, amount, options...))
	switch {
	case err != nil:
		return "", err
	case len(done.Values) != 1:
		return "", fmt.Errorf("the add to %s was answered with %d sums", s.name, len(done.Values))
	case done.Values[0].Kind == api.ValueInt:
		return json.Number(strconv.FormatInt(done.Values[0].Int, 10)), nil
	}
	return json.Number(done.Values[0].Data), nil
}
