package operate

import (
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// Run is consecutive records of one Feed.
type Run struct {
	Feed uuid.UUID
	batch.Stamped
}

// Inputs lists the Run's records.
func (r *Run) Inputs() []Input {
	inputs := make([]Input, r.Len())
	for i := range inputs {
		inputs[i] = Input{Run: r, At: i}
	}
	return inputs
}

// Input is one record of a Run.
type Input struct {
	*Run
	At int
	// Retry is set if the Run is of the rejects Feed.
	Retry *Retry
	// Change is set if the Run is the new row of a store's change.
	Change *api.Change
}

// Size is how many bytes the stages may read of it.
func (in Input) Size() int {
	if in.Change != nil {
		return len(in.Body(in.At)) + len(in.Change.Previous)
	}
	return len(in.Body(in.At))
}

// Place is where the record lies.
func (in Input) Place() journal.Place {
	return journal.Place{Feed: in.Feed, Position: in.Position(in.At)}
}

// Origin is where the record lies in the Pipe's source.
func (in Input) Origin() journal.Place {
	if in.Retry != nil {
		return in.Retry.Origin
	}
	return in.Place()
}

// content is the record as its source has it, but for the event time.
func (in Input) content() api.Content {
	content := in.Content(in.At)
	if in.Retry != nil && !in.Retry.noted {
		unmark(content.Metadata)
	}
	return content
}

// Record is an Input on its way through the stages. A Chain uses one again and again, so no stage may keep it.
type Record struct {
	Input Input
	// Scope is what expressions see, and Fields what fields are taken from.
	expr.Scope
	Fields    extract.Record
	Tombstone bool
	// Untimed says that TIME has failed, so Event is not its event time.
	Untimed bool
	// Unmatched says that it goes on although it found no row.
	Unmatched bool
	// Marked is the metadata that outputs begin from: the record's own, with what its lookup adds.
	Marked map[string][]byte
	// rowIsRead says that expressions read the row of a store.
	rowIsRead bool
}

func (r *Record) load(in Input, zone *time.Location) {
	content := in.content()
	*r = Record{
		Input:  in,
		Scope:  expr.Scope{Content: content, Event: in.EventTime(in.At), Ingest: api.Nanos(in.Origin().Stamp)},
		Fields: extract.Record{Content: content, Zone: zone},
		Marked: content.Metadata,
	}
	r.Tombstone = extract.IsTombstone(r.Fields.Metadata)
}

// loadRow is load for a row that is totalled. That has no time, since nothing could tell it once the row is old.
func (r *Record) loadRow(row api.Content, zone *time.Location) {
	*r = Record{Input: r.Input, Scope: expr.Scope{Content: row}, Fields: extract.Record{Content: row, Zone: zone}}
}
