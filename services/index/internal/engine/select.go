package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A page that filters or counts ends once it has looked at so much.
const (
	maxFilteredRows = 10_000
	maxCountedRows  = 100_000
	maxScannedBytes = 16 << 20
)

// Select returns a page for each of a query's selections, until they hold its MaxBytes between them.
// reserve takes the memory that a filter needs.
func (s *State) Select(q indexrpc.RowQuery, reserve func(bytes int) error) ([]indexrpc.RowPage, error) {
	pages := make([]indexrpc.RowPage, 0, len(q.Selections))
	room := budget{left: q.MaxBytes}
	for _, selection := range q.Selections {
		p := rowPager{state: s, Selection: selection, columns: q.Columns, room: &room}
		if selection.Where != "" {
			filter, err := expr.NewRowFilter(selection.Where)
			if err != nil {
				return nil, err
			}
			p.sieve = &expr.Sieve{Filter: filter, Reserve: reserve}
		}
		if err := p.fill(); err != nil {
			return nil, err
		}
		pages = append(pages, p.page)
		if room.left < 0 {
			break
		}
	}
	return pages, nil
}

// rowPager fills the page of one Selection.
type rowPager struct {
	indexrpc.Selection
	state   *State
	columns []string
	room    *budget
	// sieve is nil without a filter.
	sieve *expr.Sieve

	page                  indexrpc.RowPage
	scanned, scannedBytes int
}

func (p *rowPager) fill() error {
	under := p.state.rowKey(nil)
	if p.Named != nil {
		under = p.state.entryPrefix(*p.Named)
	}
	parts := slices.Clone(p.Only)
	if len(parts) == 0 {
		parts = []scalar.Span{{}}
	}
	scan := p.state.scan
	if p.Reverse {
		scan = p.state.scanBack
		slices.Reverse(parts)
	}
	visit := func(stored, value []byte) (bool, error) {
		taken, err := p.take(stored[len(under):], value)
		p.page.More = !taken
		return taken, err
	}
	for i := 0; i < len(parts) && !p.page.More; i++ {
		if err := scan(p.Span.Within(parts[i]).Under(under), visit); err != nil {
			return err
		}
	}
	if p.sieve != nil {
		p.page.Warnings = p.sieve.Warnings()
	}
	return nil
}

// take deals with a row or an entry, unless the page ends before it.
func (p *rowPager) take(at, value []byte) (taken bool, err error) {
	if len(p.page.Rows)+p.page.Count == p.Limit {
		return false, nil
	}
	if p.page.Paused = p.spent(); p.page.Paused {
		return false, nil
	}
	key, r, err := p.read(at, value)
	keep := !p.state.hidesRows() || p.state.shows(r)
	if keep && err == nil && p.sieve != nil {
		scope := expr.Scope{Content: api.Content{Key: key, Payload: r.payload}, Ingest: api.Nanos(r.stamp)}
		if schema := p.state.shape().Schema; schema != nil {
			scope.Columns = schema.Columns
		}
		keep, err = p.sieve.Keeps(&scope, func() string { return fmt.Sprintf("the row %.80q", key) })
	}
	if err != nil {
		return false, err
	}
	size := len(key) + len(r.payload)
	switch {
	case !keep:
		p.page.PassedBytes += size
	case p.Count:
		p.page.PassedBytes += size
		p.page.Count++
	default:
		found := r.project(key, p.columns)
		if !p.room.take(len(key) + len(found.Payload)) {
			return false, nil
		}
		p.page.Rows = append(p.page.Rows, found)
	}
	p.scanned++
	p.scannedBytes += size
	p.page.Last = append(p.page.Last[:0], at...)
	return true, nil
}

// read finds the row that is at a key, or that an entry names. Entries are counted without their rows.
func (p *rowPager) read(at, value []byte) (key []byte, r row, err error) {
	switch {
	case p.Named == nil:
		return at, decodeRow(value), nil
	case p.Count && p.sieve == nil && !p.state.hidesRows():
		return at, row{}, nil
	}
	return p.state.rowOfEntry(at, value)
}

// spent reports whether the page has done its share of work. One that gives all that it reads has its other limits.
func (p *rowPager) spent() bool {
	enoughBytes := p.scannedBytes >= min(cmp.Or(p.ScanBytes, maxScannedBytes), maxScannedBytes)
	if p.sieve != nil {
		return enoughBytes || p.scanned >= maxFilteredRows || p.sieve.Spent()
	}
	return p.Count && (enoughBytes || p.scanned >= maxCountedRows)
}

// scanBack is scan from the last key to the first. The span has an end.
func (s *State) scanBack(span scalar.Span, visit Visit) error {
	if span.Empty() {
		return nil
	}
	changes := s.pending.Iter()
	var hasChange bool
	if changes.Seek(string(span.To)) {
		hasChange = changes.Prev()
	} else {
		changes = s.pending.Iter()
		hasChange = changes.Last()
	}
	more := true
	visitPendingFrom := func(from string) (err error) {
		for ; hasChange && more && err == nil && changes.Key() >= from; hasChange = changes.Prev() {
			if value := changes.Value(); value != nil {
				more, err = visit([]byte(changes.Key()), value)
			}
		}
		return err
	}
	err := s.base.ScanBack(span, func(key, value []byte) (_ bool, err error) {
		_, overwritten := s.pending.Get(string(key))
		if err := visitPendingFrom(string(key)); err != nil || !more {
			return false, err
		}
		if !overwritten {
			more, err = visit(key, value)
		}
		return more, err
	})
	if err != nil {
		return err
	}
	return visitPendingFrom(string(span.From))
}
