package logstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
)

const (
	// maxSweep bounds the marks that one Sweep takes on.
	maxSweep = 3000
	// Up to maxDeletes rows are deleted in one commit.
	maxDeletes = 8192
	// releaseExtents are gathered before their space is given back.
	releaseExtents = 1024
	// Up to maxStaleBytes of large checkpoints are written before their space is looked for.
	maxStaleBytes = 512 << 20
)

// randomCompactionThreshold differs among nodes. They write much the same checkpoints, and must not all pause at once.
func randomCompactionThreshold() int64 { return maxStaleBytes - rand.Int64N(maxStaleBytes/2) }

// Committer runs a task between commits, and waits for it.
type Committer func(task func() error)

func markGarbage(prefix []byte) kv.Op { return kv.Put(append([]byte{garbageRow}, prefix...), nil) }

// Sweep gives back the space of removed replicas and expired records. It does the
// slow part on the caller's goroutine, of which there is one.
func (s *Store) Sweep(ctx context.Context, onCommitter Committer) error {
	return errors.Join(s.sweepGarbage(ctx, onCommitter), s.sweepExpired(ctx, onCommitter), s.sweepSegments(onCommitter),
		s.requestWalks.do(func() error { return s.sweepRequests(ctx, onCommitter) }), s.reclaim(ctx))
}

// reclaim has Badger let go of deleted rows, and of the large checkpoints that later ones have replaced.
func (s *Store) reclaim(ctx context.Context) error {
	if s.checkpointed.Load() > s.compactionThreshold {
		s.checkpointed.Store(0)
		s.compactionThreshold = randomCompactionThreshold()
		if err := s.db.Compact(); err != nil {
			return err
		}
	}
	return s.db.Reclaim(ctx)
}

// mark is a row that asks for a sweep.
type mark struct{ key, value []byte }

func (s *Store) marks(row byte) (marks []mark, err error) {
	err = s.db.Walk([]byte{row}, func(key, value []byte) error {
		if len(marks) < maxSweep {
			marks = append(marks, mark{slices.Clone(key), slices.Clone(value)})
		}
		return nil
	})
	return marks, err
}

// unmark deletes the marks that have not been renewed. It belongs to the committer.
func (s *Store) unmark(marks ...mark) (deletes []kv.Op) {
	for _, m := range marks {
		if now, _ := s.db.Find(m.key); bytes.Equal(now, m.value) {
			deletes = append(deletes, kv.Delete(m.key))
		}
	}
	return deletes
}

// sweepGarbage deletes the rows of removed replicas, in commits that are short enough for appends to go on between
// them.
func (s *Store) sweepGarbage(ctx context.Context, onCommitter Committer) error {
	marks, err := s.marks(garbageRow)
	if err != nil || len(marks) == 0 {
		return err
	}
	// The rows of many small replicas share a commit.
	var deletes []kv.Op
	gather := func(page []kv.Op) error {
		deletes = append(deletes, page...)
		if len(deletes) >= kv.DropPageRows {
			onCommitter(func() error { return s.db.Commit(deletes) })
			deletes = nil
		}
		return ctx.Err()
	}
	var swept []mark
	for _, m := range marks {
		prefix := m.key[1:]
		if prefix[0] == entryRow {
			s.release(ctx, prefix)
		}
		err := s.db.Drop(ctx, prefix, gather)
		if errors.Is(err, disk.ErrFull) {
			continue // its mark stays for a later sweep, for which the others may free the room
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		swept = append(swept, m)
	}
	if len(swept) == 0 && len(deletes) == 0 {
		return nil
	}
	onCommitter(func() error {
		return errors.Join(s.db.Commit(append(deletes, s.unmark(swept...)...)), s.segments.Finish())
	})
	s.segmentsFreed = true
	return nil
}

// release frees the segment space that a log's entries point at. If damage cuts
// that short, the rest comes back when the segments are removed.
func (s *Store) release(ctx context.Context, entries []byte) {
	var extents []segment.Extent
	_ = s.db.Walk(entries, func(_, row []byte) error {
		if _, extent := parseRow(0, row); extent.Length > 0 {
			extents = append(extents, extent.Extent)
		}
		if len(extents) == releaseExtents {
			s.segments.Release(extents)
			extents = extents[:0]
		}
		return ctx.Err()
	})
	s.segments.Release(extents)
}

// sweepSegments removes those that no log uses. That takes a walk over every log's, so it is throttled.
func (s *Store) sweepSegments(onCommitter Committer) error {
	if !s.segmentsFreed {
		return nil
	}
	return s.segmentWalks.do(func() error {
		// Between commits, every use of an earlier segment has its row.
		var before segment.ID
		onCommitter(func() error {
			before = s.segments.Current()
			return nil
		})
		used, err := s.segmentsInUse()
		if err == nil {
			err = s.segments.Remove(before, func(segment segment.ID) bool { return used[segment] })
		}
		s.segmentsFreed = err != nil
		return err
	})
}

// throttle has a piece of work rest for restRatio times as long as it took.
type throttle struct {
	restUntil time.Time
	// now is nil for the real clock.
	now func() time.Time
}

// UseClock has Sweep pace itself by another clock, so that a simulation can be repeated.
func (s *Store) UseClock(now func() time.Time) { s.requestWalks.now, s.segmentWalks.now = now, now }

const restRatio = 20

// do passes the work over while it is resting.
func (r *throttle) do(work func() error) error {
	if r.now == nil {
		r.now = time.Now
	}
	began := r.now()
	if began.Before(r.restUntil) {
		return nil
	}
	defer func() { r.restUntil = began.Add((1 + restRatio) * r.now().Sub(began)) }()
	return work()
}

func (s *Store) segmentsInUse() (map[segment.ID]bool, error) {
	used := map[segment.ID]bool{}
	err := s.db.Walk([]byte{usageRow}, func(key, _ []byte) error {
		used[segment.ID(lastNumber(key))] = true
		return nil
	})
	return used, err
}

func lastNumber(b []byte) uint64 { return binary.BigEndian.Uint64(b[len(b)-8:]) }
