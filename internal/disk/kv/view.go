package kv

import "bytes"

// View is the database as it was at one moment, but for what Drop has taken from a full disk since.
// It belongs to one goroutine, which closes it.
type View struct{ snapshot Snapshot }

// View opens a View of all that has been committed.
func (db *DB) View() View { return View{db.engine.Snapshot()} }

// Close lets the database discard what only this View could see.
func (v View) Close() { v.snapshot.Close() }

// Find returns a key's value, or nil if there is none.
func (v View) Find(key []byte) ([]byte, error) { return v.read(key, nil) }

func (v View) read(key, buffer []byte) ([]byte, error) {
	stored, found, err := v.snapshot.Get(key, buffer)
	if !found {
		return nil, err
	}
	return verify(key, stored)
}

// Scan visits the keys from from up to but not including to, until visit returns
// false. The values are the visitor's to keep, and the keys are not.
func (v View) Scan(from, to []byte, visit func(key, value []byte) (more bool, err error)) error {
	return v.scan(sharedPrefix(from, to), from, to, func(key, value []byte) (bool, error) {
		return visit(key, bytes.Clone(value))
	})
}

// sharedPrefix lets Badger pass over the tables, and stop short of the deleted keys, that lie outside it.
func sharedPrefix(from, to []byte) []byte {
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	return from[:shared]
}

func (v View) scan(prefix, from, to []byte, visit func(key, value []byte) (more bool, err error)) error {
	return v.snapshot.Scan(prefix, from, to, func(key, stored []byte) (bool, error) {
		value, err := verify(key, stored)
		if err != nil {
			return false, err
		}
		return visit(key, value)
	})
}
