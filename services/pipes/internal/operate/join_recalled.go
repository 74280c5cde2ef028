package operate

import (
	"errors"
	"iter"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/recall"
)

// offer is a row that is being paired with the records that have had no output, which may take many Steps.
// It has the Keys of the row and of the last such record. The zero offer is none.
type offer struct{ row, after string }

// offerKey is the offer's in the journal. Package recall has none like it.
const offerKey = "offer"

// change encodes: blob row | after.
func (o offer) change() journal.Change {
	value := wire.Encoder{}.Blob([]byte(o.row)).Bytes([]byte(o.after))
	return journal.Change{Part: journal.Joined, Key: []byte(offerKey), Value: value}
}

// encodeRecord writes: feed[16] | i64 stamp | a batch of the record alone.
func encodeRecord(r *Record) []byte {
	in, content := r.Input, r.Content
	content.EventTime = new(in.EventTime(in.At))
	record := batchOfOne(content).Bytes()
	return make(wire.Encoder, 0, 24+len(record)).UUID(in.Origin().Feed).U64(uint64(in.Origin().Stamp)).Bytes(record)
}

func batchOfOne(content api.Content) batch.Batch {
	var b batch.Builder
	b.Add(batch.Record{Content: content}, 0)
	return b.Finish()
}

// recall gives a remembered record as it was when it came. That is good until the next call.
func (j *join) recall(e *recall.Entry) *Record {
	d := wire.Decode(e.Body)
	run := &Run{Feed: d.UUID(), Stamped: batch.Stamped{First: order.Stamp(d.U64())}}
	var err error
	if run.Batch, err = batch.ParseChecked(d.Rest()); err != nil {
		panic("a join cannot read a record that it encoded: " + err.Error())
	}
	j.recalled.load(Input{Run: run}, j.zone)
	j.recalled.Event = api.Nanos(e.Time)
	return &j.recalled
}

// Due implements Holder.
func (j *join) Due(now journal.Time) order.Stamp {
	if j.offer.row != "" {
		return now.Clock
	}
	return j.memory.Due()
}

// Advance implements Holder.
func (j *join) Advance(s *Step, to order.Stamp) bool {
	defer j.holdWindows()
	overdue := func(e *recall.Entry) bool { return j.judgeAgain(s, e, j.miss) }
	return j.finishOffer(s) && j.memory.Advance(j.log(s), to, overdue)
}

// finishOffer reports false if the Step fills up first.
func (j *join) finishOffer(s *Step) bool {
	if j.offer.row == "" {
		return true
	}
	row := j.rows.Find(j.offer.row)
	pair := func(s *Step, r *Record) error { return j.passPair(s, r, row.Body) }
	for record := j.nextOffered(row); record != nil; record = j.nextOffered(row) {
		if s.full() || !j.judgeAgain(s, record, pair) {
			return false
		}
		j.offer.after = record.Key()
	}
	j.offer = offer{}
	return true
}

func (j *join) nextOffered(row *recall.Entry) *recall.Entry {
	for record := range j.records.Near(row.Value(), row.Time, j.offer.after) {
		if !hasOutput(record) {
			return record
		}
	}
	return nil
}

// judgeAgain gives a record that has had no output a new verdict, and moves it to that class. It reports false, and
// does nothing, if the Step has no room.
func (j *join) judgeAgain(s *Step, e *recall.Entry, judge func(*Step, *Record) error) bool {
	r := j.recall(e)
	s.begin()
	verdict := judge(s, r)
	if !stands(verdict) {
		s.takeBack()
	}
	if j.window != nil {
		verdict = j.window.Settle(s, r, verdict)
	}
	if errors.Is(verdict, errDeferred) {
		return false
	}
	*classOf(s.counts(), e.Note)--
	s.account(r, verdict)
	switch {
	case verdict == nil && r.Unmatched:
		j.records.SetNote(j.log(s), e, noteUnmatched)
	case verdict == nil:
		j.records.SetNote(j.log(s), e, noteUsed)
	case errors.Is(verdict, errFiltered):
		j.records.SetNote(j.log(s), e, noteFiltered)
	case errors.Is(verdict, errMissed):
		j.records.SetNote(j.log(s), e, noteMissed)
	default:
		j.records.Remove(j.log(s), e)
	}
	return true
}

// classOf is the count that a remembered record is in.
func classOf(c *api.PipeCounts, note recall.Note) *uint64 {
	switch note {
	case noteFiltered:
		return &c.Filtered
	case noteMissed:
		return &c.Missed
	default:
		return &c.Used
	}
}

// Flush implements Holder.
func (j *join) Flush(s *Step) {
	j.held.Flush(s)
	if j.offer != j.savedOffer {
		c := j.offer.change()
		j.log(s).Save(c.Key, c.Value)
		j.savedOffer = j.offer
	}
	s.counts().Waiting = uint64(j.records.Waiting())
	j.recalled, j.pair = Record{}, Record{}
}

// Restore implements Holder.
func (j *join) Restore(c journal.Change) error {
	if c.Part != journal.Joined {
		return nil
	}
	if string(c.Key) == offerKey {
		d := wire.Decode(c.Value)
		j.offer = offer{row: string(d.Blob()), after: string(d.Rest())}
		j.savedOffer = j.offer
		return d.Finish()
	}
	defer j.holdWindows()
	j.largest = max(j.largest, len(c.Value))
	return j.held.Restore(c)
}

// Snapshot implements Holder.
func (j *join) Snapshot() iter.Seq[journal.Change] {
	return func(yield func(journal.Change) bool) {
		if yield(j.offer.change()) {
			j.held.Snapshot()(yield)
		}
	}
}

// LargestHeld is the most bytes of a record that the Chain may decode beside its Inputs.
func (c *Chain) LargestHeld() int {
	if c.join == nil {
		return 0
	}
	return 2 * c.join.largest // a pair may be of two that are remembered
}
