package operate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/recall"
)

// A join remembers the records of its source, and those of its second Feed, which are its rows. A pair is made when
// the later of its two comes, so it is made once.
//
// If a pair fails, one of the two is rejected whole, and forgotten: the record, unless that has had an output before,
// and then the row. So a bad record takes no pair from the others of its value, every pair that is missing has a
// member among the rejects, and a retry makes just those pairs.

// maxJoinedBytes bounds a record that a join remembers.
const maxJoinedBytes = maxStepBytes

var errTooLargeToJoin = refused(fmt.Errorf("it is over %d MiB, which is all that JOIN takes", maxJoinedBytes>>20))

var errAfterMiss = late(errors.New("it is late: MISS FORWARD has sent its partner on without a row; " +
	"raise the JOIN's GRACE or IDLE to wait longer"))

// What has come of a record that a join remembers, if it is no longer recall.Waiting.
const (
	noteUsed = recall.Waiting + 1 + iota
	noteFiltered
	noteMissed
	// noteUnmatched is for one whose output says that it has no row.
	noteUnmatched
)

func hasOutput(e *recall.Entry) bool { return e.Note == noteUsed || e.Note == noteUnmatched }

// join is JOIN. This file has what it does as records come, and join_recalled.go what it does with them later.
type join struct {
	held
	records, rows *recall.Side
	recordField   api.Field
	rowField      api.Field
	// spelled says that values are compared as they are spelled, since one is a key or metadata, which have no type.
	spelled bool
	onMiss  api.MissPolicy
	// showsRow says that outputs have the row in their metadata.
	showsRow bool
	rules    expr.Rules
	zone     *time.Location
	next     Stage
	// window is the last stage, if there are totals.
	window *window

	arrival arrival
	// offer is the present one, and savedOffer the last that the journal was given.
	offer, savedOffer offer
	// largest is the most bytes of any record that has been remembered.
	largest int

	// These are used again for each pair.
	recalled, pair Record
	metadata       map[string][]byte
}

// arrival is what Take has found out about the record in hand.
type arrival struct {
	// side is nil unless it came this far, and value unless it is to be remembered.
	side  *recall.Side
	value scalar.Tuple
	note  recall.Note
	// offered says that it is a row, and that some of its partners have had no output yet.
	offered bool
}

func newJoin(op api.Operation, c *Chain) *join {
	on := op.Join
	memory := recall.New(recall.Rules{
		Within: on.Within, Grace: cmp.Or(on.Grace, api.DefaultJoinGrace), Idle: on.Idle,
		ByteLimit: cmp.Or(on.ByteLimit, api.DefaultHeldBytes),
		Watched:   op.Windowing != nil && cmp.Or(op.Watermark, op.MaxLate) != nil,
	}, 2)
	as := cmp.Or(on.Left.Type, on.Right.Type)
	j := &join{
		held: held{memory, journal.Joined, "JOIN"}, records: memory.Sides[0], rows: memory.Sides[1],
		recordField: on.Left.As(as), rowField: on.Right.As(as),
		spelled: as == "" && (on.Left.Kind != api.FieldProjection || on.Right.Kind != api.FieldProjection),
		onMiss:  op.OnMissing(), showsRow: c.window == nil && op.Select == "" && op.Each == "",
		rules: c.rules, zone: c.zone, next: c.first, window: c.window, metadata: map[string][]byte{},
	}
	j.holdWindows()
	return j
}

// fork sends the records of a join's second Feed past the stages that are for those of its source.
type fork struct{ source, second Stage }

func newFork(op api.Operation, j *join, source Stage) fork {
	f := fork{source: source, second: joinRows{j}}
	if field := cmp.Or(op.Join.TimeField, op.TimeField); field != nil {
		f.second = eventTime{field.As(api.AsTimestamp), f.second}
	}
	f.second = noTombstones{f.second}
	return f
}

func (f fork) Take(s *Step, r *Record) error {
	if r.Input.Origin().Feed == s.Joined {
		return f.second.Take(s, r)
	}
	return f.source.Take(s, r)
}

