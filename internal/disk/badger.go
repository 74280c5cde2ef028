package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/whitewater-go/whitewater/internal/telemetry"
)

const (
	engineDir = "badger"

	memTableBytes = 16 << 20 // a transaction may fill 15% of it
	memTables     = 3
	valueLogBytes = 256 << 20
)

// badgerEngine is the real Engine.
type badgerEngine struct{ db *badger.DB }

// OpenEngine implements Volume.
func (d *Dir) OpenEngine(failed func(error)) (Engine, error) {
	path := d.Path(engineDir)
	if err := removeEmptyLogs(path); err != nil {
		return nil, err
	}
	opts := badger.DefaultOptions(path).
		WithLogger(syncWatcher{telemetry.Printf{Log: d.log}, failed}).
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
	e := &badgerEngine{}
	err := tryTables(opts)
	if err == nil {
		e.db, err = badger.Open(opts)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", Blame(err))
	}
	return e, nil
}

// syncWatcher catches the log lines that are Badger's only report of a failed
// flush or value-log sync. The latter is written before the commit returns.
type syncWatcher struct {
	telemetry.Printf
	failed func(error)
}

func (w syncWatcher) Errorf(format string, args ...any) {
	if strings.Contains(format, "curlf sync") || strings.Contains(format, "flushing memtable") {
		w.failed(fmt.Errorf(strings.TrimSpace(format), args...))
	}
	w.Printf.Errorf(format, args...)
}

func (e *badgerEngine) Commit(ops []Op) error {
	return e.db.Update(func(txn *badger.Txn) error {
		for _, op := range ops {
			if err := apply(txn, op); err != nil {
				return err
			}
		}
		return nil
	})
}

func apply(txn *badger.Txn, op Op) error {
	if op.value == nil {
		return txn.Delete(op.key)
	}
	return txn.Set(op.key, op.value)
}

func (e *badgerEngine) Drop(prefixes [][]byte) error { return e.db.DropPrefix(prefixes...) }

func (e *badgerEngine) Reclaim(ctx context.Context) error {
	for ctx.Err() == nil {
		switch err := e.db.RunValueLogGC(0.5); {
		case errors.Is(err, badger.ErrNoRewrite), errors.Is(err, badger.ErrRejected):
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}

func (e *badgerEngine) Verify() (err error) {
	defer blamePanic(&err)
	if err := e.db.VerifyChecksum(); err != nil {
		return Blame(err)
	}
	return nil
}

func (e *badgerEngine) Close() error { return e.db.Close() }

func (e *badgerEngine) Snapshot() Snapshot { return badgerSnapshot{e.db.NewTransaction(false)} }

type badgerSnapshot struct{ txn *badger.Txn }

func (s badgerSnapshot) Get(key, buffer []byte) (value []byte, found bool, err error) {
	defer blamePanic(&err)
	item, err := s.txn.Get(key)
	if err == nil {
		value, err = item.ValueCopy(buffer)
	}
	switch {
	case errors.Is(err, badger.ErrKeyNotFound):
		return nil, false, nil
	case err != nil:
		return nil, false, Blame(err)
	}
	return value, true, nil
}

func (s badgerSnapshot) Scan(prefix, from, to []byte, visit func(key, value []byte) (bool, error)) (err error) {
	defer blamePanic(&err)
	items := s.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer items.Close()
	var value []byte
	for items.Seek(from); items.Valid(); items.Next() {
		item := items.Item()
		if to != nil && bytes.Compare(item.Key(), to) >= 0 {
			break
		}
		if value, err = item.ValueCopy(value); err != nil {
			return Blame(err)
		}
		if more, err := visit(item.Key(), value); !more || err != nil {
			return err
		}
	}
	return nil
}

func (s badgerSnapshot) Close() { s.txn.Discard() }

// blamePanic turns the panics with which Badger meets some damaged files into errors.
func blamePanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: reading it panicked: %.200v", ErrDamaged, cause)
	}
}
