package kv

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv/tablecheck"
	"github.com/whitewater-go/whitewater/internal/telemetry"
)

const (
	engineDir = "badger"

	memTableBytes = 16 << 20 // a transaction may fill 15% of it
	memTables     = 3
	// valueLogBytes is also how much garbage can stay in the newest file, which Badger never reclaims.
	valueLogBytes = 64 << 20
)

// badgerEngine is the real Engine. Only the files that are named after it, and package tablecheck, know Badger.
type badgerEngine struct {
	db     *badger.DB
	tables *tablecheck.Tree
	dir    *disk.Dir
	path   string
	space  func() (free, total uint64, err error)
	room   *spaceGuard
	failed func(error)
	// releaseDir is called once Badger has stopped its goroutines.
	releaseDir func()

	// opened is closed once db and tables are set, and compactions may take effect.
	opened  chan struct{}
	closing atomic.Bool
	// damage is the first rot that was found in a table. Every read fails from then on.
	damage atomic.Pointer[error]

	// writing is held for each write to Badger, and guards garbage.
	writing   sync.Mutex
	garbage   garbageCounter
	snapshots snapshots

	gate   compactionGate
	merger merger
}

// OpenEngine implements Volume. It checks every table before Badger reads any.
func (d dirVolume) OpenEngine(failed func(error)) (Engine, error) {
	e := &badgerEngine{dir: d.Dir, path: d.Path(engineDir), space: d.Space, failed: failed, opened: make(chan struct{})}
	e.gate.timeout = gateTimeout
	if err := removeIncomplete(e.path); err != nil {
		return nil, err
	}
	e.room = newSpaceGuard(d.Dir)
	opts := badger.DefaultOptions(e.path).
		WithLogger(logWatcher{telemetry.Printf{Log: d.Log()}, e}).
		WithBypassLockGuard(true). // the Dir is locked, and Badger's own lock can outlive Close in a forked child
		WithSyncWrites(true).
		WithValueThreshold(InlineBytes).
		WithValueLogFileSize(valueLogBytes).
		WithMemTableSize(memTableBytes).
		WithNumMemtables(memTables).
		WithNumCompactors(2).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithVerifyValueChecksum(true)
	if err := e.open(opts); err != nil {
		e.room.close()
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	return e, nil
}

func (e *badgerEngine) open(opts badger.Options) (err error) {
	e.gate.unseen, err = verifyTables(opts)
	if err != nil {
		return err
	}
	if err := e.room.beforeOpen(); err != nil {
		return err
	}
	e.db, err = openBadger(opts)
	if err != nil {
		return err
	}
	e.releaseDir = e.dir.MarkInUse()
	e.tables, err = tablecheck.Of(e.db)
	if err != nil {
		return errors.Join(err, e.closeBadger())
	}
	e.snapshots.renew(e.db)
	err = e.loadGarbage()
	if err == nil {
		err = e.resumeRewrite()
	}
	close(e.opened)
	if err != nil {
		return errors.Join(err, e.Close())
	}
	return nil
}

func (e *badgerEngine) Commit(ops []Op) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	if err := e.room.beforeCommit(ops); err != nil {
		return err
	}
	return e.commitLocked(ops)
}

// commitOwn is Commit for the engine's own rows. Its failure is the database's, as that of any commit is.
func (e *badgerEngine) commitOwn(ops ...Op) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	return e.commitOwnLocked(ops)
}

func (e *badgerEngine) commitOwnLocked(ops []Op) error {
	if err := e.room.beforeCommit(ops); err != nil {
		return err
	}
	err := e.commitLocked(ops)
	if err != nil {
		e.failed(err)
	}
	return err
}

// commitLocked follows beforeCommit. Its caller holds writing.
func (e *badgerEngine) commitLocked(ops []Op) error {
	e.garbage.count(ops)
	return e.update(func(txn *badger.Txn) error {
		for _, op := range ops {
			if err := apply(txn, op); err != nil {
				return err
			}
		}
		return nil
	})
}

// update makes one synced transaction, and shows it to readers. Its caller holds writing.
func (e *badgerEngine) update(fill func(*badger.Txn) error) error {
	err := e.db.Update(func(txn *badger.Txn) error {
		if err := fill(txn); err != nil {
			return err
		}
		return e.garbage.save(txn)
	})
	if err == nil {
		e.snapshots.renew(e.db)
	}
	return err
}

func apply(txn *badger.Txn, op Op) error {
	if op.value == nil {
		return txn.Delete(op.key)
	}
	return txn.Set(op.key, op.value)
}

func (e *badgerEngine) Verify() error {
	if err := e.usable(); err != nil {
		return err
	}
	return e.recordDamage(e.tables.Verify())
}

// usable returns the reason, if there is one, why nothing can be read.
func (e *badgerEngine) usable() error {
	if e.db.IsClosed() {
		return badger.ErrDBClosed
	}
	return e.recordDamage(nil)
}

// recordDamage takes the result of a check of the tables, and returns an error if that or any earlier check has failed.
// The earlier ones count because a compaction may since have made whole-looking tables of the bad ones.
func (e *badgerEngine) recordDamage(rot error) error {
	if isTransient(rot) {
		return rot
	}
	if rot != nil {
		e.damage.CompareAndSwap(nil, new(fmt.Errorf("%w: %w", ErrTablesDamaged, rot)))
	}
	if damage := e.damage.Load(); damage != nil {
		return *damage
	}
	return nil
}

// isTransient reports that a check of the tables met an I/O error that has passed, and found no rot.
func isTransient(err error) bool {
	return errors.Is(err, tablecheck.ErrTransient) && !errors.Is(err, tablecheck.ErrCorrupt)
}

func (e *badgerEngine) Close() error {
	e.closing.Store(true)
	defer e.room.close()
	e.merger.running.Lock() // a merge ends at its next step
	defer e.merger.running.Unlock()
	if err := e.room.beforeClose(); err != nil {
		return errors.Join(errLeftOpen, err)
	}
	return e.closeBadger()
}

func (e *badgerEngine) closeBadger() error {
	defer e.releaseDir()
	return e.db.Close()
}
