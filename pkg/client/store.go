package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Store is a StateStore whose keys and payloads have types. It is an immutable value
// that holds no connection, and is safe for concurrent use.
type Store[K, V any] struct {
	client  *Client
	read    api.StoreRead
	options rowOptions
	rowCodec[K, V]
	encodeKey func(K) (api.RowKey, error)
}

// rowCodec gives types to the rows of a StateStore or an Index.
type rowCodec[K, V any] struct {
	name      string
	values    codec.Codec[V]
	decodeKey func(key []byte, value V) (K, error)
}

func newRowCodec[K, V any](name string, keys codec.Codec[K], values codec.Codec[V]) rowCodec[K, V] {
	return rowCodec[K, V]{name, values, func(key []byte, _ V) (K, error) { return keys.Decode(key) }}
}

// Row is a typed row.
type Row[K, V any] struct {
	Key   K
	Value V
	// Sequence is the one that last wrote a StateStore's row.
	Sequence uint64
}

func (c rowCodec[K, V]) decode(key, payload []byte, sequence uint64) (row Row[K, V], err error) {
	row.Sequence = sequence
	row.Value, err = c.values.Decode(payload)
	if err == nil {
		row.Key, err = c.decodeKey(key, row.Value)
	}
	if err != nil {
		err = fmt.Errorf("decoding the row %.80q of %s: %w", key, c.name, err)
	}
	return row, err
}

// NewStore gives types to the StateStore of that name. It does not check that there is one.
func NewStore[K, V any](c *Client, name string, keys codec.Codec[K], values codec.Codec[V]) Store[K, V] {
	return Store[K, V]{
		client:   c,
		read:     api.StoreRead{Store: name},
		rowCodec: newRowCodec(name, keys, values),
		encodeKey: func(key K) (api.RowKey, error) {
			encoded, err := keys.Encode(key)
			return api.RowKey{Key: encoded}, err
		},
	}
}

// NewTable is NewStore for a StateStore with columns and a primary key. V is a struct
// whose JSON is a row. K is the primary key's one column, or a struct of its columns in
// their order, and keyOf takes it from a row.
func NewTable[K, V any](c *Client, name string, keyOf func(V) K) Store[K, V] {
	decodeKey := func(_ []byte, value V) (K, error) { return keyOf(value), nil }
	return Store[K, V]{
		client:   c,
		read:     api.StoreRead{Store: name},
		rowCodec: rowCodec[K, V]{name, codec.JSON[V](), decodeKey},
		encodeKey: func(key K) (api.RowKey, error) {
			columns, err := Columns(key)
			return api.RowKey{Primary: columns}, err
		},
	}
}

// Columns lists the JSON of a struct's fields in their order, or that of any other value by itself.
func Columns[Key any](key Key) ([]json.RawMessage, error) {
	text, err := json.Marshal(key)
	if err != nil || text[0] != '{' {
		return []json.RawMessage{text}, err
	}
	var columns []json.RawMessage
	members := json.NewDecoder(bytes.NewReader(text))
	// The text was just encoded, so it decodes.
	_, _ = members.Token() // the opening brace
	for members.More() {
		var column json.RawMessage
		_, _ = members.Token() // the field's name
		_ = members.Decode(&column)
		columns = append(columns, column)
	}
	return columns, nil
}

// Name is the StateStore's full name.
func (s Store[K, V]) Name() string { return s.name }

// Strict returns the Store with reads that reflect every record which its Feed had
// acknowledged before them. Each attempt waits up to wait for that. A manual store's
// reads see every acknowledged put without this.
func (s Store[K, V]) Strict(wait time.Duration) Store[K, V] {
	s.read.Strictness = strictness(wait)
	return s
}

func strictness(wait time.Duration) api.Strictness {
	return api.Strictness{Strict: true, WaitMillis: new(wait.Milliseconds())}
}

// Select returns the Store with reads that fetch only the columns.
func (s Store[K, V]) Select(columns ...string) Store[K, V] {
	s.read.Columns = columns
	return s
}

