package consensus

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/process"
)

const (
	// reclaimInterval is the least time between two rounds of giving space back.
	reclaimInterval = 10 * time.Second
	// A merge writes tens of megabytes however little it frees, so it waits until mergeAfterBytes have been deleted.
	mergeAfterBytes = 2 << 20
)

// reclaimLoop gives back the space of deleted entries, until ctx ends.
func (s *store) reclaimLoop(ctx context.Context, log *slog.Logger) {
	for process.Sleep(ctx, reclaimInterval) {
		// Reclaim alone finishes what it had to put off, and reports rot that a compaction has met.
		work := s.db.Reclaim
		if s.hasGarbage.Swap(false) {
			work = s.sweepAndReclaim
		}
		switch err := work(ctx); {
		case errors.Is(err, disk.ErrDamaged):
			s.failed(err)
		case err != nil:
			s.hasGarbage.Store(true)
			log.Warn("cannot give back the space of old catalog entries yet", "error", err)
		}
	}
}

// sweepAndReclaim is needed for large entries. They lie in Badger's value log, which deleting a key does not shrink.
func (s *store) sweepAndReclaim(ctx context.Context) error {
	if err := s.sweep(); err != nil {
		return err
	}
	return s.db.Reclaim(ctx)
}

// sweep deletes the headings of replaced snapshots, and the entries that a crash left outside the log's bounds.
func (s *store) sweep() error {
	defer s.write()()
	newest, err := s.GetUint64(snapshotIndexName)
	if err != nil {
		return err
	}
	var stale []kv.Op
	headings := stableKey([]byte(metaCopyPrefix))
	err = s.db.Walk(headings, func(key, _ []byte) error {
		if index, err := strconv.ParseUint(string(key[len(headings):]), 10, 64); err == nil && index < newest {
			stale = append(stale, kv.Delete(slices.Clone(key)))
		}
		return nil
	})
	outside := func(key, row []byte) (bool, error) {
		stale = append(stale, s.deleteRow(slices.Clone(key), row))
		return true, nil
	}
	first, last := s.bounds()
	view := s.db.View()
	err = errors.Join(err,
		view.Scan(logKey(0), logKey(first), outside),
		view.Scan(logKey(last+1), logKey(math.MaxUint64), outside))
	view.Close()
	if err != nil {
		return err
	}
	if err := s.commitAll(stale); err != nil {
		return err
	}
	if s.deletedBytes.Load() < mergeAfterBytes {
		return nil
	}
	s.deletedBytes.Store(0)
	return s.db.Compact()
}

// deleteRow also tells the database of the garbage, since its count outlasts a restart.
func (s *store) deleteRow(key, row []byte) kv.Op {
	s.deletedBytes.Add(int64(len(row)))
	return kv.Delete(key).Freeing(int64(len(row)))
}
