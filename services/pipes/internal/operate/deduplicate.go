package operate

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/recall"
)

// deduplicate is DEDUPLICATE. It remembers the records that it has passed on, unless a later stage rejected them.
type deduplicate struct {
	held
	seen *recall.Side
	by   api.Field
	next Stage

	// reached says that the record in hand came this far. value is set if it is to be remembered.
	reached bool
	value   scalar.Tuple
}

func newDeduplicate(d api.Deduplication, next Stage) *deduplicate {
	memory := recall.New(recall.Rules{
		Within: d.Within, Grace: api.DefaultJoinGrace, ByteLimit: cmp.Or(d.ByteLimit, api.DefaultHeldBytes),
	}, 1)
	return &deduplicate{held: held{memory, journal.Seen, "DEDUPLICATE"}, seen: memory.Sides[0], by: d.By, next: next}
}

// Take implements Stage.
func (d *deduplicate) Take(s *Step, r *Record) error {
	if r.Tombstone {
		return d.next.Take(s, r)
	}
	d.reached = true
	value, err := d.valueOf(r, d.by, false)
	if err != nil {
		return err
	}
	if value == nil {
		return d.next.Take(s, r)
	}
	for passed := range d.seen.Near(value, int64(r.Event), "") {
		// A join may reject a record long after it passed here, and its retry is no duplicate of itself.
		if r.Input.Retry != nil && bytes.Equal(passed.Body, positionOf(r)) {
			return d.next.Take(s, r)
		}
		return errFiltered
	}
	if err := d.admit(r, d.seen); err != nil {
		return err
	}
	d.value = value
	return d.next.Take(s, r)
}

// positionOf encodes: i64 stamp | u8 window.
func positionOf(r *Record) []byte {
	origin := r.Input.Origin()
	return make(wire.Encoder, 0, 9).U64(uint64(origin.Stamp)).U8(uint8(origin.Window))
}

// Settle implements Holder.
func (d *deduplicate) Settle(s *Step, r *Record, verdict error) error {
	if d.reached && !errors.Is(verdict, errDeferred) {
		hear(d.seen, r)
	}
	if d.value != nil && stands(verdict) {
		d.seen.Add(d.log(s), d.value, recall.Entry{Time: int64(r.Event), Body: positionOf(r)})
	}
	d.reached, d.value = false, nil
	return verdict
}

// Advance implements Holder. No Entry waits, so none is ever overdue.
func (d *deduplicate) Advance(s *Step, to order.Stamp) bool {
	return d.memory.Advance(d.log(s), to, nil)
}
