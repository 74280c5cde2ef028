// Package kv is an ordered key-value database in a data directory: Badger, with checks so that it cannot lose or
// change a synced commit unnoticed, and a journal for small commits. No other package imports Badger.
package kv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
)

const (
	// InlineBytes is the size from which a value goes to Badger's value log,
	// where it is written once and does not count against a transaction's size.
	InlineBytes = 4 << 10
	// MaxCommitOps bounds the operations of one Commit.
	MaxCommitOps = 16384
	// MaxCommitBytes bounds their total Weight.
	MaxCommitBytes = 2 << 20

	closeTimeout = 20 * time.Second
)

// ErrTablesDamaged is the ErrDamaged that may have taken any row, so that none can be read or mended. The data must be
// set aside.
var ErrTablesDamaged = fmt.Errorf("%w in the database's tables", disk.ErrDamaged)

// DB is a Badger database whose commits are synced and counted. Any goroutine
// may read. One goroutine, the committer, makes all changes.
type DB struct {
	engine  Engine
	commits *commitCounter
	// failure is the first write or sync that failed.
	failure atomic.Pointer[error]
}

// Open opens the directory's database from within Dir.Open. It returns
// ErrDamaged if a table has rotted, or any commit that was ever synced is missing.
func Open(v Volume, fresh bool) (*DB, error) {
	db := &DB{}
	var err error
	db.engine, err = v.OpenEngine(db.Fail)
	if err != nil {
		return nil, err
	}
	db.commits, err = openCommitCounter(v, db, fresh)
	if err != nil {
		_ = db.engine.Close()
		return nil, err
	}
	return db, nil
}

// Commit applies the operations atomically and syncs them. After an error nothing
// more may be acknowledged: the node must stop.
func (db *DB) Commit(ops []Op) error {
	err := db.engine.Commit(append(slices.Clip(ops), db.commits.next()))
	err = cmp.Or(db.failed(), err)
	if err != nil {
		db.Fail(err)
		return fmt.Errorf("syncing a commit: %w", err)
	}
	return db.commits.done()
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
	if err := db.commits.close(); err != nil || db.failed() != nil {
		return errors.Join(errLeftOpen, err)
	}
	closed := make(chan error, 1)
	go func() { closed <- db.engine.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeTimeout):
		return errLeftOpen
	}
}

var errLeftOpen = errors.New("the database was not closed, because its disk is failing; " +
	"nothing that was synced is lost")
