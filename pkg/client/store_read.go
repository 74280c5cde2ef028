package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// ErrNoRow is what Get fails with when the key has no row.
var ErrNoRow = errors.New("there is no such row")

// Find reads a row, and reports whether there is one.
// A key whose latest record does not fit the store fails this, and every read of keys, with api.RecordUnfit.
func (s Store[K, V]) Find(ctx context.Context, key K) (row Row[K, V], found bool, err error) {
	rowKey, err := s.rowKey(key)
	if err != nil {
		return row, false, err
	}
	answer, err := s.client.Lookup(ctx, api.Lookup{StoreRead: s.read, RowKey: rowKey})
	if answer.Unfit != nil {
		return row, false, answer.Unfit.Err()
	}
	if err != nil || !answer.Found {
		return row, false, err
	}
	row, err = s.decode(rowKey.Key, answer.Payload, answer.RowSeq)
	row.Key = key
	return row, true, err
}

// Get reads the value of a row that should be there, or fails with ErrNoRow.
func (s Store[K, V]) Get(ctx context.Context, key K) (V, error) {
	row, found, err := s.Find(ctx, key)
	if err == nil && !found {
		err = fmt.Errorf("%w in %s: %v", ErrNoRow, s.name, key)
	}
	return row.Value, err
}

// GetOrDefault is Get, but gives the fallback if there is no row.
func (s Store[K, V]) GetOrDefault(ctx context.Context, key K, fallback V) (V, error) {
	row, found, err := s.Find(ctx, key)
	if !found {
		return fallback, err
	}
	return row.Value, err
}

