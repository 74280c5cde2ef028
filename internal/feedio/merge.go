package feedio

import (
	"iter"
	"slices"

	"github.com/whitewater-go/whitewater/internal/batch"
	"github.com/whitewater-go/whitewater/internal/order"
)

// source gives one range's batches in order, and then an empty one.
type source func() (batch.Stamped, error)

// front is what is left of a source's current batch.
type front struct {
	next    source
	records batch.Stamped
	from    int
}

func (f front) position() order.Position { return f.records.Position(f.from) }

// merge yields the sources' records by position. A batch stays whole unless
// another range has a record in the midst of it.
func merge(sources []source) iter.Seq2[batch.Stamped, error] {
	return func(yield func(batch.Stamped, error) bool) {
		var fronts []front // earliest first
		enter := func(f front) (ok bool) {
			if f.from == f.records.Len() {
				var err error
				if f.records, err = f.next(); err != nil {
					yield(batch.Stamped{}, err)
					return false
				}
				f.from = 0
			}
			if f.records.Len() > 0 {
				at, _ := slices.BinarySearchFunc(fronts, f, func(a, b front) int { return a.position().Compare(b.position()) })
				fronts = slices.Insert(fronts, at, f)
			}
			return true
		}

		for _, next := range sources {
			if !enter(front{next: next}) {
				return
			}
		}
		for len(fronts) > 0 {
			earliest := fronts[0]
			fronts = slices.Delete(fronts, 0, 1)
			to := earliest.records.Len()
			if len(fronts) > 0 {
				to = earliest.records.CountThrough(fronts[0].position())
			}
			if !yield(earliest.records.Slice(earliest.from, to), nil) {
				return
			}
			if earliest.from = to; !enter(earliest) {
				return
			}
		}
	}
}
