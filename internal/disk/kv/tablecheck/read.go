package tablecheck

import (
	"bytes"
	"runtime/debug"
	"slices"
	"sort"

	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
)

// usualTables is room for those of most reads.
const usualTables = 16

// during holds the chosen tables that Badger can have used while it ran read: those from before, and those that a flush
// or a compaction has added since. The caller releases them, also after an error.
//
// The heads of their indexes are checked first, because Badger answers some rot there by ending the process.
func (t *Tree) during(choose tableFilter, read func()) (tableRefs, error) {
	tables := t.hold(make(tableRefs, 0, usualTables), choose)
	for _, one := range tables {
		if err := t.check(one, (*summary).checkHead); err != nil {
			return tables, err
		}
	}
	read()
	before := len(tables)
	tables = t.hold(tables, choose)
	if again := tables[before:]; slices.Equal(tables[:before], again) {
		again.release()
		return tables[:before], nil
	}
	return tables, nil
}

func (t *Tree) check(one *table.Table, check func(*summary) error) (err error) {
	defer func() { err = classify(one, err) }()
	defer recoverFault(&err, debug.SetPanicOnFault(true))
	s, err := t.summaryOf(one)
	if err != nil {
		return err
	}
	return check(s)
}

// Lookup runs get, which asks Badger for a key at a version and must not panic. No error means a true answer.
func (t *Tree) Lookup(key []byte, version uint64, get func()) error {
	sought := y.KeyWithTs(key, version)
	hash := y.Hash(key)
	tables, err := t.during(func(depth int, tables []*table.Table) []*table.Table {
		if depth == 0 {
			return tables
		}
		at := sort.Search(len(tables), func(i int) bool { return y.CompareKeys(tables[i].Biggest(), sought) >= 0 })
		return tables[at:min(at+1, len(tables))]
	}, get)
	defer tables.release()
	if err != nil {
		return err
	}
	for _, one := range tables {
		if !overlaps(one, key, key) {
			continue
		}
		err := t.check(one, func(s *summary) error {
			if ruledOut, err := s.rulesOut(hash); ruledOut || err != nil {
				return err
			}
			if one.DoesNotHave(hash) {
				return errIndexChanged // so Badger has passed over a table that may have the key
			}
			_, _, err := s.checkBlocks(s.seek(sought), key)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func overlaps(one *table.Table, from, through []byte) bool {
	return atOrBelow(y.ParseKey(one.Smallest()), through) && bytes.Compare(from, y.ParseKey(one.Biggest())) <= 0
}

// sideOf is below zero for a key ahead of the prefix, zero for one that has it, and above zero for one past it.
func sideOf(prefix, versionedKey []byte) int {
	key := y.ParseKey(versionedKey)
	return bytes.Compare(key[:min(len(key), len(prefix))], prefix)
}

// Scan follows one of Badger's iterators through the tables. It belongs to one goroutine, which closes it.
type Scan struct {
	tree    *Tree
	tables  tableRefs
	sought  []byte
	cursors []cursor
	// due is the lowest key at which a block begins that is not yet checked, or nil if there is none.
	due []byte
}

// cursor is how far one table is checked.
type cursor struct {
	table *table.Table
	begun bool
	block int
	// next is the first key of the following block, or nil at the table's end.
	next []byte
}

// Scan runs open, which makes an iterator over a prefix at a version and must not panic. That is to seek from.
func (t *Tree) Scan(prefix, from []byte, version uint64, open func()) (*Scan, error) {
	side := func(versionedKey []byte) int { return sideOf(prefix, versionedKey) }
	tables, err := t.during(func(depth int, tables []*table.Table) []*table.Table {
		if depth == 0 {
			return tables
		}
		tables = tables[sort.Search(len(tables), func(i int) bool { return side(tables[i].Biggest()) >= 0 }):]
		return tables[:sort.Search(len(tables), func(i int) bool { return side(tables[i].Smallest()) > 0 })]
	}, open)
	if err != nil {
		tables.release()
		return nil, err
	}
	s := &Scan{tree: t, tables: tables, sought: y.KeyWithTs(from, version), due: []byte{}}
	for _, one := range tables {
		if overlaps(one, from, nil) {
			s.cursors = append(s.cursors, cursor{table: one, next: y.ParseKey(one.Smallest())})
		}
	}
	return s, nil
}

// Reach returns nil if the iterator, which has come to a key, has missed nothing up to and including it.
func (s *Scan) Reach(key []byte) error {
	if s.due == nil || !atOrBelow(s.due, key) {
		return nil
	}
	return s.advance(key, false)
}

// Finish is Reach for where the scan ends, which is nil if that is past every key. A visitor can keep an iterator in a
// block for long, so each block is checked when it is entered and again when it is left. Finish leaves the last ones.
func (s *Scan) Finish(key []byte) error { return s.advance(key, true) }

func (s *Scan) advance(key []byte, leaving bool) error {
	s.due = nil
	for i := range s.cursors {
		c := &s.cursors[i]
		entering := c.next != nil && atOrBelow(c.next, key)
		if entering || leaving && c.begun {
			err := s.tree.check(c.table, func(of *summary) error { return c.advance(of, s.sought, key) })
			if err != nil {
				return err
			}
		}
		if c.next != nil && atOrBelow(c.next, s.due) {
			s.due = c.next
		}
	}
	return nil
}

func (c *cursor) advance(of *summary, sought, key []byte) error {
	if !c.begun {
		c.begun = true
		c.block = of.seek(sought)
	}
	last, next, err := of.checkBlocks(c.block, key)
	c.block = last
	c.next = bytes.Clone(next)
	return err
}

// Close lets Badger delete the tables.
func (s *Scan) Close() { s.tables.release() }
