package kv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/whitewater-go/whitewater/internal/disk"
)

// A commit of more than maxAheadBytes is not worth writing twice.
const maxAheadBytes = 128 << 10

// JournaledDB is a DB for many small commits. Each is one write and one sync of a short
// journal, and stays in memory until Badger takes a journal's worth at once. A commit of
// Badger's own syncs two mapped files, and costs five times the CPU.
//
// Any goroutine may read. One goroutine, the committer, makes all changes.
type JournaledDB struct {
	db *DB

	// writing is held by whoever writes to the journal or to Badger.
	writing sync.Mutex
	journal *journal

	// pending is what the journal holds. A change to it needs both locks.
	mu      sync.RWMutex
	pending map[string]Op
}

// OpenJournaled is Open, and gives Badger what the journal holds.
func OpenJournaled(v Volume, fresh bool) (*JournaledDB, error) {
	db, err := Open(v, fresh)
	if err != nil {
		return nil, err
	}
	a := &JournaledDB{db: db, pending: map[string]Op{}}
	if a.journal, err = openJournal(v, fresh); err != nil {
		_ = db.Close()
		return nil, err
	}
	if err := a.recover(); err != nil {
		_, _ = a.journal.close(), db.Close()
		return nil, err
	}
	return a, nil
}

func (a *JournaledDB) recover() error {
	commits, err := a.journal.read(a.db.commits.last)
	if err != nil {
		return err
	}
	if noted := a.db.commits.journalled; len(commits) < noted {
		return fmt.Errorf("%w: %d commits were synced to the journal, but it ends after %d", disk.ErrDamaged, noted, len(commits))
	}
	for _, ops := range commits {
		a.hold(ops)
	}
	// Even with nothing to add, a new number disowns whatever a crash has left half written.
	return a.pass()
}

// Commit applies the operations atomically and syncs them. After an error nothing
// more may be acknowledged: the node must stop.
func (a *JournaledDB) Commit(ops []Op) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	bytes := encodedBytes(ops)
	if bytes > maxAheadBytes {
		return a.direct(func() error { return a.db.Commit(ops) })
	}
	// A full journal is well within MaxCommitBytes.
	if !a.journal.fits(bytes) || len(a.pending)+len(ops) > MaxCommitOps {
		if err := a.pass(); err != nil {
			return err
		}
	}
	err := a.db.failed()
	if err == nil {
		err = a.journal.append(a.db.commits.last, ops)
	}
	if err != nil {
		a.db.Fail(err)
		return fmt.Errorf("syncing a commit: %w", err)
	}
	a.hold(ops)
	return a.db.commits.noteJournalled()
}

func (a *JournaledDB) hold(ops []Op) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, op := range ops {
		a.pending[string(op.key)] = op
	}
}

// pass commits what is pending to Badger, and starts the journal again.
func (a *JournaledDB) pass() error {
	if err := a.db.Commit(slices.Collect(maps.Values(a.pending))); err != nil {
		return err
	}
	a.journal.rewind()
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.pending)
	return nil
}

// direct does something to Badger once that has everything. Its caller holds writing.
func (a *JournaledDB) direct(do func() error) error {
	if !a.journal.empty() {
		if err := a.pass(); err != nil {
			return err
		}
	}
	return do()
}

// Find returns a key's value, or nil if there is none.
func (a *JournaledDB) Find(key []byte) ([]byte, error) { return a.read(key, nil) }

// Get returns the value of a key that must be there, reusing buffer if it fits.
func (a *JournaledDB) Get(key, buffer []byte) ([]byte, error) {
	value, err := a.read(key, buffer)
	return value, required(key, value, err)
}

func (a *JournaledDB) read(key, buffer []byte) ([]byte, error) {
	a.mu.RLock()
	op, pending := a.pending[string(key)]
	a.mu.RUnlock()
	switch {
	case !pending:
		return a.db.read(key, buffer)
	case op.value == nil:
		return nil, nil
	}
	return verify(key, append(buffer[:0], op.value...))
}

// Walk is DB.Walk.
func (a *JournaledDB) Walk(prefix []byte, visit func(key, value []byte) error) error {
	return a.WalkFrom(prefix, prefix, visit)
}

// WalkFrom is DB.WalkFrom.
func (a *JournaledDB) WalkFrom(prefix, from []byte, visit func(key, value []byte) error) error {
	if err := a.passIfHeld(prefix); err != nil {
		return err
	}
	return a.db.WalkFrom(prefix, from, visit)
}

// passIfHeld has Badger take what is pending, if any of that has the prefix.
func (a *JournaledDB) passIfHeld(prefix []byte) error {
	if !a.holds(string(prefix)) {
		return nil
	}
	a.writing.Lock()
	defer a.writing.Unlock()
	return a.direct(func() error { return nil })
}

func (a *JournaledDB) holds(prefix string) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for key := range a.pending {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// Drop is DB.Drop.
func (a *JournaledDB) Drop(ctx context.Context, prefix []byte, commit func([]Op) error) error {
	if err := a.passIfHeld(prefix); err != nil {
		return err
	}
	return a.db.Drop(ctx, prefix, commit)
}

// Compact is DB.Compact.
func (a *JournaledDB) Compact() error { return a.db.Compact() }

// Reclaim is DB.Reclaim.
func (a *JournaledDB) Reclaim(ctx context.Context) error { return a.db.Reclaim(ctx) }

// Verify is DB.Verify.
func (a *JournaledDB) Verify() error { return a.db.Verify() }

// Fail is DB.Fail.
func (a *JournaledDB) Fail(err error) { a.db.Fail(err) }

// Close leaves the journal for the next open to read.
func (a *JournaledDB) Close() error { return errors.Join(a.journal.close(), a.db.Close()) }
