package client

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Index is an Index whose keys and payloads have types. It is an immutable value that
// holds no connection, and is safe for concurrent use.
type Index[K, V any] struct {
	client  *Client
	strict  api.Strictness
	options rowOptions
	rowCodec[K, V]
}

// NewIndex gives types to the Index of that name. It does not check that there is one.
func NewIndex[K, V any](c *Client, name string, keys codec.Codec[K], values codec.Codec[V]) Index[K, V] {
	return Index[K, V]{client: c, rowCodec: newRowCodec(name, keys, values)}
}

// Strict is as for a Store.
func (x Index[K, V]) Strict(wait time.Duration) Index[K, V] {
	x.strict = strictness(wait)
	return x
}

// Where is as for a Store.
func (x Index[K, V]) Where(condition string) Index[K, V] {
	x.options = x.options.and(condition)
	return x
}

// Reverse is as for a Store.
func (x Index[K, V]) Reverse() Index[K, V] {
	x.options.reverse = true
	return x
}

// InPagesOf is as for a Store.
func (x Index[K, V]) InPagesOf(rows int64) Index[K, V] {
	x.options.rows = rows
	return x
}

// Predicate selects rows of an Index by its fields, in their order. The zero Predicate selects all.
type Predicate struct {
	mode  api.QueryMode
	match api.Match
}

// Equal selects the rows with these values, one for each field.
func Equal(values ...api.Value) Predicate { return Predicate{api.ModeExact, api.Match{Values: values}} }

// Prefix selects the rows whose first fields have these values. It must leave a field out.
func Prefix(leading ...api.Value) Predicate {
	return Predicate{api.ModePrefix, api.Match{Leading: leading}}
}

// leading lets an Equal be narrowed as a Prefix is.
func (p Predicate) leading() []api.Value { return slices.Concat(p.match.Leading, p.match.Values) }

// StartingWith narrows a Prefix to the rows whose next field is a text that begins so.
func (p Predicate) StartingWith(text string) Predicate {
	return Predicate{api.ModePrefix, api.Match{Leading: p.leading(), PartialText: &text}}
}

// Between narrows a Prefix to the rows whose next field is from lower to upper, both included.
func (p Predicate) Between(lower, upper api.Value) Predicate {
	return p.Within(api.Bound{Value: lower}, api.Bound{Value: upper})
}

// Within is Between with bounds that may be exclusive.
func (p Predicate) Within(lower, upper api.Bound) Predicate {
	return Predicate{api.ModeRange, api.Match{Leading: p.leading(), Lower: &lower, Upper: &upper}}
}

// From narrows a Prefix to the rows whose next field is of the bound's type, and at or above it.
func (p Predicate) From(lower api.Bound) Predicate {
	match := api.Match{Leading: p.leading(), Lower: &lower, Upper: p.match.Upper}
	return Predicate{match.Mode(), match}
}

// To is From for the rows at or below the bound. The two may be combined.
func (p Predicate) To(upper api.Bound) Predicate {
	match := api.Match{Leading: p.leading(), Lower: p.match.Lower, Upper: &upper}
	return Predicate{match.Mode(), match}
}

// Query yields the selected rows in order of their fields, and then key, a page at a time.
func (x Index[K, V]) Query(ctx context.Context, p Predicate) iter.Seq2[Row[K, V], error] {
	decode := func(raw api.IndexRow) (Row[K, V], error) { return x.decode(raw.Key, raw.Payload, 0) }
	return paged(new(api.PageToken), x.pages(ctx, p, api.RowOptions{}), decode)
}

// Count counts the rows that Query would yield, and fails as a Store's CountBy does.
func (x Index[K, V]) Count(ctx context.Context, p Predicate) (int64, error) {
	return counted(new(api.PageToken), x.pages(ctx, p, api.RowOptions{Count: true}))
}

func (x Index[K, V]) pages(
	ctx context.Context, p Predicate, options api.RowOptions,
) func(*api.PageToken) (page[*api.PageToken, api.IndexRow], error) {
	return func(after *api.PageToken) (page[*api.PageToken, api.IndexRow], error) {
		paging := api.IndexPaging{
			Limit: x.options.pageRows(), After: after, RowOptions: x.options.over(options), Strictness: x.strict,
		}
		mode := cmp.Or(p.mode, api.ModePrefix)
		query := api.QueryIndex{Index: x.name, Mode: mode, Match: p.match, IndexPaging: paging}
		got, err := x.client.QueryIndex(ctx, query)
		return pageOf(got.Rows, got.Next, got.Next != nil, got.Warnings).counting(got.Count), err
	}
}
