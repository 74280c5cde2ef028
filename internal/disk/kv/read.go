package kv

import (
	"fmt"

	"github.com/whitewater-go/whitewater/internal/disk"
)

// Find returns a key's value, or nil if there is none.
func (db *DB) Find(key []byte) ([]byte, error) { return db.read(key, nil) }

// Get returns the value of a key that must be there, reusing buffer if it fits.
func (db *DB) Get(key, buffer []byte) ([]byte, error) {
	value, err := db.read(key, buffer)
	return value, required(key, value, err)
}

func required(key, value []byte, err error) error {
	if value == nil && err == nil {
		return fmt.Errorf("%w: row %x is missing", disk.ErrDamaged, key)
	}
	return err
}

func (db *DB) read(key, buffer []byte) ([]byte, error) {
	view := db.View()
	defer view.Close()
	return view.read(key, buffer)
}

// Walk visits the keys with a prefix, in order. Neither argument outlives its visit.
func (db *DB) Walk(prefix []byte, visit func(key, value []byte) error) error {
	return db.WalkFrom(prefix, prefix, visit)
}

// WalkFrom is Walk from a key on.
func (db *DB) WalkFrom(prefix, from []byte, visit func(key, value []byte) error) error {
	view := db.View()
	defer view.Close()
	return view.scan(prefix, from, nil, func(key, value []byte) (bool, error) { return true, visit(key, value) })
}

// Verify checks all of Badger's tables, to find the rot that no read has come upon.
func (db *DB) Verify() error { return db.engine.Verify() }
