package postgres

import (
	"bytes"
	"context"
	"errors"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// A row that the index leaves out is found by a search of the Feed from its end.
	maxIndexedRows  = 1 << 20
	minIndexedBytes = 1 << 10
	maxPageRecords  = 512
	maxPageBytes    = 2 << 20
	maxRecentBytes  = 8 << 20
	// recentRowBytes is what a row takes in memory besides its key and payload.
	recentRowBytes = 100
)

// recall finds the latest payload of a key. It holds nothing until it is first asked.
type recall struct {
	// index has the place of each large row's latest record, of those through a Cursor.
	index   map[order.KeyHash]order.Position
	through api.Cursor
	// recent has all that was written after those, with nil for a tombstone. It is nil itself if that became too much.
	recent      map[string][]byte
	recentBytes int
	// page is the last that was read, and used measures what has been taken from it.
	page            map[api.Cursor]record
	used, usedBytes int
}

func (r *recall) note(out output) {
	if r.recent == nil {
		return
	}
	r.recentBytes += len(out.key) + len(out.payload) + recentRowBytes
	switch {
	case r.recentBytes > maxRecentBytes:
		r.recent = nil
	case out.tombstone:
		r.recent[string(out.key)] = nil
	default:
		r.recent[string(out.key)] = bytes.Clone(out.payload)
	}
}

// previous gives the payload that a key had before an offset, or nil if the Feed has none.
func (f *feed) previous(ctx context.Context, key []byte, offset int64) ([]byte, error) {
	if f.recall.recent == nil {
		if err := f.catchUp(ctx); err != nil {
			return nil, err
		}
	}
	if payload, found := f.recall.recent[string(key)]; found {
		return payload, nil
	}
	if position, found := f.recall.index[order.HashOf(key)]; found {
		latest, err := f.recordAt(ctx, position)
		if err != nil && !errors.Is(err, api.CursorExpired) {
			return nil, err
		}
		if bytes.Equal(latest.Key, key) && !latest.isFrom(offset) {
			return latest.Payload, nil
		}
	}
	return f.search(ctx, key, offset)
}

// recordAt reads ahead by twice as much as was used of the last page, since an update of many rows tends to come to
// them in the order that they were written.
func (f *feed) recordAt(ctx context.Context, position order.Position) (record, error) {
	r, cursor := &f.recall, position.Cursor(f.ID)
	if _, read := r.page[cursor]; !read {
		limit := max(1, min(2*r.used, maxPageRecords, r.used*maxPageBytes/max(r.usedBytes, 1)))
		before := position.Previous().Cursor(f.ID)
		page, err := f.client.Fetch(ctx, api.Fetch{Feed: f.Name, After: before, Limit: int64(limit)})
		if err != nil {
			return record{}, err
		}
		r.page, r.used, r.usedBytes = map[api.Cursor]record{}, 0, 0
		for _, next := range page.Records {
			r.page[next.Cursor] = record(next)
		}
	}
	r.used++
	r.usedBytes += len(r.page[cursor].Payload)
	return r.page[cursor], nil
}

func (f *feed) catchUp(ctx context.Context) error {
	r := &f.recall
	if r.index == nil {
		r.index = map[order.KeyHash]order.Position{}
	}
	r.recent, r.recentBytes = map[string][]byte{}, 0
	return f.eachAfter(ctx, r.through, func(latest record) (err error) {
		hash := order.HashOf(latest.Key)
		delete(r.index, hash)
		r.through = latest.Cursor
		if len(latest.Payload) >= minIndexedBytes && len(r.index) < maxIndexedRows && !latest.isTombstone() {
			r.index[hash], err = order.ParseCursor(latest.Cursor, f.ID)
		}
		return err
	})
}

// search passes over what an earlier run wrote beyond the point that this one has reached.
func (f *feed) search(ctx context.Context, key []byte, offset int64) ([]byte, error) {
	for found, err := range f.client.Matching(ctx, api.QueryRecords{Feed: f.Name, Key: key, Reverse: true, Limit: 1}) {
		switch r := record(found); {
		case errors.Is(err, api.CursorExpired):
			return nil, nil
		case err != nil:
			return nil, err
		case r.isFrom(offset):
		case r.isTombstone():
			return nil, nil
		default:
			return r.Payload, nil
		}
	}
	return nil, nil
}
