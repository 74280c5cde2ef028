package kv

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/y"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Badger frees a value log by rewriting it: each value that a table still points at goes back into the memory table,
// under its old version, even if the row has since been deleted. The copy then lies above the tombstone. A compaction
// can take the tombstone to the last level and drop it there, and the deleted row is back.
//
// So the file's deleted rows are deleted again after a rewrite, which puts a tombstone above each copy. They are also
// deleted before it, while a snapshot keeps compactions from dropping new tombstones, so that they stay deleted in
// between. If a crash comes in between, the next open does the rest before any compaction can take effect.
const (
	// rewriteRatio of a value log must be garbage before it is rewritten.
	rewriteRatio = 0.5
	// redeletePageRows are looked up and deleted again at a time, which is all that commits wait for.
	redeletePageRows = 256
)

// rewritingKey holds the number of the value log whose rewrite has begun and is not finished.
var rewritingKey = []byte{0, 'v'}

// valueLogRewrite is the rewrite of one value log.
type valueLogRewrite struct {
	// keys are all that the file has values for.
	keys []string
	// snapshot keeps the tombstones that are newer than it, and iterator keeps the file.
	snapshot *sharedTxn
	iterator *badger.Iterator
}

// abortRewrite is the panic that stops Badger before it has copied anything.
type abortRewrite struct{ cause error }

// rewriteValueLogs frees those that are mostly garbage. Its caller holds merger.running.
func (e *badgerEngine) rewriteValueLogs(ctx context.Context) error {
	for !e.stopping(ctx) {
		var err error
		full := e.room.rewriteValues(func() { err = e.rewriteOne() })
		if full != nil || errors.Is(err, badger.ErrNoRewrite) || errors.Is(err, badger.ErrRejected) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *badgerEngine) rewriteOne() error {
	rewrite := &valueLogRewrite{}
	e.merger.rewrite = rewrite
	var err error
	panicked := e.guard(func() { err = e.runValueLogGC() })
	e.merger.rewrite = nil
	if rewrite.iterator == nil {
		return cmp.Or(panicked, err)
	}
	if err := e.finishRewrite(rewrite.keys); err != nil {
		// The snapshot and the iterator stay open, so the next start finds the tombstones and the file.
		e.failed(err)
		return err
	}
	rewrite.iterator.Close()
	e.snapshots.release(rewrite.snapshot)
	return cmp.Or(panicked, err)
}

func (e *badgerEngine) runValueLogGC() (err error) {
	defer func() {
		cause := recover()
		if abort, aborted := cause.(abortRewrite); aborted {
			err = abort.cause
		} else if cause != nil {
			panic(cause)
		}
	}()
	return e.db.RunValueLogGC(rewriteRatio)
}

// beforeRewrite runs within runValueLogGC, on its goroutine, once Badger has chosen a file. Badger holds no lock there.
func (e *badgerEngine) beforeRewrite(file uint32) {
	if e.merger.rewrite == nil {
		return
	}
	if err := e.beginRewrite(e.merger.rewrite, file); err != nil {
		panic(abortRewrite{err})
	}
}

func (e *badgerEngine) beginRewrite(rewrite *valueLogRewrite, file uint32) error {
	keys, err := valueLogKeys(e.room.values.path(int(file)))
	if err != nil {
		return err
	}
	snapshot := e.snapshots.take()
	err = e.redelete(keys)
	if err == nil {
		err = e.commitOwn(Put(rewritingKey, wire.Encoder{}.U32(file)))
	}
	if err != nil {
		e.snapshots.release(snapshot)
		return err
	}
	iterator := snapshot.NewKeyIterator(rewritingKey, badger.IteratorOptions{})
	*rewrite = valueLogRewrite{keys: keys, snapshot: snapshot, iterator: iterator}
	return nil
}

func (e *badgerEngine) finishRewrite(keys []string) error {
	if err := e.redelete(keys); err != nil {
		return err
	}
	return e.commitOwn(Delete(rewritingKey))
}

// resumeRewrite finishes the rewrite that a crash has interrupted, if there is one.
func (e *badgerEngine) resumeRewrite() error {
	view := View{e.Snapshot()}
	defer view.Close()
	row, err := view.Find(rewritingKey)
	if row == nil {
		return err
	}
	decoder := wire.Decode(row)
	keys, err := valueLogKeys(e.room.values.path(int(decoder.U32())))
	// An earlier release knows nothing of the row, and may have removed the file.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return e.finishRewrite(keys)
}

// redelete commits a new tombstone for each of the keys that has no row.
func (e *badgerEngine) redelete(keys []string) error {
	for page := range slices.Chunk(keys, redeletePageRows) {
		if err := e.redeletePage(page); err != nil {
			return err
		}
	}
	return nil
}

func (e *badgerEngine) redeletePage(keys []string) error {
	e.writing.Lock() // or a row that is put meanwhile would be deleted
	defer e.writing.Unlock()
	snapshot := badgerSnapshot{e, e.snapshots.take()}
	defer snapshot.Close()
	var deletes []Op
	for _, key := range keys {
		item, err := snapshot.find([]byte(key))
		if err != nil {
			return err
		}
		if item == nil {
			deletes = append(deletes, Delete([]byte(key)))
		}
	}
	for len(deletes) > 0 {
		n := opsThatFit(deletes)
		if err := e.commitOwnLocked(deletes[:n]); err != nil {
			return err
		}
		deletes = deletes[n:]
	}
	return nil
}

// valueLogKeys lists the keys in a value log, each once. After a header, the file has entries of the form
//
//	2 bytes of flags | uvarint key length | uvarint value length | uvarint expiry | key and version | value | CRC
//
// It checks no CRC. Badger stops at the first bad one, so it copies nothing that is not listed here.
func valueLogKeys(path string) ([]string, error) {
	const headerBytes = 20
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading a value log: %w", err)
	}
	defer file.Close()
	entries := bufio.NewReaderSize(file, 64<<10)
	keys := map[string]bool{}
	_, err = entries.Discard(headerBytes)
	for err == nil {
		var key []byte
		key, err = readValueLogKey(entries)
		if err == nil {
			keys[string(key)] = true
		}
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("reading a value log: %w", err)
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

// readValueLogKey reads one entry. It returns io.EOF at anything that cannot be one.
func readValueLogKey(entries *bufio.Reader) ([]byte, error) {
	const flagBytes, versionBytes, crcBytes = 2, 8, 4
	const maxKeyBytes, maxValueBytes = 65000, valueLogBytes // Badger refuses larger ones
	_, flagsErr := entries.Discard(flagBytes)
	keyBytes, keyErr := binary.ReadUvarint(entries)
	valueBytes, valueErr := binary.ReadUvarint(entries)
	_, expiryErr := binary.ReadUvarint(entries)
	if err := errors.Join(flagsErr, keyErr, valueErr, expiryErr); err != nil {
		return nil, err
	}
	if keyBytes <= versionBytes || keyBytes > maxKeyBytes+versionBytes || valueBytes > maxValueBytes {
		return nil, io.EOF
	}
	key := make([]byte, keyBytes)
	if _, err := io.ReadFull(entries, key); err != nil {
		return nil, err
	}
	_, err := entries.Discard(int(valueBytes) + crcBytes)
	return y.ParseKey(key), err
}
