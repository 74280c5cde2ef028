package operate

import (
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/totals"
)

// maxTakenBytes bounds the payloads of one record's elements or pairs, which are all held until it settles.
const maxTakenBytes = api.MaxRecordBytes

var errTooMuchTaken = refused(fmt.Errorf("it meets a limit: its elements or pairs come to over %d MiB; "+
	"have SELECT keep only what is totalled", maxTakenBytes>>20))

// window is the last stage of a window or a COMPUTE. Package totals does its work.
type window struct {
	*totals.Totals
	byIngest bool
	// joins says that a JOIN comes before it, which judges lateness itself and passes records on out of turn.
	joins bool
	// entered says that the totals know the Setting of the Step in hand.
	entered bool

	// records and items are what has been taken of the record in hand.
	records []extract.Record
	items   []totals.Item
	// takenBytes is the size of their payloads.
	takenBytes int
}

func newWindow(d totals.Definition) (*window, error) {
	t, err := totals.New(d)
	return &window{Totals: t, byIngest: d.Time == api.IngestTime, joins: d.Join != nil}, err
}

// totalsStep is a Step as package totals sees it.
type totalsStep struct{ *Step }

func (s totalsStep) Full() bool               { return s.full() }
func (s totalsStep) Reserve(bytes int)        { s.charge(bytes) }
func (s totalsStep) Store(row journal.Row)    { s.store(row) }
func (s totalsStep) Emit(content api.Content) { s.emit(content) }
func (s totalsStep) StoreSequence() uint64    { return s.entry.StoreSequence }

func (s totalsStep) Save(key, value []byte) {
	s.change(journal.Totals, key, value)
	s.charge(len(key))
}

func (w *window) enter(s *Step) totalsStep {
	if !w.entered {
		w.entered = true
		w.Reads(totalsStep{s}, s.Sources)
		w.Upgrade(s.entry.Time)
		w.UseReadableKeys(s.PlainStore)
	}
	return totalsStep{s}
}

func (w *window) timeOf(r *Record) int64 {
	if w.byIngest {
		return int64(r.Ingest)
	}
	return int64(r.Event)
}

// Take implements Stage.
func (w *window) Take(_ *Step, r *Record) error {
	if w.takenBytes += len(r.Fields.Payload); w.takenBytes > maxTakenBytes {
		return errTooMuchTaken
	}
	w.records = append(w.records, r.Fields)
	w.items = append(w.items, totals.Item{At: w.timeOf(r)})
	return nil
}

// taken gives what Take has gathered. It is good until the next Take.
func (w *window) taken() []totals.Item {
	items := w.items
	for i := range items {
		items[i].Record = &w.records[i]
	}
	w.records, w.items, w.takenBytes = w.records[:0], w.items[:0], 0
	return items
}

// Settle counts a record, and moves the watermark by it even if WHERE has filtered it out.
func (w *window) Settle(s *Step, r *Record, verdict error) error {
	items := w.taken()
	if errors.Is(verdict, errDeferred) {
		return verdict
	}
	step := w.enter(s)
	standing := w.observe(s, r)
	if rejects(verdict) && standing.Repeated() { // or a retry would find it among the rejects twice
		return late(totals.ErrRepeated)
	}
	if verdict != nil {
		return verdict
	}
	switch err := w.Add(step, &standing, items); {
	case errors.Is(err, totals.ErrLate):
		return late(err)
	case errors.Is(err, totals.ErrLimit):
		return refused(err)
	default:
		return err
	}
}

func (w *window) observe(s *Step, r *Record) totals.Standing {
	in := r.Input
	if in.Retry != nil {
		return totals.OutOfTurn(in.Origin().Stamp)
	}
	standing := w.Observe(&totals.Arrival{
		Feed: in.Feed, Position: in.Position(in.At), Producer: in.Producer,
		Streamed: in.RequestID(in.At) == uuid.Nil, Base: in.Base, Step: in.Step(in.At),
		At: w.timeOf(r), Timed: !r.Tombstone && !r.Untimed,
	})
	if standing.Future {
		s.counts().Future++
	}
	if w.joins {
		return totals.OutOfTurn(in.Origin().Stamp)
	}
	return standing
}

// Due implements Holder.
func (w *window) Due(journal.Time) order.Stamp { return w.Totals.Due() }

// Advance implements Holder.
func (w *window) Advance(s *Step, to order.Stamp) bool { return w.Totals.Advance(w.enter(s), to) }

// Flush implements Holder.
func (w *window) Flush(s *Step) {
	w.Totals.Flush(w.enter(s))
	w.entered = false
	w.records, w.items = nil, nil
	if mark, shown := w.Watermark(), &s.entry.Time.Watermark; mark != 0 && (mark > *shown || *shown == 0) {
		*shown = mark
	}
}
