package engine

import (
	"bytes"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Lookup returns the row of each key, or nil. It stops short where they would hold
// more than maxBytes, but not before the first.
func (s *State) Lookup(keys [][]byte, columns []string, maxBytes int) ([]*indexrpc.Row, error) {
	rows := make([]*indexrpc.Row, 0, len(keys))
	room := budget{left: maxBytes}
	for _, key := range keys {
		r, err := s.row(key)
		if err != nil {
			return nil, err
		}
		var found *indexrpc.Row
		if r.present() {
			found = new(r.project(key, columns))
			if !room.take(len(key) + len(found.Payload)) {
				break
			}
		}
		rows = append(rows, found)
	}
	return rows, nil
}

func (r row) project(key []byte, columns []string) indexrpc.Row {
	return indexrpc.Row{Key: bytes.Clone(key), Payload: extract.Project(r.payload, columns), Sequence: r.sequence}
}

// budget always has room for one item, so that no row is too large to read.
type budget struct {
	left int
	used bool
}

func (b *budget) take(bytes int) bool {
	fits := bytes <= b.left || !b.used
	b.left -= bytes
	b.used = true
	return fits
}

// Select returns a page for each selection, until they hold maxBytes between them.
func (s *State) Select(selections []indexrpc.Selection, columns []string, maxBytes int) ([]indexrpc.RowPage, error) {
	pages := make([]indexrpc.RowPage, 0, len(selections))
	room := budget{left: maxBytes}
	for _, selection := range selections {
		page, err := s.page(selection, columns, &room)
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
		if room.left < 0 {
			break
		}
	}
	return pages, nil
}

func (s *State) page(selection indexrpc.Selection, columns []string, room *budget) (indexrpc.RowPage, error) {
	var page indexrpc.RowPage
	under := s.rowKey(nil)
	if selection.Named != nil {
		under = append(prefix(spaceEntries, s.Era), *selection.Named)
	}
	err := s.scan(selection.Span.Under(under), func(stored, value []byte) (more bool, err error) {
		if len(page.Rows) == selection.Limit {
			page.More = true
			return false, nil
		}
		at := stored[len(under):]
		var r row
		key := at
		if selection.Named == nil {
			r = decodeRow(value)
		} else {
			key, r, err = s.rowOfEntry(at, value)
		}
		if err != nil {
			return false, err
		}
		found := r.project(key, columns)
		if !room.take(len(key) + len(found.Payload)) {
			page.More = true
			return false, nil
		}
		page.Rows = append(page.Rows, found)
		page.Last = append(page.Last[:0], at...)
		return true, nil
	})
	return page, err
}

// rowOfEntry finds the row that an entry names: in its value if it is a claim, or else after its tuple.
func (s *State) rowOfEntry(entry, value []byte) (key []byte, r row, err error) {
	key = value
	if len(key) == 0 {
		_, key = scalar.CutTuple(entry)
	}
	r, err = s.row(key)
	if err == nil && !r.present() {
		err = fmt.Errorf("%w: an entry names a row that is missing", ErrDamaged)
	}
	return key, r, err
}

// AppliedCursor is that of the last record taken, or nil if the sequence is still base.
func (s *State) AppliedCursor(base uint64) *api.Cursor {
	if s.Sequence == base {
		return nil
	}
	return new(s.Position.Cursor(s.def.Feed))
}
