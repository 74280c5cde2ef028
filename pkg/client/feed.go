package client

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Feed is a Feed whose keys and payloads have types. It holds no connection, and
// is safe for concurrent use.
type Feed[K, V any] struct {
	client *Client
	name   string
	keys   codec.Codec[K]
	values codec.Codec[V]
}

// NewFeed gives types to the Feed of that name. It does not check that there is one.
func NewFeed[K, V any](c *Client, name string, keys codec.Codec[K], values codec.Codec[V]) Feed[K, V] {
	return Feed[K, V]{client: c, name: name, keys: keys, values: values}
}

// Name is the Feed's full name.
func (f Feed[K, V]) Name() string { return f.name }

// Entry is a typed record to write.
type Entry[K, V any] struct {
	Key      K
	Value    V
	Metadata map[string][]byte
	// EventTime defaults to the ingest time.
	EventTime time.Time
	// RequestID is made up if it is zero. Set it to be able to settle an
	// api.Unknown outcome by calling again.
	RequestID uuid.UUID
}

// Record is a typed record that was read. Its Key and Value are the decoded forms
// of Record.Key and Record.Payload.
type Record[K, V any] struct {
	api.Record
	Key   K
	Value V
}

// Append writes one record, and returns once it is synced on two of three replicas.
// For many records, give a Producer what Message makes.
func (f Feed[K, V]) Append(ctx context.Context, key K, value V) (api.AppendResult, error) {
	return f.AppendEntry(ctx, Entry[K, V]{Key: key, Value: value})
}

// AppendEntry is Append with the optional parts of a record.
func (f Feed[K, V]) AppendEntry(ctx context.Context, entry Entry[K, V]) (api.AppendResult, error) {
	m, err := f.Message(entry.Key, entry.Value)
	if err != nil {
		return api.AppendResult{}, err
	}
	m.Metadata, m.EventTime = entry.Metadata, entry.EventTime
	content, err := m.content()
	if err != nil {
		return api.AppendResult{}, err
	}
	return f.client.AppendToFeed(ctx, api.FeedAppend{RequestID: entry.RequestID, Feed: f.name, Content: content})
}

// Content encodes a record for a Writer.
func (f Feed[K, V]) Content(key K, value V) (content api.Content, err error) {
	content.Key, err = f.keys.Encode(key)
	if err != nil {
		return content, f.unencodable("key", err)
	}
	content.Payload, err = f.values.Encode(value)
	if err != nil {
		return content, f.unencodable("value", err)
	}
	return content, nil
}

func (f Feed[K, V]) unencodable(part string, err error) error {
	return fmt.Errorf("%w: %w", api.Errorf(api.InvalidRequest, "a %s for %s cannot be encoded", part, f.name), err)
}

// Message encodes a record for a Producer.
func (f Feed[K, V]) Message(key K, value V) (Message, error) {
	content, err := f.Content(key, value)
	return Message{Key: content.Key, Payload: content.Payload}, err
}

// DecodeError is a record that a Feed's codecs cannot read.
type DecodeError struct {
	Feed   string
	Cursor api.Cursor
	// Part is "key" or "value".
	Part string
	Err  error
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("decoding the %s of the record at %s in %s: %v", e.Part, e.Cursor, e.Feed, e.Err)
}

func (e *DecodeError) Unwrap() error { return e.Err }

// Decode gives types to a record, however it was read. With a *DecodeError, the
// result still holds the undecoded record.
func (f Feed[K, V]) Decode(raw api.Record) (record Record[K, V], err error) {
	record.Record = raw
	record.Key, err = f.keys.Decode(raw.Key)
	if err != nil {
		return record, &DecodeError{f.name, raw.Cursor, "key", err}
	}
	record.Value, err = f.values.Decode(raw.Payload)
	if err != nil {
		return record, &DecodeError{f.name, raw.Cursor, "value", err}
	}
	return record, nil
}

// Records yields the records after a Cursor, or from the start if it is empty, up
// to the Feed's present end.
//
// A record that cannot be decoded comes with a *DecodeError, and the loop may go
// on past it. Any other error is the last thing yielded.
func (f Feed[K, V]) Records(ctx context.Context, after api.Cursor) iter.Seq2[Record[K, V], error] {
	return f.decoded(f.client.Records(ctx, api.StreamRead{Feed: f.name, After: after}))
}

// Follow is Records, but waits for new records. It ends without an error only
// after the last record of a sealed Feed.
func (f Feed[K, V]) Follow(ctx context.Context, after api.Cursor) iter.Seq2[Record[K, V], error] {
	return f.decoded(f.client.Records(ctx, api.StreamRead{Feed: f.name, After: after, Follow: true}))
}

func (f Feed[K, V]) decoded(records iter.Seq2[api.Record, error]) iter.Seq2[Record[K, V], error] {
	return func(yield func(Record[K, V], error) bool) {
		for raw, err := range records {
			var record Record[K, V]
			if err == nil {
				record, err = f.Decode(raw)
			}
			if !yield(record, err) {
				return
			}
		}
	}
}