// Where returns the Store with scans, finds by a named key and counts that keep only the rows which meet a condition in
// CEL. Rows on which it fails are told of by an api.Warning, which an iterator yields as an error; the loop may go on.
func (s Store[K, V]) Where(condition string) Store[K, V] {
	s.options = s.options.and(condition)
	return s
}

// Reverse returns the Store with scans and finds that go from the last row to the first.
func (s Store[K, V]) Reverse() Store[K, V] {
	s.options.reverse = true
	return s
}

// InPagesOf returns the Store with iterators that ask for so many rows at a time, which saves work for a loop that
// stops early. The default, and the most, is api.MaxRows.
func (s Store[K, V]) InPagesOf(rows int64) Store[K, V] {
	s.options.rows = rows
	return s
}

// WriteOption adds to an operation on a row.
type WriteOption func(*api.RowOp)

// Named gives the row a tuple under a named key. A put replaces all that it had.
func Named(name string, values ...api.Value) WriteOption {
	return func(op *api.RowOp) { op.Named = append(op.Named, api.NamedEntry{Name: name, Values: values}) }
}

// IfAbsent fails the write with api.ConditionFailed if the row is there.
func IfAbsent() WriteOption { return func(op *api.RowOp) { op.IfAbsent = true } }

// IfUnchangedSince fails the write with api.ConditionFailed unless the row is there,
// and was last written at or before the sequence.
func IfUnchangedSince(sequence uint64) WriteOption {
	return func(op *api.RowOp) { op.IfUnchangedSince = &sequence }
}

// Op is an encoded operation on a row, for Apply or an Upserter.
type Op struct {
	op  api.RowOp
	err error
}

// PutOp encodes a put.
func (s Store[K, V]) PutOp(key K, value V, options ...WriteOption) Op {
	payload, err := s.values.Encode(value)
	if err != nil {
		return Op{err: s.unencodable("value", err)}
	}
	return s.op(api.RowOp{Kind: api.PutRow, Payload: payload}, key, options)
}

// DeleteOp encodes a delete.
func (s Store[K, V]) DeleteOp(key K, options ...WriteOption) Op {
	return s.op(api.RowOp{Kind: api.DeleteRow}, key, options)
}

func (s Store[K, V]) op(op api.RowOp, key K, options []WriteOption) Op {
	var err error
	op.RowKey, err = s.rowKey(key)
	for _, option := range options {
		option(&op)
	}
	return Op{op, err}
}

func (s Store[K, V]) rowKey(key K) (api.RowKey, error) {
	encoded, err := s.encodeKey(key)
	if err != nil {
		err = s.unencodable("key", err)
	}
	return encoded, err
}

func (s Store[K, V]) unencodable(part string, err error) error {
	return Feed[K, V]{name: s.name}.unencodable(part, err)
}

// Put writes a row, and returns its sequence once it is synced on two of three replicas.
func (s Store[K, V]) Put(ctx context.Context, key K, value V, options ...WriteOption) (uint64, error) {
	return s.Apply(ctx, s.PutOp(key, value, options...))
}

// Delete removes a row, if there is one.
func (s Store[K, V]) Delete(ctx context.Context, key K, options ...WriteOption) (uint64, error) {
	return s.Apply(ctx, s.DeleteOp(key, options...))
}

// Apply does up to api.MaxRows operations in order, all or none, and returns the last one's sequence.
func (s Store[K, V]) Apply(ctx context.Context, ops ...Op) (uint64, error) {
	done, err := s.mutate(ctx, ops...)
	return done.Sequence, err
}

func (s Store[K, V]) mutate(ctx context.Context, ops ...Op) (api.Mutated, error) {
	request := api.Mutate{Store: s.name, Ops: make([]api.RowOp, len(ops))}
	for i, op := range ops {
		if op.err != nil {
			return api.Mutated{}, op.err
		}
		request.Ops[i] = op.op
	}
	return s.client.Mutate(ctx, request)
}

// Clear removes every row.
func (s Store[K, V]) Clear(ctx context.Context) (uint64, error) {
	done, err := s.client.ClearStore(ctx, s.name)
	return done.Sequence, err
}
