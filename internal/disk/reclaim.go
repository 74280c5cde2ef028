package disk

import (
	"context"
	"fmt"
)

// Drop removes every key with one of the prefixes. It belongs to the committer,
// since Badger fails other writes while it runs.
func (db *DB) Drop(prefixes [][]byte) error {
	if err := db.engine.Drop(prefixes); err != nil {
		return fmt.Errorf("dropping keys: %w", err)
	}
	return nil
}

// Reclaim gives back value-log files that are mostly dropped values.
func (db *DB) Reclaim(ctx context.Context) error {
	if err := db.engine.Reclaim(ctx); err != nil {
		return fmt.Errorf("reclaiming disk space: %w", err)
	}
	return nil
}

var compactKey = []byte{0, 'k'}

// Compact has Badger merge its newest tables, which is the only way that it learns
// which large values are garbage. It belongs to the committer, like Drop.
func (db *DB) Compact() error {
	if err := db.Commit([]Op{Put(compactKey, nil)}); err != nil {
		return err
	}
	return db.Drop([][]byte{compactKey})
}