// Take pairs a record of the source with the rows that have come.
func (j *join) Take(s *Step, r *Record) error {
	if r.Tombstone {
		return j.next.Take(s, r)
	}
	j.arrival = arrival{side: j.records, note: recall.Waiting}
	if !j.rules.WhereUsesRow {
		if err := passes(j.rules, r); err != nil {
			return err
		}
	}
	value, err := j.valueOf(r, j.recordField, j.spelled)
	if err != nil {
		return err
	}
	if value == nil {
		return j.miss(s, r)
	}
	if err := j.makeReady(s, r, value, j.rows); err != nil {
		return err
	}
	for row := range j.rows.Near(value, int64(r.Event), "") {
		switch err := j.passPair(s, r, row.Body); {
		case err == nil:
			j.arrival.note = noteUsed
		case !errors.Is(err, errFiltered):
			return err
		case j.arrival.note != noteUsed:
			j.arrival.note = noteFiltered
		}
	}
	if j.arrival.note == noteFiltered {
		return errFiltered
	}
	return nil
}

// joinRows is a join as the records of its second Feed meet it.
type joinRows struct{ *join }

// Take pairs a row with the records that have had outputs. It is offered to the others once it has settled.
func (j joinRows) Take(s *Step, r *Record) error {
	j.arrival = arrival{side: j.rows, note: noteUsed}
	value, err := j.valueOf(r, j.rowField, j.spelled)
	if err != nil || value == nil {
		return cmp.Or(err, errFiltered)
	}
	if err := j.makeReady(s, r, value, j.records); err != nil {
		return err
	}
	for record := range j.records.Near(value, int64(r.Event), "") {
		if record.Note == noteUnmatched && r.Input.Retry == nil { // the pair would count it a second time
			return errAfterMiss
		}
		if !hasOutput(record) {
			j.arrival.offered = true
		} else if err := j.passPair(s, j.recall(record), r.Payload); !stands(err) {
			return err
		}
	}
	return nil
}

// makeReady sees that a record can be remembered, and keeps room for that in the Step.
func (j *join) makeReady(s *Step, r *Record, value scalar.Tuple, searched *recall.Side) error {
	size := r.Input.Size()
	if size > maxJoinedBytes {
		return errTooLargeToJoin
	}
	if err := j.admit(r, searched); err != nil {
		return err
	}
	s.charge(size)
	j.arrival.value = value
	return nil
}

// passPair gives the verdict of the later stages on a record with one row.
func (j *join) passPair(s *Step, r *Record, row []byte) error {
	j.pair = Record{
		Input:  r.Input,
		Scope:  expr.Scope{Content: r.Content, Event: r.Event, Ingest: r.Ingest, Row: row, Matched: true},
		Fields: extract.Record{Content: r.Content, Zone: j.zone},
		Marked: j.marked(r.Metadata, yes),
	}
	if j.showsRow && len(row) > 0 {
		j.pair.Marked[api.JoinPayload] = row
	}
	return j.next.Take(s, &j.pair)
}

// miss gives the verdict on a record that has no partner.
func (j *join) miss(s *Step, r *Record) error {
	r.Marked = j.marked(r.Metadata, no)
	switch j.onMiss {
	case api.MissForward:
		r.Unmatched = true
		return j.next.Take(s, r)
	case api.MissQuarantine:
		missed := r.Content
		missed.Metadata, missed.EventTime = r.Marked, &r.Event
		return cmp.Or(s.write(journal.Quarantine, missed), errMissed)
	default:
		return errMissed
	}
}

// marked is the metadata with this join's entry, and none that an earlier Pipe's left.
func (j *join) marked(metadata map[string][]byte, matched []byte) map[string][]byte {
	clear(j.metadata)
	maps.Copy(j.metadata, metadata)
	delete(j.metadata, api.JoinPayload)
	j.metadata[api.JoinMatched] = matched
	return j.metadata
}

// Settle implements Holder.
func (j *join) Settle(s *Step, r *Record, verdict error) error {
	came := j.arrival
	j.arrival = arrival{}
	if came.side == nil || errors.Is(verdict, errDeferred) {
		return verdict
	}
	hear(came.side, r)
	if came.value != nil && stands(verdict) {
		entry := recall.Entry{Time: int64(r.Event), Note: came.note}
		if came.side == j.records {
			entry.Body = encodeRecord(r)
		} else {
			entry.Body = append(entry.Body, r.Payload...)
		}
		j.largest = max(j.largest, len(entry.Body))
		if added := came.side.Add(j.log(s), came.value, entry); came.offered {
			j.offer = offer{row: added.Key()}
		}
	}
	j.holdWindows()
	return verdict
}

// holdWindows keeps open those that a pair or a miss may yet fall in.
func (j *join) holdWindows() {
	if j.window != nil {
		j.window.Cap(j.memory.Floor())
	}
}
