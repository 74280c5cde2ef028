package kv

import (
	"bytes"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// A reverse scan reads a chunk at a time, each twice as long as the last.
const (
	firstChunkRows, maxChunkRows = 32, 1024
	chunkBytes                   = 1 << 20
)

// ScanBack is Scan from the last key to the first. to cannot be empty.
//
// Badger's reverse iterator only chooses where each chunk begins. The chunk is then read forwards, so it is proved as
// any scan is, and rot that misleads the choice can make a chunk longer or shorter, but not wrong.
func (v View) ScanBack(from, to []byte, visit func(key, value []byte) (more bool, err error)) error {
	type row struct{ key, value []byte }
	for rows := firstChunkRows; bytes.Compare(from, to) < 0; rows = min(2*rows, maxChunkRows) {
		start, err := v.snapshot.StartOfLast(sharedPrefix(from, to), from, to, rows, chunkBytes)
		if err != nil {
			return err
		}
		var chunk []row
		err = v.Scan(start, to, func(key, value []byte) (bool, error) {
			if len(chunk) == 2*rows { // the choice was misled, and the earlier rows must wait for the next chunk
				chunk = slices.Delete(chunk, 0, rows)
				start = chunk[0].key
			}
			chunk = append(chunk, row{bytes.Clone(key), value})
			return true, nil
		})
		if err != nil {
			return err
		}
		for _, r := range slices.Backward(chunk) {
			if more, err := visit(r.key, r.value); !more || err != nil {
				return err
			}
		}
		to = start
	}
	return nil
}

// StartOfLast asks for all versions, since Badger would otherwise step over any number of deleted keys below from.
func (s badgerSnapshot) StartOfLast(prefix, from, to []byte, rows int, size int64) (start []byte, _ error) {
	e := s.engine
	if err := e.usable(); err != nil {
		return nil, err
	}
	var items *badger.Iterator
	// Some rot in a table's index ends the process, unless it is found here first.
	tables, rot := e.tables.Scan(prefix, from, s.txn.ReadTs(), func() {
		items = s.txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: true, AllVersions: true})
	})
	if rot != nil {
		return nil, e.recordDamage(rot)
	}
	defer tables.Close()
	defer items.Close()
	start = from
	err := e.guard(func() {
		// A key's versions come oldest first, so it is judged once the next key has come.
		var key []byte
		var live bool
		var rowBytes int64
		for items.Seek(to); items.Valid() && bytes.Compare(items.Item().Key(), from) >= 0; items.Next() {
			item := items.Item()
			if live && !bytes.Equal(item.Key(), key) {
				rows--
				size -= rowBytes
				if rows <= 0 || size <= 0 {
					start = key
					return
				}
			}
			key = append(key[:0], item.Key()...)
			live = !item.IsDeletedOrExpired() && bytes.Compare(key, to) < 0
			rowBytes = item.EstimatedSize()
		}
	})
	return start, err
}
