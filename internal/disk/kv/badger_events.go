package kv

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4/table"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv/tablecheck"
	"github.com/whitewater-go/whitewater/internal/telemetry"
)

const (
	// damagedMark is an empty file among Badger's. It says that a compaction may have lost keys.
	damagedMark = "DAMAGED"
	// gateTimeout is how long a compaction waits for the disk before the database counts as failed.
	gateTimeout = time.Minute
	// openTimeout is how long one waits for Badger to finish opening.
	openTimeout  = 5 * time.Second
	pollInterval = 5 * time.Millisecond
)

// logWatcher acts on the log lines that are Badger's only report of some events. Badger writes each on the goroutine
// that does the work, which therefore waits for us.
type logWatcher struct {
	telemetry.Printf
	engine *badgerEngine
}

// Errorf hears of a failed flush or value-log sync. The latter is written before the commit returns.
func (w logWatcher) Errorf(format string, args ...any) {
	if strings.Contains(format, "curlf sync") || strings.Contains(format, "flushing memtable") {
		w.engine.failed(fmt.Errorf(strings.TrimSpace(format), args...))
	}
	w.Printf.Errorf(format, args...)
}

func (w logWatcher) Infof(format string, args ...any) {
	if strings.HasPrefix(format, "Attempting to compact with") {
		w.engine.beforeMergeStep()
	}
	if format == "Rewriting fid: %d" {
		w.engine.beforeRewrite(args[0].(uint32))
	}
	w.Printf.Infof(format, args...)
}

func (w logWatcher) Debugf(format string, _ ...any) {
	switch {
	case strings.HasPrefix(format, "Flushing memtable, "):
		w.engine.room.beforeFlush()
		w.engine.merger.noteFlush()
	case format == "Flushing memtable": // to close, or to drop keys
		w.engine.room.beforeFlush()
	case strings.Contains(format, "LOG Compact. Added "):
		w.engine.room.beforeTable(w.engine.gate.dropping.Load() != nil)
	case strings.HasPrefix(format, "Discard stats: "):
		w.engine.checkCompaction()
	case strings.HasSuffix(format, "Compaction for level: %d DONE"):
		w.engine.findLostTables()
	}
}

// compactionGate is the state of checkCompaction, which runs when a part of a compaction has read all its input and
// nothing has yet taken effect.
type compactionGate struct {
	timeout time.Duration
	// dropping is the prefix, if any, that Badger is dropping, for which it does not list the tables that it merges.
	dropping atomic.Pointer[[]byte]

	mu sync.Mutex
	// unseen is the first id of which no table has been seen written.
	unseen uint64
	// pending are the tables that have been seen written, and not yet among the database's.
	pending []uint64
}

// checkCompaction keeps a compaction from losing keys without a trace, which Badger lets happen in two ways: it takes a
// bad block for the end of its table, and it overlooks a new table that could not be made. Both times it deletes the
// input.
func (e *badgerEngine) checkCompaction() {
	select {
	case <-e.opened:
	case <-time.After(openTimeout):
		// The open may be waiting for this compaction, and has itself just checked every table.
		e.gate.mu.Lock()
		defer e.gate.mu.Unlock()
		e.gate.unseen = math.MaxUint64 // some that are unseen will now be deleted
		return
	}
	var rot error
	e.retryForever(func() error {
		rot = e.verifyCompactionInput()
		if isTransient(rot) {
			return rot
		}
		return nil
	})
	if rot != nil {
		// The compaction is let through, since the database must close before it is set aside.
		e.markDamaged(rot)
	}

	// No table is deleted before its compaction has come this way, so each is still there to be seen.
	e.gate.mu.Lock()
	defer e.gate.mu.Unlock()
	next := e.tables.NextID()
	for id := e.gate.unseen; id < next; id++ {
		e.retryForever(func() error { return tablecheck.Written(table.NewFilename(id, e.path)) })
		e.gate.pending = append(e.gate.pending, id)
	}
	e.gate.unseen = next
	e.gate.pending = e.tables.NotInTree(e.gate.pending)
}

func (e *badgerEngine) verifyCompactionInput() error {
	err := e.tables.VerifyCompacting()
	if prefix := e.gate.dropping.Load(); prefix != nil {
		return errors.Join(err, e.tables.VerifyDropping(*prefix))
	}
	return err
}

// findLostTables looks for a table that a compaction wrote and then left out, as Badger does without a word when the
// sync of one fails. That shows only afterwards, when its keys are lost. While other tables are still on their way it
// cannot be told from them, so this runs after each compaction and with each Reclaim.
func (e *badgerEngine) findLostTables() {
	if !e.gate.mu.TryLock() {
		return
	}
	defer e.gate.mu.Unlock() // until when no compaction can take a pending table away
	if len(e.gate.pending) == 0 || !e.tables.Idle() {
		return
	}
	for _, id := range e.tables.NotInTree(e.gate.pending) {
		// A compaction that fails as a whole deletes what it wrote, and keeps its input.
		if _, err := os.Stat(table.NewFilename(id, e.path)); err == nil {
			name := table.IDToFilename(id)
			e.markDamaged(fmt.Errorf("a compaction could not sync the table %s, and lost its keys", name))
		}
	}
	e.gate.pending = nil
}

// markDamaged fails every read from now on, and the next open, to which the tables would look whole.
func (e *badgerEngine) markDamaged(cause error) {
	_ = e.recordDamage(cause)
	e.retryForever(func() error {
		return disk.CreateSynced(e.dir, engineDir+"/"+damagedMark, nil)
	})
}

// retryForever never gives up, since a compaction cannot be failed. It fails the database instead: the node then stops,
// and starts again from the tables as they were.
func (e *badgerEngine) retryForever(done func() error) {
	for began := time.Now(); ; time.Sleep(pollInterval) {
		err := done()
		if err == nil {
			return
		}
		if time.Since(began) > e.gate.timeout {
			e.failed(fmt.Errorf("finishing a compaction: %w", err))
			time.Sleep(time.Second)
		}
	}
}
