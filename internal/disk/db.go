package disk

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/whitewater-go/whitewater/internal/telemetry"
)

const (
	// InlineBytes is the size from which a value goes to Badger's value log,
	// where it is written once and does not count against a transaction's size.
	InlineBytes = 4 << 10
	// MaxCommitOps bounds the operations of one Commit.
	MaxCommitOps = 16384
	// MaxCommitBytes bounds their total Weight.
	MaxCommitBytes = 2 << 20

	memTableBytes = 16 << 20 // a transaction may fill 15% of it
	memTables     = 3
	valueLogBytes = 256 << 20

	closePatience = 20 * time.Second
)

// DB is a Badger database whose commits are synced and counted. Any goroutine
// may read. One goroutine, the committer, makes all changes.
type DB struct {
	badger  *badger.DB
	commits *commitLedger
	// failure is the first write or sync that failed.
	failure atomic.Pointer[error]
}

// OpenDB opens the directory's database from within Dir.Open. It returns
// ErrDamaged if any commit that was ever synced is missing.
func OpenDB(d *Dir, fresh bool) (*DB, error) {
	path := d.Path("badger")
	if err := removeEmptyLogs(path); err != nil {
		return nil, err
	}
	db := &DB{}
	opts := badger.DefaultOptions(path).
		WithLogger(syncWatcher{telemetry.Printf{Log: d.log}, db}).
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
	err := tryTables(opts)
	if err == nil {
		db.badger, err = badger.Open(opts)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", Blame(err))
	}
	if db.commits, err = openLedger(d, db, fresh); err != nil {
		_ = db.badger.Close()
		return nil, err
	}
	return db, nil
}

// syncWatcher catches the log lines that are Badger's only report of a failed
// flush or value-log sync. The latter is written before the commit returns.
type syncWatcher struct {
	telemetry.Printf
	db *DB
}

func (w syncWatcher) Errorf(format string, args ...any) {
	if strings.Contains(format, "curlf sync") || strings.Contains(format, "flushing memtable") {
		w.db.Fail(fmt.Errorf(strings.TrimSpace(format), args...))
	}
	w.Printf.Errorf(format, args...)
}

// Commit applies the operations atomically and syncs them. After an error nothing
// more may be acknowledged: the node must stop.
func (db *DB) Commit(ops []Op) error {
	err := db.badger.Update(func(txn *badger.Txn) error {
		for _, op := range ops {
			if err := apply(txn, op); err != nil {
				return err
			}
		}
		return apply(txn, db.commits.next())
	})
	if err = cmp.Or(db.failed(), err); err != nil {
		db.Fail(err)
		return fmt.Errorf("syncing a commit: %w", err)
	}
	return db.commits.done()
}

func apply(txn *badger.Txn, op Op) error {
	if op.value == nil {
		return txn.Delete(op.key)
	}
	return txn.Set(op.key, op.value)
}

// Fail says that a write to the same disk has failed. No commit follows it.
func (db *DB) Fail(err error) { db.failure.CompareAndSwap(nil, &err) }

func (db *DB) failed() error {
	if failure := db.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Close flushes and closes the database. After a failure it leaves the files as a
// crash would: Badger would retry its flush for ever, and ruin its manifest.
func (db *DB) Close() error {
	if err := db.commits.close(); db.failure.Load() != nil || err != nil {
		return errors.Join(errLeftOpen, err)
	}
	closed := make(chan error, 1)
	go func() { closed <- db.badger.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closePatience):
		return errLeftOpen
	}
}

var errLeftOpen = errors.New("the database was not closed, because its disk is failing; nothing that was synced is lost")
