package disk

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"
)

// View is the database as it was at one moment, but for what Drop has taken since.
// It belongs to one goroutine, which closes it.
type View struct{ txn *badger.Txn }

// View opens one.
func (db *DB) View() View { return View{db.badger.NewTransaction(false)} }

// Close lets the database discard what only this View could see.
func (v View) Close() { v.txn.Discard() }

// Find returns a key's value, or nil if there is none.
func (v View) Find(key []byte) (value []byte, err error) {
	defer blamePanic(&err)
	item, err := v.txn.Get(key)
	switch {
	case errors.Is(err, badger.ErrKeyNotFound):
		return nil, nil
	case err != nil:
		return nil, Blame(err)
	}
	return checkedValue(item)
}

// Scan visits the keys from from up to but not including to, until visit returns
// false. The values are the visitor's to keep, and the keys are not.
func (v View) Scan(from, to []byte, visit func(key, value []byte) (more bool, err error)) (err error) {
	defer blamePanic(&err)
	// With the prefix, Badger passes over tables, and stops short of deleted keys, outside it.
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	items := v.txn.NewIterator(badger.IteratorOptions{Prefix: from[:shared]})
	defer items.Close()
	for items.Seek(from); items.Valid() && bytes.Compare(items.Item().Key(), to) < 0; items.Next() {
		value, err := checkedValue(items.Item())
		if err != nil {
			return err
		}
		if more, err := visit(items.Item().Key(), value); !more || err != nil {
			return err
		}
	}
	return nil
}

func checkedValue(item *badger.Item) ([]byte, error) {
	stored, err := item.ValueCopy(nil)
	if err != nil {
		return nil, Blame(err)
	}
	return verify(item.Key(), stored)
}

// blamePanic turns the panics with which Badger meets some damaged files into errors.
func blamePanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: reading it panicked: %.200v", ErrDamaged, cause)
	}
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
