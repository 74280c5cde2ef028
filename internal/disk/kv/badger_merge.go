package kv

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/whitewater-go/whitewater/internal/disk"
)

// Badger gives back a deleted row's space only when a compaction brings the row and its deletion together, and it
// compacts only under the pressure of new writes. So a merge pushes everything down to one level. Reads and commits
// go on meanwhile, which they cannot while Badger drops a prefix.
const (
	// A merge waits until deletions have paused for settleTime, but no longer than maxSettleWait.
	settleTime    = 3 * time.Second
	maxSettleWait = time.Minute
	// The next merge waits mergeRestRatio times as long as one took, but in a small database at most maxSmallRest.
	mergeRestRatio = 10
	maxSmallRest   = 20 * time.Second
	// A merge takes the place of Badger's own compactions, and in a large database one step of it could last until
	// writes stall. So that is merged only after quietTime without a flush. Until then Badger is compacting anyway.
	largeTablesBytes = 256 << 20
	quietTime        = 30 * time.Second
	// maxMergeFlushes during a merge end it, for the same reason.
	maxMergeFlushes = 3
	// readerTimeout is how long a merge waits for the readers that can still see the garbage.
	readerTimeout = 10 * time.Second

	// Padding goes a megabyte to a commit, in values that stay out of the value log.
	paddingRows     = 256
	paddingRowBytes = InlineBytes - 1
	// paddingRoomBytes is the most disk that padding takes.
	paddingRoomBytes = 8 * memTableBytes
)

var paddingPrefix = []byte{0, 'f'}

// errMergeYields ends a merge that is to be tried again later.
var errMergeYields = errors.New("the merge yields")

// merger is the state of the merges.
type merger struct {
	asked atomic.Bool
	// flushes counts the memory tables that have filled up, and flushed is when the last did.
	flushes atomic.Uint64
	flushed atomic.Pointer[time.Time]

	// running is held by Reclaim and by Drop, and guards the rest.
	running     sync.Mutex
	restUntil   time.Time
	shouldYield func() bool
	rewrite     *valueLogRewrite
}

func (m *merger) noteFlush() {
	m.flushes.Add(1)
	m.flushed.Store(new(time.Now()))
}

func (m *merger) quiet() bool {
	flushed := m.flushed.Load()
	return flushed == nil || time.Since(*flushed) >= quietTime
}

func (e *badgerEngine) Compact() { e.merger.asked.Store(true) }

func (e *badgerEngine) Reclaim(ctx context.Context) error {
	e.merger.running.Lock()
	defer e.merger.running.Unlock()
	if err := e.usable(); err != nil {
		return err
	}
	e.findLostTables()
	if err := e.mergeIfDue(ctx); err != nil && !errors.Is(err, disk.ErrFull) {
		return err
	}
	if err := e.rewriteValueLogs(ctx); err != nil && !errors.Is(err, disk.ErrFull) {
		return err
	}
	return e.recordDamage(nil)
}

func (e *badgerEngine) stopping(ctx context.Context) bool {
	return ctx.Err() != nil || e.closing.Load()
}

func (e *badgerEngine) mergeIfDue(ctx context.Context) error {
	m := &e.merger
	e.writing.Lock()
	counted := e.garbage
	e.writing.Unlock()

	settled := time.Since(counted.grew) >= settleTime || time.Since(counted.worthSince) >= maxSettleWait
	rested := time.Now().After(m.restUntil)
	wanted := m.asked.Load() || counted.worthMerging() && settled && rested
	if !wanted {
		return nil
	}
	large := e.tables.Stats().Bytes >= largeTablesBytes
	if large && (!m.quiet() || !rested) {
		return nil
	}
	asked := m.asked.Swap(false)
	if e.lacksRoom(counted.bytes) {
		if asked {
			return e.mergeNewest()
		}
		return nil
	}

	began := time.Now()
	err := e.merge(ctx, counted.garbage)
	rest := mergeRestRatio * time.Since(began)
	if !large {
		rest = min(rest, maxSmallRest)
	}
	m.restUntil = time.Now().Add(rest)
	if errors.Is(err, errMergeYields) {
		return nil
	}
	return err
}

