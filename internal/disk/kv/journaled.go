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

// A commit of more than maxJournaledBytes is not worth writing twice.
const maxJournaledBytes = 128 << 10

// JournaledDB is a DB for many small commits. Each is one write and one sync of a short
// journal, and stays in memory until Badger takes a journal's worth at once. A commit of
// Badger's own syncs two mapped files, which docs/performance.md shows to cost more.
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
	j := &JournaledDB{db: db, pending: map[string]Op{}}
	j.journal, err = openJournal(v, fresh)
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	if err := j.recover(); err != nil {
		_ = j.journal.close()
		_ = db.Close()
		return nil, err
	}
	return j, nil
}

func (j *JournaledDB) recover() error {
	commits, err := j.journal.read(j.db.commits.last)
	if err != nil {
		return err
	}
	if noted := j.db.commits.journaled; len(commits) < noted {
		return fmt.Errorf("%w: %d commits were synced to the journal, but it ends after %d",
			disk.ErrDamaged, noted, len(commits))
	}
	for _, ops := range commits {
		j.addPending(ops)
	}
	// Even with nothing to add, a new commit number makes stale whatever a crash has left half written.
	return j.flush()
}

// Commit applies the operations atomically and syncs them. After an error nothing
// more may be acknowledged: the node must stop.
func (j *JournaledDB) Commit(ops []Op) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	bytes := encodedBytes(ops)
	if bytes > maxJournaledBytes {
		if err := j.flushUnlessEmpty(); err != nil {
			return err
		}
		return j.db.Commit(ops)
	}
	// A full journal is well within MaxCommitBytes.
	if !j.journal.fits(bytes) || len(j.pending)+len(ops) > MaxCommitOps {
		if err := j.flush(); err != nil {
			return err
		}
	}
	err := j.db.failed()
	if err == nil {
		err = j.journal.append(j.db.commits.last, ops)
	}
	if err != nil {
		j.db.Fail(err)
		return fmt.Errorf("syncing a commit: %w", err)
	}
	j.addPending(ops)
	return j.db.commits.noteJournaled()
}

func (j *JournaledDB) addPending(ops []Op) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, op := range ops {
		j.pending[string(op.key)] = op
	}
}

// flush commits what is pending to Badger, and starts the journal again.
func (j *JournaledDB) flush() error {
	if err := j.db.Commit(slices.Collect(maps.Values(j.pending))); err != nil {
		return err
	}
	j.journal.rewind()
	j.mu.Lock()
	defer j.mu.Unlock()
	clear(j.pending)
	return nil
}

// flushUnlessEmpty sees that Badger has every commit. Its caller holds writing.
func (j *JournaledDB) flushUnlessEmpty() error {
	if j.journal.empty() {
		return nil
	}
	return j.flush()
}

// Find returns a key's value, or nil if there is none.
func (j *JournaledDB) Find(key []byte) ([]byte, error) { return j.read(key, nil) }

// Get returns the value of a key that must be there, reusing buffer if it fits.
func (j *JournaledDB) Get(key, buffer []byte) ([]byte, error) {
	value, err := j.read(key, buffer)
	return value, required(key, value, err)
}

func (j *JournaledDB) read(key, buffer []byte) ([]byte, error) {
	j.mu.RLock()
	op, pending := j.pending[string(key)]
	j.mu.RUnlock()
	switch {
	case !pending:
		return j.db.read(key, buffer)
	case op.value == nil:
		return nil, nil
	}
	return verify(key, append(buffer[:0], op.value...))
}

// Walk is DB.Walk.
func (j *JournaledDB) Walk(prefix []byte, visit func(key, value []byte) error) error {
	return j.WalkFrom(prefix, prefix, visit)
}

// WalkFrom is DB.WalkFrom.
func (j *JournaledDB) WalkFrom(prefix, from []byte, visit func(key, value []byte) error) error {
	if err := j.flushIfPending(prefix); err != nil {
		return err
	}
	return j.db.WalkFrom(prefix, from, visit)
}

// flushIfPending has Badger take what is pending, if any of that has the prefix.
func (j *JournaledDB) flushIfPending(prefix []byte) error {
	if !j.hasPending(string(prefix)) {
		return nil
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	return j.flushUnlessEmpty()
}

func (j *JournaledDB) hasPending(prefix string) bool {
	j.mu.RLock()
	defer j.mu.RUnlock()
	for key := range j.pending {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// Drop is DB.Drop.
func (j *JournaledDB) Drop(ctx context.Context, prefix []byte, commit func([]Op) error) error {
	if err := j.flushIfPending(prefix); err != nil {
		return err
	}
	return j.db.Drop(ctx, prefix, commit)
}

// Compact is DB.Compact.
func (j *JournaledDB) Compact() error { return j.db.Compact() }

// Reclaim is DB.Reclaim.
func (j *JournaledDB) Reclaim(ctx context.Context) error { return j.db.Reclaim(ctx) }

// Verify is DB.Verify.
func (j *JournaledDB) Verify() error { return j.db.Verify() }

// Fail is DB.Fail.
func (j *JournaledDB) Fail(err error) { j.db.Fail(err) }

// Close leaves the journal for the next open to read.
func (j *JournaledDB) Close() error { return errors.Join(j.journal.close(), j.db.Close()) }
