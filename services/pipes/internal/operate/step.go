// Package operate decides what a Pipe does with its records. A Chain of stages turns records and its state into a
// journal Entry and a new state. What comes out does not depend on how the input was cut into batches, nor on when
// it is run. No record can make it fail, and each is counted once: as used, filtered, missed or rejected.
//
// The package touches no clock, disk or socket: the runner brings it records, rows and time.
package operate

import (
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// A Step is full at maxStepBytes of outputs and state, or at maxStepItems of them. The record that fills it may take
// it to twice that. One that needs more has a Step to itself, so an Entry always fits in a batch.
const (
	maxStepBytes = 8 << 20
	maxStepItems = 32 << 10
)

// Setting is what the catalog says of a Pipe as a Step begins.
type Setting struct {
	Pipe string
	// Sources are the Feeds that it reads, but for the one that it has Joined.
	Sources []uuid.UUID
	Joined  uuid.UUID
	// PlainStore says that its store has no primary key columns.
	PlainStore bool
	// Admit, if set, refuses content that an Outlet's Feed cannot take.
	Admit func(journal.Outlet, api.Content) error
}

// Step is an Entry in the making.
type Step struct {
	Setting
	entry   journal.Entry
	outputs [journal.Outlets]batch.Builder
	bytes   int
	items   int
	// begun is how the Step stood before the record in hand.
	begun extent
}

// extent is how much a Step holds.
type extent struct {
	records      [journal.Outlets]int
	bytes, items int
}

// NewStep begins the Entry that follows a Checkpoint.
func NewStep(after journal.Checkpoint, setting Setting) *Step {
	after.Number++
	return &Step{Setting: setting, entry: journal.Entry{Checkpoint: after}}
}

func (s *Step) counts() *api.PipeCounts { return &s.entry.Counts }

func (s *Step) full() bool { return s.bytes >= maxStepBytes || s.items >= maxStepItems }

// expect makes room for an output like each of the Inputs, which saves copying the batch as it grows.
func (s *Step) expect(inputs []Input) {
	bytes := 0
	for _, in := range inputs {
		bytes += len(in.Body(in.At))
	}
	s.outputs[journal.Output].Grow(min(bytes+bytes/2, maxStepBytes))
}

// charge counts one output or piece of state against the Step's limits.
func (s *Step) charge(bytes int) {
	s.bytes += bytes
	s.items++
}

// begin notes where the outputs of the next record start, and takeBack removes them.
func (s *Step) begin() {
	s.begun = extent{bytes: s.bytes, items: s.items}
	for outlet := range journal.Outlets {
		s.begun.records[outlet] = s.outputs[outlet].Len()
	}
}

func (s *Step) takeBack() {
	s.bytes, s.items = s.begun.bytes, s.begun.items
	for outlet := range journal.Outlets {
		s.outputs[outlet].Truncate(s.begun.records[outlet])
	}
}

var errTooManyOutputs = refused(errors.New("its outputs come to over 64 MiB, or to over 65,536 records"))

// write adds an output of the record in hand, or gives the verdict that keeps it out.
func (s *Step) write(outlet journal.Outlet, content api.Content) error {
	if err := s.check(outlet, content); err != nil {
		return refused(err)
	}
	bytes := s.bytes + batch.FrameBytes(content)
	alone := s.begun.items == 0
	switch {
	case !alone && (bytes > 2*maxStepBytes || s.items >= 2*maxStepItems):
		return errDeferred
	case bytes > api.MaxRecordBytes || s.items >= batch.MaxRecords:
		return errTooManyOutputs
	}
	s.add(outlet, content)
	return nil
}

// emit adds an output that belongs to no one record, such as a total. If its Feed cannot take it, it is a reject.
func (s *Step) emit(result api.Content) {
	now := order.EndOf(s.entry.Time.Clock)
	s.emitFrom(journal.Place{Feed: s.entry.To[journal.Output], Position: now}, result)
}

func (s *Step) emitFrom(origin journal.Place, result api.Content) {
	if err := s.check(journal.Output, result); err != nil {
		s.addReject(result, origin, api.RejectResult, err)
	} else {
		s.add(journal.Output, result)
	}
}

func (s *Step) check(outlet journal.Outlet, content api.Content) error {
	err := batch.Check(content)
	if err == nil && s.Admit != nil {
		err = s.Admit(outlet, content)
	}
	if err != nil {
		return errors.New("the output cannot be written: " + api.AsError(err).Cause)
	}
	return nil
}

func (s *Step) add(outlet journal.Outlet, content api.Content) {
	s.outputs[outlet].Add(batch.Record{Content: content}, uint32(s.outputs[outlet].Len()))
	s.charge(batch.FrameBytes(content))
}

// change journals a piece of a Holder's state, which the Holder has charged.
func (s *Step) change(part journal.Part, key, value []byte) {
	s.entry.Changes = append(s.entry.Changes, journal.Change{Part: part, Key: key, Value: value})
}

// store writes a row of the Pipe's store, which the Holder has charged.
func (s *Step) store(row journal.Row) {
	s.entry.Rows = append(s.entry.Rows, row)
	s.entry.StoreSequence++
}

// Finish returns the Entry.
func (s *Step) Finish() journal.Entry {
	s.counts().Written += uint64(s.outputs[journal.Output].Len())
	s.counts().Quarantined += uint64(s.outputs[journal.Quarantine].Len())
	for outlet := range journal.Outlets {
		s.entry.Written[outlet] += order.Offset(s.outputs[outlet].Len())
		s.entry.Outputs[outlet] = s.outputs[outlet].Finish()
	}
	return s.entry
}
