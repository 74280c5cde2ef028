package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// layers says what lies before checked Badger.
type layers struct{ segments, journal bool }

// database is a kv.DB or a kv.JournaledDB.
type database interface {
	Commit(ops []kv.Op) error
	Walk(prefix []byte, visit func(key, value []byte) error) error
	Compact() error
	Reclaim(ctx context.Context) error
	Close() error
}

// layeredLog keeps entries as a storage node does: a large one in a segment, if there are any, and else in its row.
type layeredLog struct {
	layers
	dir   *disk.Dir
	db    database
	files *segment.Store
	// extents are those of all entries, if they are large enough to go to segments.
	extents []segment.Extent
	// buffer holds a commit's large rows, so that Badger is not charged for new memory.
	buffer []byte
}

func (with layers) open(root string) (entryLog, error) {
	dir, err := disk.Lock(root, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	l := &layeredLog{layers: with, dir: dir}
	err = dir.Open(func(fresh bool) (err error) {
		l.files, err = segment.Open(dir, 0)
		if err != nil {
			return err
		}
		if with.journal {
			l.db, err = kv.OpenJournaled(kv.OnDisk(dir), fresh)
		} else {
			l.db, err = kv.Open(kv.OnDisk(dir), fresh)
		}
		return err
	})
	if err != nil {
		dir.Unlock()
	}
	return l, err
}

func (l *layeredLog) commit(first int, entries [][]byte) error {
	l.buffer = l.buffer[:0]
	ops := []kv.Op{kv.Put(stateKey, stateRow(first))}
	for i, entry := range entries {
		row, err := l.rowFor(entry)
		if err != nil {
			return err
		}
		ops = append(ops, kv.Put(entryKey(first+i), row))
	}
	if err := l.files.Sync(); err != nil {
		return err
	}
	return l.db.Commit(ops)
}

// rowFor leaves room for the checksum that kv.Put appends.
func (l *layeredLog) rowFor(entry []byte) ([]byte, error) {
	switch {
	case len(entry) < kv.InlineBytes:
		return append(make([]byte, 0, len(entry)+kv.ChecksumBytes), entry...), nil
	case l.segments:
		extent, err := l.files.Append(entry)
		l.extents = append(l.extents, extent)
		return extent.Append(nil), err
	}
	start := len(l.buffer)
	l.buffer = append(l.buffer, entry...)
	l.buffer = append(l.buffer, make([]byte, kv.ChecksumBytes)...)
	return l.buffer[start : start+len(entry)], nil
}

func (l *layeredLog) expire(ctx context.Context, before int) error {
	var deletes []kv.Op
	for n := range before {
		deletes = append(deletes, kv.Delete(entryKey(n)))
	}
	for page := range slices.Chunk(deletes, expiryPage) {
		if err := l.db.Commit(page); err != nil {
			return err
		}
	}
	if len(l.extents) > before {
		l.files.Release(l.extents[:before])
		return l.files.Remove(l.extents[before].Segment, func(segment.ID) bool { return false })
	}
	return l.compact(ctx)
}

// compact frees the entries that lay in their rows, without waiting for as much garbage as a node would.
func (l *layeredLog) compact(ctx context.Context) error {
	// A walk has the journal hand its commits to Badger.
	if err := l.db.Walk(nil, func(_, _ []byte) error { return errWalked }); !errors.Is(err, errWalked) {
		return err
	}
	return errors.Join(l.db.Compact(), l.db.Reclaim(ctx))
}

var errWalked = errors.New("walked far enough")

func (l *layeredLog) payloadBytes() (bytes int, err error) {
	reader := l.files.Reader()
	defer reader.Close()
	err = l.db.Walk(entryPrefix, func(_, value []byte) (err error) {
		if len(l.extents) > 0 {
			row := wire.Decode(value)
			value, err = reader.Read(segment.DecodeExtent(&row), nil)
		}
		bytes += len(value)
		return err
	})
	return bytes, err
}

func (l *layeredLog) close() error {
	defer l.dir.Unlock()
	return errors.Join(l.files.Finish(), l.db.Close())
}
