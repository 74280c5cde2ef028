package logstore

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
)

const (
	// maxSweep bounds the prefixes that one Sweep takes on.
	maxSweep = 3000
	// Up to maxDeletes rows are deleted one by one. More are dropped by prefix,
	// which frees their space at once but holds up all commits while it runs.
	maxDeletes = 8192
	// releaseExtents are gathered before their space is given back.
	releaseExtents = 1024
)

func garbage(prefix []byte) disk.Op { return disk.Put(append([]byte{garbageRow}, prefix...), nil) }

// Sweep gives back the space of destroyed replicas. It does the slow part on the
// caller's goroutine, and hands what must be written to onCommitter.
func (s *Store) Sweep(ctx context.Context, onCommitter func(chore func() error)) error {
	var marks [][]byte
	err := s.db.Walk([]byte{garbageRow}, func(key, _ []byte) error {
		if len(marks) < maxSweep {
			marks = append(marks, slices.Clone(key))
		}
		return nil
	})
	if err != nil || len(marks) == 0 {
		return errors.Join(err, s.db.Reclaim(ctx))
	}
	var deletes []disk.Op
	var drops [][]byte
	for _, mark := range marks {
		// Rows that cannot be listed for damage are dropped too.
		if keys, err := s.release(ctx, mark[1:], maxDeletes-len(deletes)); err != nil {
			drops = append(drops, mark[1:])
		} else {
			deletes = append(deletes, keys...)
		}
	}
	if ctx.Err() == nil {
		onCommitter(func() error { return s.finishSweep(marks, drops, deletes) })
	}
	return nil
}

var errTooMany = errors.New("too many rows to delete one by one")

// release frees the segment space that a prefix's rows point at, and returns
// their deletions if there are at most limit.
func (s *Store) release(ctx context.Context, prefix []byte, limit int) (deletes []disk.Op, err error) {
	var extents []disk.Extent
	rows := 0
	err = s.db.Walk(prefix, func(key, row []byte) error {
		if rows++; rows <= limit {
			deletes = append(deletes, disk.Delete(slices.Clone(key)))
		} else if key[0] != entryRow {
			return errTooMany
		}
		if _, extent := parseRow(0, row); key[0] == entryRow && extent.Length > 0 {
			if extents = append(extents, extent); len(extents) == releaseExtents {
				s.segments.Release(extents)
				extents = extents[:0]
			}
		}
		return ctx.Err()
	})
	if s.segments.Release(extents); rows > limit {
		return nil, errTooMany
	}
	return deletes, err
}

func (s *Store) finishSweep(marks, drops [][]byte, deletes []disk.Op) error {
	if err := s.db.Drop(drops); err != nil {
		return err
	}
	for _, mark := range marks {
		deletes = append(deletes, disk.Delete(mark))
	}
	if err := errors.Join(s.db.Commit(deletes), s.segments.Finish()); err != nil {
		return err
	}
	used, err := s.segmentsInUse()
	if err != nil {
		return err
	}
	return s.segments.Remove(func(segment disk.Segment) bool { return used[segment] })
}

func (s *Store) segmentsInUse() (map[disk.Segment]bool, error) {
	used := map[disk.Segment]bool{}
	return used, s.db.Walk([]byte{usageRow}, func(key, _ []byte) error {
		used[disk.Segment(binary.BigEndian.Uint64(key[len(key)-8:]))] = true
		return nil
	})
}
