package kv

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

const (
	// DropPageRows are deleted by one commit, which is all that other commits wait for.
	DropPageRows = 4096
	// On a disk that is nearly full, a prefix of more than bulkDropBytes is removed at once.
	bulkDropBytes = 256 << 10
)

// Drop deletes every key with a prefix that is no longer written to. It passes the deletions to commit a page at a
// time, and rests after each for as long as it took, so it does not belong on the committer. Reclaim frees the space.
//
// Only where the disk has no room for that does it remove the keys at once, which holds up all reads and commits.
func (db *DB) Drop(ctx context.Context, prefix []byte, commit func([]Op) error) error {
	for from := prefix; ; {
		began := time.Now()
		page, err := db.deletions(prefix, from)
		if err != nil || len(page.ops) == 0 {
			return err
		}
		small := !page.full() && page.rowBytes <= bulkDropBytes
		if !small && db.engine.NearlyFull() {
			if err := db.engine.Drop(prefix); err != nil {
				return fmt.Errorf("dropping keys: %w", err)
			}
			return nil
		}
		from = append(bytes.Clone(page.ops[len(page.ops)-1].key), 0)
		if err := commit(page.ops); err != nil || !page.full() {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Since(began)):
		}
	}
}

type dropPage struct {
	ops      []Op
	weight   int
	rowBytes int64
}

func (p dropPage) full() bool { return len(p.ops) == DropPageRows || p.weight >= MaxCommitBytes/2 }

// deletions reads no value, so one that has rotted is deleted like any other.
func (db *DB) deletions(prefix, from []byte) (page dropPage, err error) {
	snapshot := db.engine.Snapshot()
	defer snapshot.Close()
	err = snapshot.Keys(prefix, from, func(key []byte, rowBytes int64) bool {
		op := Delete(bytes.Clone(key)).Freeing(rowBytes)
		page.ops = append(page.ops, op)
		page.weight += op.Weight()
		page.rowBytes += rowBytes
		return !page.full()
	})
	return page, err
}

// Reclaim gives back the space of what has been deleted or written over, when there is enough of it. Call it every few
// seconds, and not on the committer: it can take long, and reads and commits go on meanwhile. It returns
// ErrTablesDamaged once anything has found that.
func (db *DB) Reclaim(ctx context.Context) error {
	if db.failed() != nil {
		return nil // nothing more may be written
	}
	if err := db.engine.Reclaim(ctx); err != nil {
		return fmt.Errorf("reclaiming disk space: %w", err)
	}
	return nil
}

// Compact has the next Reclaim look for garbage however few rows were deleted. Call it after many large values have
// been written over or deleted, which the database cannot count. It returns at once, and fails only if commits do.
func (db *DB) Compact() error {
	db.engine.Compact()
	return db.failed()
}
