package journal

import (
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// decodeFormat1 reads an Entry that had no Rejects, and whose only state was a window's rows:
//
//	blob JSON | 2 × blob batch | uvarint n | n × (blob key | blob payload | uvarint revision | u8 effect)
func (e *Entry) decodeFormat1(d *wire.Decoder) error {
	const putsRow, deletesRow = 1, 2
	err := e.decodeRecords(d, Rejects)
	for range d.Count(4) {
		key, payload, revision := d.Blob(), d.Blob(), d.Uvarint()
		e.Changes = append(e.Changes, Change{Panes, key, wire.Encoder{}.Uvarint(revision).Bytes(payload)})
		switch effect := d.U8(); effect {
		case deletesRow:
			e.Rows = append(e.Rows, Row{Key: key, Delete: true})
		case putsRow:
			if row, ok := pane.ParseRow(key, payload); ok {
				e.Rows = append(e.Rows, PaneRow(row))
			}
		}
	}
	classify(&e.Counts)
	return err
}

// PaneRow puts a window's row in its store.
func PaneRow(r pane.Row) Row {
	return Row{Key: r.Key(), Payload: r.Payload(), Named: []Named{
		{"key", scalar.NewTuple(r.Group.Value())},
		{"pane", scalar.NewTuple(api.IntValue(r.Pane))},
	}}
}

// classify puts each record of format 1 in one class. That format could count a record twice: as missed although it
// was forwarded or unreadable, and as refused although it was late.
func classify(c *api.PipeCounts) {
	left := c.Consumed
	take := func(n uint64) uint64 {
		n = min(n, left)
		left -= n
		return n
	}
	c.Filtered, c.Late, c.Unreadable, c.Refused = take(c.Filtered), take(c.Late), take(c.Unreadable), take(c.Refused)
	c.Rejected = c.Late + c.Unreadable + c.Refused
	if c.Missed == 0 {
		c.Used = left
		return
	}
	c.Used = take(c.Written)
	c.Unmatched = min(c.Missed-min(left, c.Missed), c.Used)
	c.Missed = left
}
