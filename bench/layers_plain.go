package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"
)

// plainLog is Badger at its best: tuned, and syncing each commit, but with none of package kv's checksums, commit
// numbers or care for a full disk.
type plainLog struct {
	db      *badger.DB
	options badger.Options
}

func openPlainLog(dir string) (entryLog, error) {
	tuned := badger.DefaultOptions(filepath.Join(dir, "data")).
		WithLogger(nil).
		WithSyncWrites(true).
		WithValueThreshold(4 << 10).
		WithValueLogFileSize(128 << 20).
		WithMemTableSize(16 << 20).
		WithNumMemtables(3).
		WithNumCompactors(2).
		WithCompression(badgeroptions.None).
		WithBlockCacheSize(0).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithCompactL0OnClose(true)
	db, err := badger.Open(tuned)
	return &plainLog{db: db, options: tuned}, err
}

func (p *plainLog) commit(first int, entries [][]byte) error {
	return p.db.Update(func(txn *badger.Txn) error {
		for i, entry := range entries {
			if err := txn.Set(entryKey(first+i), entry); err != nil {
				return err
			}
		}
		return txn.Set(stateKey, stateRow(first))
	})
}

// expire closes and opens the database, which a running node could not. That is Badger's own way to compact its
// newest rows, without which it frees no value.
func (p *plainLog) expire(_ context.Context, before int) error {
	for first := 0; first < before; first += expiryPage {
		if err := p.deleteEntries(first, min(first+expiryPage, before)); err != nil {
			return err
		}
	}
	// Badger drops deleted rows only once a later transaction has ended.
	if err := errors.Join(p.commit(before, nil), p.db.Close()); err != nil {
		return err
	}
	reopened, err := badger.Open(p.options)
	if err != nil {
		return err
	}
	p.db = reopened
	err = p.db.Flatten(1)
	for err == nil {
		err = p.db.RunValueLogGC(0.5)
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}

func (p *plainLog) deleteEntries(from, to int) error {
	return p.db.Update(func(txn *badger.Txn) error {
		for n := from; n < to; n++ {
			if err := txn.Delete(entryKey(n)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *plainLog) payloadBytes() (bytes int, err error) {
	txn := p.db.NewTransaction(false)
	defer txn.Discard()
	entries := txn.NewIterator(badger.IteratorOptions{Prefix: entryPrefix})
	defer entries.Close()
	var value []byte
	for entries.Rewind(); entries.Valid() && err == nil; entries.Next() {
		value, err = entries.Item().ValueCopy(value)
		bytes += len(value)
	}
	return bytes, err
}

func (p *plainLog) close() error { return p.db.Close() }
