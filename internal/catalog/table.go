package catalog

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/google/uuid"
	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// Row is any row of the catalog.
type Row interface{ meta() Meta }

// Table is an immutable set of rows, indexed so that no command costs more as
// the catalog grows. The zero Table is empty, and equal Tables hold the same rows.
type Table[R Row] struct {
	index  *iradix.Tree[*R]
	active int
}

// One tree holds all the indexes, each under its own first byte. Dropped rows
// leave byName, byParent and byLink, and enter byLastName.
const (
	byID       = 'i'
	byChange   = 'c'
	byName     = 'n'
	byParent   = 'p'
	byLastName = 'l'
	byLink     = 'k'
)

func idKey(id uuid.UUID) []byte     { return append([]byte{byID}, id[:]...) }
func nameKey(name string) []byte    { return append([]byte{byName}, name...) }
func parentKey(id uuid.UUID) []byte { return append([]byte{byParent}, id[:]...) }
func linkKey(id uuid.UUID) []byte   { return append([]byte{byLink}, id[:]...) }
func changeKey(c Change) []byte     { return binary.BigEndian.AppendUint64([]byte{byChange}, uint64(c)) }

func lastNameKey(name string) []byte { return append(append([]byte{byLastName}, name...), 0) }

// linker is a row that Table.Linked finds by other ids than its parent's.
type linker interface{ links() []uuid.UUID }

func keysOf(row Row) [][]byte {
	m := row.meta()
	keys := [][]byte{idKey(m.ID), changeKey(m.Change)}
	if m.Dropped && m.Name != "" {
		keys = append(keys, append(lastNameKey(m.Name), m.ID[:]...))
	}
	if !m.Dropped && m.Name != "" {
		keys = append(keys, nameKey(m.Name))
	}
	if !m.Dropped && m.Parent != uuid.Nil {
		keys = append(keys, append(parentKey(m.Parent), m.ID[:]...))
	}
	if l, ok := row.(linker); ok && !m.Dropped {
		for _, id := range l.links() {
			keys = append(keys, append(linkKey(id), m.ID[:]...))
		}
	}
	return keys
}

// Len counts the active rows.
func (t Table[R]) Len() int { return t.active }

// Get finds a row by id, even a dropped one that has yet to be forgotten.
func (t Table[R]) Get(id uuid.UUID) (R, bool) { return t.get(idKey(id)) }

// Has reports whether the id is that of an active row.
func (t Table[R]) Has(id uuid.UUID) bool {
	row, ok := t.meta(id)
	return ok && !row.Dropped
}

func (t Table[R]) meta(id uuid.UUID) (Meta, bool) {
	row, ok := t.Get(id)
	return row.meta(), ok
}

// Dropped reports whether the id is that of a tombstone. Most are forgotten in time: see State.IsDropped.
func (t Table[R]) Dropped(id uuid.UUID) bool {
	row, _ := t.Get(id)
	return row.meta().Dropped
}

// Named finds the active row with the name.
func (t Table[R]) Named(name string) (R, bool) { return t.get(nameKey(name)) }

// idOf is zero if no active row has the name.
func (t Table[R]) idOf(name string) uuid.UUID {
	row, _ := t.Named(name)
	return row.meta().ID
}

// Predecessors yields the rows that were dropped under the name.
func (t Table[R]) Predecessors(name string) iter.Seq[R] {
	return t.scan(lastNameKey(name), lastNameKey(name))
}

// All yields the active named rows, by name.
func (t Table[R]) All() iter.Seq[R] { return t.scan([]byte{byName}, []byte{byName}) }

// After yields the active rows whose names sort after the given one, by name.
func (t Table[R]) After(name string) iter.Seq[R] { return t.scan([]byte{byName}, nameKey(name+"\x00")) }

// Under yields the active rows that have the parent, by id.
func (t Table[R]) Under(parent uuid.UUID) iter.Seq[R] {
	return t.scan(parentKey(parent), parentKey(parent))
}

// Linked yields the active rows that have the id among their links, by id.
func (t Table[R]) Linked(id uuid.UUID) iter.Seq[R] { return t.scan(linkKey(id), linkKey(id)) }

// Since yields the rows written after a Change, dropped ones too, oldest first.
func (t Table[R]) Since(c Change) iter.Seq[R] { return t.scan([]byte{byChange}, changeKey(c+1)) }

func (t Table[R]) get(key []byte) (row R, ok bool) {
	if t.index == nil {
		return row, false
	}
	found, ok := t.index.Get(key)
	if !ok {
		return row, false
	}
	return *found, true
}

func (t Table[R]) scan(prefix, from []byte) iter.Seq[R] {
	return func(yield func(R) bool) {
		if t.index == nil {
			return
		}
		rows := t.index.Root().Iterator()
		rows.SeekLowerBound(from)
		for {
			key, row, ok := rows.Next()
			if !ok || !bytes.HasPrefix(key, prefix) || !yield(*row) {
				return
			}
		}
	}
}

// with returns the table with rows added, or replacing those with their ids.
func (t Table[R]) with(rows ...R) Table[R] {
	if len(rows) == 0 {
		return t
	}
	if t.index == nil {
		t.index = iradix.New[*R]()
	}
	txn := t.index.Txn()
	for _, row := range rows {
		if old, ok := txn.Get(idKey(row.meta().ID)); ok {
			t.active -= activeCount(*old)
			unindex(txn, old)
		}
		t.active += activeCount(row)
		for _, key := range keysOf(row) {
			txn.Insert(key, &row)
		}
	}
	t.index = txn.Commit()
	return t
}

// without returns the table with no trace of the rows that pass a test.
func (t Table[R]) without(unwanted func(Meta) bool) Table[R] {
	var txn *iradix.Txn[*R]
	for row := range t.Since(0) {
		if !unwanted(row.meta()) {
			continue
		}
		if txn == nil {
			txn = t.index.Txn()
		}
		stored, _ := txn.Get(idKey(row.meta().ID))
		t.active -= activeCount(row)
		unindex(txn, stored)
	}
	if txn != nil {
		t.index = txn.Commit()
	}
	return t
}

func unindex[R Row](txn *iradix.Txn[*R], row *R) {
	for _, key := range keysOf(*row) {
		// A mirror may meet a name's new holder before its old one's tombstone.
		if holder, _ := txn.Get(key); holder == row {
			txn.Delete(key)
		}
	}
}

func activeCount(row Row) int {
	if row.meta().Dropped {
		return 0
	}
	return 1
}

func first[R Row](rows iter.Seq[R]) (row R, ok bool) {
	for row := range rows {
		return row, true
	}
	return row, false
}
