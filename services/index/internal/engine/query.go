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
		if s.shows(r) {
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
