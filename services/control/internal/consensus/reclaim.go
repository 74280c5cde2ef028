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

// reclaimInterval is the least time between two rounds of giving space back.
const reclaimInterval = 10 * time.Second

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
	outside := func(key, _ []byte) (bool, error) {
		stale = append(stale, kv.Delete(slices.Clone(key)))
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
	return s.db.Compact()
}
