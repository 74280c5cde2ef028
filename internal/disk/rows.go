package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/wire"
)

// ChecksumBytes end every stored value: a CRC-32C that covers it and its key.
// Badger can return damaged bytes, or none, without an error.
const ChecksumBytes = 4

// Op is one change of a Commit. Keys must not begin with a zero byte.
type Op struct{ key, value []byte }

// Put sets a key. It appends the checksum to value, so give that spare capacity
// of its own or none.
func Put(key, value []byte) Op {
	return Op{key: key, value: binary.BigEndian.AppendUint32(value, checksum(key, value))}
}

// Delete removes a key.
func Delete(key []byte) Op { return Op{key: key} }

// Weight is what the Op counts against MaxCommitBytes.
func (op Op) Weight() int {
	const overhead = 32 // Badger's own, with room for a pointer into the value log
	if len(op.value) >= InlineBytes {
		return overhead + len(op.key)
	}
	return overhead + len(op.key) + len(op.value)
}

// encodedBytes is at least what appendOps adds.
func encodedBytes(ops []Op) int {
	const lengths = 8
	bytes := lengths
	for _, op := range ops {
		bytes += lengths + len(op.key) + len(op.value)
	}
	return bytes
}

func appendOps(e wire.Encoder, ops []Op) wire.Encoder {
	e = slices.Grow(e, encodedBytes(ops)+ChecksumBytes).Count(len(ops))
	for _, op := range ops {
		e = e.Blob(op.key).Blob(op.value)
	}
	return e
}

func decodeOps(d *wire.Decoder) []Op {
	ops := make([]Op, d.Count(2))
	for i := range ops {
		if ops[i].key, ops[i].value = d.Blob(), d.Blob(); len(ops[i].value) == 0 {
			ops[i].value = nil
		}
	}
	return ops
}

func checksum(key, value []byte) uint32 { return order.Checksum(key) ^ order.Checksum(value) }

func verify(key, stored []byte) ([]byte, error) {
	end := len(stored) - ChecksumBytes
	if end < 0 || binary.BigEndian.Uint32(stored[end:]) != checksum(key, stored[:end]) {
		return nil, fmt.Errorf("%w: row %x does not match its checksum", ErrDamaged, key)
	}
	return stored[:end], nil
}

// Find returns a key's value, or nil if there is none.
func (db *DB) Find(key []byte) ([]byte, error) { return db.read(key, nil) }

// Get returns the value of a key that must be there, reusing buffer if it fits.
func (db *DB) Get(key, buffer []byte) ([]byte, error) {
	value, err := db.read(key, buffer)
	return value, required(key, value, err)
}

func required(key, value []byte, err error) error {
	if value == nil && err == nil {
		return fmt.Errorf("%w: row %x is missing", ErrDamaged, key)
	}
	return err
}

func (db *DB) read(key, buffer []byte) (stored []byte, err error) {
	err = db.view(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err == nil {
			stored, err = item.ValueCopy(buffer)
		}
		return err
	})
	switch {
	case errors.Is(err, badger.ErrKeyNotFound):
		return nil, nil
	case err != nil:
		return nil, Blame(err)
	}
	return verify(key, stored)
}

// Walk visits the keys with a prefix, in order. Neither argument outlives its visit.
func (db *DB) Walk(prefix []byte, visit func(key, value []byte) error) error {
	return db.WalkFrom(prefix, prefix, visit)
}

// WalkFrom is Walk from a key on.
func (db *DB) WalkFrom(prefix, from []byte, visit func(key, value []byte) error) error {
	return db.view(func(txn *badger.Txn) error {
		items := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer items.Close()
		var stored []byte
		for items.Seek(from); items.Valid(); items.Next() {
			var err error
			if stored, err = items.Item().ValueCopy(stored); err != nil {
				return Blame(err)
			}
			value, err := verify(items.Item().Key(), stored)
			if err == nil {
				err = visit(items.Item().Key(), value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Verify checks all of Badger's tables. A read takes a rotten block for missing keys.
func (db *DB) Verify() error {
	return db.view(func(*badger.Txn) error {
		if err := db.badger.VerifyChecksum(); err != nil {
			return Blame(err)
		}
		return nil
	})
}

// view turns the panics with which Badger meets some damaged files into errors.
func (db *DB) view(read func(*badger.Txn) error) (err error) {
	defer blamePanic(&err)
	return db.badger.View(read)
}
