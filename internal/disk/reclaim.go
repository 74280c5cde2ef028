package disk

import (
	"context"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"
)

// Drop removes every key with one of the prefixes. It belongs to the committer,
// since Badger fails other writes while it runs.
func (db *DB) Drop(prefixes [][]byte) error {
	if err := db.badger.DropPrefix(prefixes...); err != nil {
		return fmt.Errorf("dropping keys: %w", err)
	}
	return nil
}

// Reclaim gives back value-log files that are mostly dropped values.
func (db *DB) Reclaim(ctx context.Context) error {
	for ctx.Err() == nil {
		switch err := db.badger.RunValueLogGC(0.5); {
		case errors.Is(err, badger.ErrNoRewrite), errors.Is(err, badger.ErrRejected):
			return nil
		case err != nil:
			return fmt.Errorf("reclaiming disk space: %w", err)
		}
	}
	return nil
}
