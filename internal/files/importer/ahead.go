package importer

import (
	"errors"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
)

const (
	// A chunk is full at either of these.
	chunkBytes, chunkCells = 128 << 10, 16 << 10
	// chunks are all that there are: one being filled, one waiting and one being used.
	chunks = 3
)

// ahead is a tabular.Reader that parses in a goroutine of its own, which takes about half of a pass off its caller.
type ahead struct {
	full, empty chan *chunk
	stopping    chan struct{}
	using       *chunk
	next        int
}

// chunk holds copies of some rows. Only the last may have an error that ends the reading.
type chunk struct {
	rows  []parsed
	bytes []byte
	cells []string
}

type parsed struct {
	tabular.Row
	err error
}

// readAhead owns the Reader until stop has returned.
func readAhead(rows tabular.Reader) *ahead {
	a := &ahead{
		full: make(chan *chunk, chunks), empty: make(chan *chunk, chunks), stopping: make(chan struct{}),
		using: &chunk{},
	}
	for range chunks - 1 {
		a.empty <- &chunk{}
	}
	go a.read(rows)
	return a
}

func (a *ahead) read(rows tabular.Reader) {
	defer close(a.full)
	for more := true; more; {
		select {
		case c := <-a.empty:
			more = c.fill(rows)
			a.full <- c
		case <-a.stopping:
			return
		}
	}
}

func (c *chunk) fill(rows tabular.Reader) (more bool) {
	if cap(c.bytes) > 4*chunkBytes {
		*c = chunk{} // it has held a large row
	}
	c.rows, c.bytes, c.cells = c.rows[:0], c.bytes[:0], c.cells[:0]
	for len(c.bytes) < chunkBytes && len(c.cells) < chunkCells {
		row, err := rows.Next()
		row.Text, row.JSON, row.Cells = keep(&c.bytes, row.Text), keep(&c.bytes, row.JSON), keep(&c.cells, row.Cells)
		c.rows = append(c.rows, parsed{row, err})
		if _, bad := errors.AsType[*tabular.BadRow](err); err != nil && !bad {
			return false
		}
	}
	return true
}

// keep gives a copy of items, at the end of a store.
func keep[Item any](store *[]Item, items []Item) []Item {
	start := len(*store)
	*store = append(*store, items...)
	return (*store)[start:len(*store):len(*store)]
}

// Next is that of a tabular.Reader.
func (a *ahead) Next() (tabular.Row, error) {
	if a.next == len(a.using.rows) {
		a.empty <- a.using
		a.using, a.next = <-a.full, 0
	}
	row := &a.using.rows[a.next]
	a.next++
	return row.Row, row.err
}

func (a *ahead) stop() {
	close(a.stopping)
	for open := true; open; {
		_, open = <-a.full
	}
}