// FindMany gives each key's row, or nil. Up to api.MaxRows keys are read at one moment.
func (s Store[K, V]) FindMany(ctx context.Context, keys ...K) ([]*Row[K, V], error) {
	rows := make([]*Row[K, V], 0, len(keys))
	for some := range slices.Chunk(keys, api.MaxRows) {
		request := api.LookupMany{StoreRead: s.read, Keys: make([]api.RowKey, len(some))}
		for i, key := range some {
			rowKey, err := s.rowKey(key)
			if err != nil {
				return nil, err
			}
			request.Keys[i] = rowKey
		}
		answer, err := s.client.LookupMany(ctx, request)
		if err != nil {
			return nil, err
		}
		if len(answer.Unfit) > 0 {
			return nil, answer.Unfit[0].Err()
		}
		for i, found := range answer.Rows {
			var row *Row[K, V]
			if found != nil {
				decoded, err := s.decode(found.Key, found.Payload, found.Sequence)
				if err != nil {
					return nil, err
				}
				decoded.Key = some[i]
				row = &decoded
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (s Store[K, V]) decodeRow(raw api.StoreRow) (Row[K, V], error) {
	return s.decode(raw.Key, raw.Payload, raw.Sequence)
}

// FindBy yields the rows that have the tuple under a named key, in key order.
func (s Store[K, V]) FindBy(ctx context.Context, namedKey string, values ...api.Value) iter.Seq2[Row[K, V], error] {
	return s.getBy(ctx, api.GetBy{NamedKey: namedKey, Values: values})
}

// FindBetween yields the rows whose first value under a named key lies within the
// bounds, in that order. One bound may be nil.
func (s Store[K, V]) FindBetween(
	ctx context.Context, namedKey string, lower, upper *api.Bound,
) iter.Seq2[Row[K, V], error] {
	return s.getBy(ctx, api.GetBy{NamedKey: namedKey, Lower: lower, Upper: upper})
}

// CountBy counts the rows that a request finds under a named key. If the Store's Where fails on some, it counts the
// rest, and the error is an api.Warning.
func (s Store[K, V]) CountBy(ctx context.Context, request api.GetBy) (int64, error) {
	request.Count = true
	return counted(new(api.PageToken), s.pagesBy(ctx, request))
}

func (s Store[K, V]) getBy(ctx context.Context, request api.GetBy) iter.Seq2[Row[K, V], error] {
	return paged(new(api.PageToken), s.pagesBy(ctx, request), s.decodeRow)
}

func (s Store[K, V]) pagesBy(
	ctx context.Context, first api.GetBy,
) func(*api.PageToken) (page[*api.PageToken, api.StoreRow], error) {
	first.StoreRead, first.RowOptions, first.Limit = s.read, s.options.over(first.RowOptions), s.options.pageRows()
	return func(after *api.PageToken) (page[*api.PageToken, api.StoreRow], error) {
		request := first
		request.After = after
		got, err := s.client.GetBy(ctx, request)
		return pageOf(got.Rows, got.Next, got.Next != nil, got.Warnings).counting(got.Count), err
	}
}

// All yields every row in key order. Pages do not share a snapshot; Changes gives an exact copy.
func (s Store[K, V]) All(ctx context.Context) iter.Seq2[Row[K, V], error] {
	return s.Scan(ctx, api.Iterate{})
}

// Range is All for the keys from from up to but not including to.
func (s Store[K, V]) Range(ctx context.Context, from, to K) iter.Seq2[Row[K, V], error] {
	lower, fromErr := s.rowKey(from)
	upper, toErr := s.rowKey(to)
	return s.scan(ctx, api.Iterate{From: lower, To: upper}, errors.Join(fromErr, toErr))
}

// Leading is All for the rows of a table whose primary key begins with the prefix:
// its first column, or a struct of its first columns.
func Leading[K, V, Prefix any](ctx context.Context, table Store[K, V], prefix Prefix) iter.Seq2[Row[K, V], error] {
	columns, err := Columns(prefix)
	return table.scan(ctx, api.Iterate{Leading: columns}, err)
}

// Scan is All for the rows that a request selects, such as api.Iterate{Prefix: []byte("oslo/")}.
func (s Store[K, V]) Scan(ctx context.Context, request api.Iterate) iter.Seq2[Row[K, V], error] {
	return s.scan(ctx, request, nil)
}

// Count counts the rows that Scan would yield, and fails as CountBy does.
func (s Store[K, V]) Count(ctx context.Context, request api.Iterate) (int64, error) {
	request.Count = true
	return counted(request.AfterKey, s.pages(ctx, request, nil))
}

func (s Store[K, V]) scan(ctx context.Context, request api.Iterate, fault error) iter.Seq2[Row[K, V], error] {
	return paged(request.AfterKey, s.pages(ctx, request, fault), s.decodeRow)
}

func (s Store[K, V]) pages(
	ctx context.Context, first api.Iterate, fault error,
) func([]byte) (page[[]byte, api.StoreRow], error) {
	first.StoreRead, first.RowOptions = s.read, s.options.over(first.RowOptions)
	first.Limit = cmp.Or(first.Limit, s.options.pageRows())
	return func(after []byte) (page[[]byte, api.StoreRow], error) {
		if fault != nil {
			return page[[]byte, api.StoreRow]{}, fault
		}
		request := first
		request.AfterKey = after
		got, err := s.client.Iterate(ctx, request)
		return pageOf(got.Rows, got.NextKey, len(got.NextKey) > 0, got.Warnings).counting(got.Count), err
	}
}

// Change is a typed entry of a changelog. Value and Previous are zero where the row was absent.
type Change[K, V any] struct {
	api.Change
	Key             K
	Value, Previous V
}

// Changes yields the changelog after a Cursor, up to its present end. With no Cursor it
// begins with a snapshot, so applying all that it yields gives an exact copy of the rows.
// It fails with api.ChangesExpired if the Cursor is older than the store's changelog.
func (s Store[K, V]) Changes(ctx context.Context, after api.Cursor) iter.Seq2[Change[K, V], error] {
	return s.changes(ctx, after, 0)
}

// Follow is Changes, but waits for more until ctx ends.
func (s Store[K, V]) Follow(ctx context.Context, after api.Cursor) iter.Seq2[Change[K, V], error] {
	return s.changes(ctx, after, api.MaxWaitMillis)
}

func (s Store[K, V]) changes(ctx context.Context, after api.Cursor, waitMillis int64) iter.Seq2[Change[K, V], error] {
	return paged(after, func(after api.Cursor) (page[api.Cursor, api.Change], error) {
		request := api.ReadChanges{
			Store: s.name, After: after, Columns: s.read.Columns,
			Limit: new(int64(api.MaxRows)), WaitMillis: waitMillis,
		}
		got, err := s.client.ReadChanges(ctx, request)
		return pageOf(got.Changes, got.NextCursor, !got.CaughtUp || waitMillis > 0, got.Warnings), err
	}, s.decodeChange)
}

func (s Store[K, V]) decodeChange(raw api.Change) (Change[K, V], error) {
	change := Change[K, V]{Change: raw}
	var before, after Row[K, V]
	var wrongBefore, wrongAfter error
	if raw.Kind == api.ChangeUpdate || raw.Kind == api.ChangeDelete {
		before, wrongBefore = s.decode(raw.Key, raw.Previous, 0)
		change.Key, change.Previous = before.Key, before.Value
	}
	if raw.Kind != api.ChangeDelete && raw.Kind != api.ChangeClear {
		after, wrongAfter = s.decode(raw.Key, raw.Payload, 0)
		change.Key, change.Value = after.Key, after.Value
	}
	return change, errors.Join(wrongBefore, wrongAfter)
}
