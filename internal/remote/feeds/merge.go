package feeds

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
)

// source is one range's part of a read.
type source struct {
	// next gives the batches in order, and then an empty one. After an rpc.RoomError it is called again only once the
	// read gets to that batch, so the large batches of many ranges are not all held at once.
	next func() (batch.Stamped, error)
	// after is a stamp that all of them follow. The source is left unopened until
	// the read gets there, so a long line of splits costs one generation at a time.
	after order.Stamp
}

// openSource is what is left of a source's current batch.
type openSource struct {
	source
	records batch.Stamped
	from    int
}

func (f openSource) position() order.Position { return f.records.Position(f.from) }

// merger holds the sources of a merge: those that are open, earliest first, and
// those that are not, by when they are due.
type merger struct {
	open    []openSource
	waiting []source
}

func byDue(a, b source) int { return cmp.Compare(a.after, b.after) }

// merge yields the sources' records by position. A batch stays whole unless
// another range has a record in the midst of it.
func merge(sources []source) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		m := merger{waiting: slices.SortedFunc(slices.Values(sources), byDue)}
		err := m.openDue()
		for err == nil && len(m.open) > 0 {
			earliest := m.open[0]
			m.open = slices.Delete(m.open, 0, 1)
			to := earliest.records.Len()
			if len(m.open) > 0 {
				to = earliest.records.CountThrough(m.open[0].position())
			}
			if !yield(earliest.records.Slice(earliest.from, to), nil) {
				return
			}
			earliest.from = to
			err = m.enter(earliest)
			if err == nil {
				err = m.openDue()
			}
		}
		if err != nil {
			yield(batch.Stamped{}, err)
		}
	}
}

// openDue opens the sources that could have a record within the earliest batch.
func (m *merger) openDue() error {
	for len(m.waiting) > 0 && (len(m.open) == 0 || m.waiting[0].after < m.open[0].records.End().Stamp) {
		due := m.waiting[0]
		m.waiting = m.waiting[1:]
		if err := m.enter(openSource{source: due}); err != nil {
			return err
		}
	}
	return nil
}

// enter puts a source in its place among the others, after refilling it if it is used up.
func (m *merger) enter(f openSource) (err error) {
	if f.from == f.records.Len() {
		f.records, err = f.next()
		f.from = 0
	}
	if large, ok := errors.AsType[*rpc.RoomError](err); ok {
		f.after = large.After
		at, _ := slices.BinarySearchFunc(m.waiting, f.source, byDue)
		m.waiting = slices.Insert(m.waiting, at, f.source)
		return nil
	}
	if err == nil && f.records.Len() > 0 {
		byPosition := func(a, b openSource) int { return a.position().Compare(b.position()) }
		at, _ := slices.BinarySearchFunc(m.open, f, byPosition)
		m.open = slices.Insert(m.open, at, f)
	}
	return err
}
