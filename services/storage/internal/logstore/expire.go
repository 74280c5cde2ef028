package logstore

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// errStopWalk ends a walk early.
var errStopWalk = errors.New("the walk has ended early")

func ignoreStopWalk(err error) error {
	if errors.Is(err, errStopWalk) {
		return nil
	}
	return err
}

// sweepExpired deletes the entries behind each log's cut.
func (s *Store) sweepExpired(ctx context.Context, onCommitter Committer) error {
	marks, err := s.marks(cutRow)
	for _, m := range marks {
		log := uuid.UUID(m.key[1:])
		cut := lastNumber(m.value)
		for s.swept[log] < cut && err == nil {
			err = errors.Join(s.sweepEntries(log, cut, onCommitter), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	if len(marks) == 0 {
		return err
	}
	return s.finishExpiry(marks, onCommitter)
}

// sweepEntries goes on from where it last stopped, which spares Badger a walk
// over all that it has deleted.
func (s *Store) sweepEntries(log replica.LogID, cut uint64, onCommitter Committer) error {
	var deletes []kv.Op
	var extents []segment.Extent
	reached := cut
	err := s.db.WalkFrom(keyOf(entryRow, log), entryKey(log, s.swept[log]), func(key, row []byte) error {
		if index := lastNumber(key); index > cut || len(deletes) == maxDeletes {
			reached = min(cut, index-1)
			return errStopWalk
		}
		if _, extent := parseRow(0, row); extent.Length > 0 {
			extents = append(extents, extent.Extent)
		}
		deletes = append(deletes, kv.Delete(slices.Clone(key)))
		return nil
	})
	if err := ignoreStopWalk(err); err != nil {
		return err
	}
	s.segments.Release(extents)
	for chunk := range slices.Chunk(deletes, rowsPerTask) {
		onCommitter(func() error { return s.db.Commit(chunk) })
	}
	if len(s.swept) > maxSweep {
		clear(s.swept)
	}
	s.swept[log] = reached
	return nil
}

// finishExpiry lets go of the segments in which a log has only expired entries. Those are its earliest.
func (s *Store) finishExpiry(marks []mark, onCommitter Committer) error {
	var spent []mark
	for _, m := range marks {
		err := s.db.Walk(keyOf(usageRow, uuid.UUID(m.key[1:])), func(key, lastIndex []byte) error {
			if lastNumber(lastIndex) > lastNumber(m.value) {
				return errStopWalk
			}
			spent = append(spent, mark{slices.Clone(key), slices.Clone(lastIndex)})
			return nil
		})
		if err := ignoreStopWalk(err); err != nil {
			return err
		}
	}
	s.segmentsFreed = s.segmentsFreed || len(spent) > 0
	onCommitter(func() error {
		for _, op := range s.unmark(append(spent, marks...)...) {
			s.txn.add(op)
		}
		return s.txn.finish()
	})
	return nil
}