// lacksRoom reports whether a merge might fill the disk. At worst it writes all but the garbage before it deletes any.
func (e *badgerEngine) lacksRoom(garbageBytes uint64) bool {
	tableBytes := uint64(e.tables.Stats().Bytes)
	free, _, err := e.space()
	return err != nil || free < paddingRoomBytes+tableBytes-min(garbageBytes, tableBytes)
}

func (e *badgerEngine) merge(ctx context.Context, found garbage) error {
	_, version := e.snapshots.versions()
	if err := e.flush(ctx, version); err != nil {
		return err
	}
	deadline := time.Now().Add(readerTimeout)
	for e.snapshots.hasReaderAt(version) {
		if e.stopping(ctx) || time.Now().After(deadline) {
			return errMergeYields
		}
		time.Sleep(pollInterval)
	}
	// Some rot makes a compaction panic, on a goroutine of Badger's.
	if err := e.Verify(); err != nil {
		return err
	}
	if err := e.flatten(ctx); err != nil {
		return err
	}
	e.writing.Lock()
	defer e.writing.Unlock()
	e.garbage.forget(found)
	return e.write(func(*badger.Txn) error { return nil })
}

// flush gets a version out of memory and into tables that Badger is willing to merge: it leaves a few fresh ones alone
// if there are no others. It has no call that flushes without locking readers out, so its memory is filled instead.
func (e *badgerEngine) flush(ctx context.Context, version uint64) error {
	for {
		// The padding too must reach a table before the merge, or it would stay there.
		before := e.merger.flushes.Load()
		for {
			_, newest := e.snapshots.versions()
			if e.merger.flushes.Load() != before {
				break
			}
			version = newest // it was committed before the flush began, and so is part of it
			if e.stopping(ctx) || e.room.reserve.IsLow(0) {
				return errMergeYields
			}
			if err := e.writePadding(); err != nil {
				return err
			}
		}
		deadline := time.Now().Add(gateTimeout)
		stats := e.tables.Stats()
		for ; stats.Version < version; stats = e.tables.Stats() {
			if e.stopping(ctx) || time.Now().After(deadline) {
				return errMergeYields
			}
			time.Sleep(pollInterval)
		}
		if stats.Merged > 0 || stats.Fresh > e.db.Opts().NumLevelZeroTables {
			return nil
		}
	}
}

// writePadding commits rows that have long expired, so no read sees them and the merge drops them.
func (e *badgerEngine) writePadding() error {
	value := make([]byte, paddingRowBytes)
	e.writing.Lock()
	defer e.writing.Unlock()
	e.garbage.unsaved = true // so one row of this version lasts, by which flush knows it in a table
	return e.write(func(txn *badger.Txn) error {
		for row := range paddingRows {
			key := slices.Concat(paddingPrefix, []byte{byte(row)})
			if err := txn.SetEntry(&badger.Entry{Key: key, Value: value, ExpiresAt: 1}); err != nil {
				return err
			}
		}
		return nil
	})
}

// write is update for the engine's own rows. Its failure is the database's, as that of any commit is.
func (e *badgerEngine) write(fill func(*badger.Txn) error) error {
	if err := e.room.beforeWrite((paddingRows+1)*(paddingRowBytes+rowOverheadBytes), 0); err != nil {
		return err
	}
	err := e.update(fill)
	if err != nil {
		e.failed(err)
	}
	return err
}

// flatten has Badger merge level after level. That goes on for as long as writes keep coming, and the only way out is
// a panic from the log line that precedes each step. Badger holds no lock there, and restarts its compactors.
func (e *badgerEngine) flatten(ctx context.Context) (err error) {
	flushes := e.merger.flushes.Load()
	e.merger.shouldYield = func() bool {
		busy := e.merger.flushes.Load()-flushes >= maxMergeFlushes
		return busy || e.stopping(ctx) || e.room.reserve.IsLow(0) || e.recordDamage(nil) != nil
	}
	defer func() {
		cause := recover()
		if _, gaveWay := cause.(mergeInterrupt); gaveWay {
			err = errMergeYields
		} else if cause != nil {
			panic(cause)
		}
	}()
	return e.db.Flatten(1)
}

type mergeInterrupt struct{}

// beforeMergeStep runs within flatten, on its goroutine.
func (e *badgerEngine) beforeMergeStep() {
	if e.merger.shouldYield() {
		panic(mergeInterrupt{})
	}
}
