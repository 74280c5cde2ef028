// Package operate holds the three operations of a Pipe. Each turns records and its state into
// a journal Entry and a new state. What comes out does not depend on how the input was cut
// into batches, nor on when it is run, and no record can make it fail.
//
// The package touches no clock, disk or socket: the runner brings it records, rows and time.
package operate

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// A Step is full at maxStepBytes of outputs and rows, or at maxStepItems of them. A larger
// output has a Step to itself, so an Entry always fits in a batch.
const (
	maxStepBytes = 8 << 20
	maxStepItems = 32 << 10
)

// Run is consecutive records of one Feed.
type Run struct {
	Feed uuid.UUID
	batch.Stamped
}

// Input is one record of a Run.
type Input struct {
	*Run
	At int
}

// Place is where the record lies.
func (in Input) Place() journal.Place {
	return journal.Place{Feed: in.Feed, Position: in.Position(in.At)}
}

func (in Input) scope() expr.Scope {
	return expr.Scope{
		Content: in.Content(in.At),
		Event:   in.EventTime(in.At),
		Ingest:  api.Nanos(in.Position(in.At).Stamp),
	}
}

// Step is an Entry in the making.
type Step struct {
	entry   journal.Entry
	admit   Admit
	outputs [journal.Outlets]batch.Builder
	bytes   int
	items   int
	// skipped is the last record that was passed over, and skipReason says why.
	skipped    Input
	skipReason error
}

// Admit refuses content that an Outlet's Feed cannot take.
type Admit func(journal.Outlet, api.Content) error

// NewStep begins the Entry that follows a Checkpoint. admit may be nil.
func NewStep(after journal.Checkpoint, admit Admit) *Step {
	after.Number++
	return &Step{entry: journal.Entry{Checkpoint: after}, admit: admit}
}

func (s *Step) counts() *api.PipeCounts { return &s.entry.Counts }

func (s *Step) full() bool { return s.bytes >= maxStepBytes || s.items >= maxStepItems }

// charge counts one output or row against the Step's limits.
func (s *Step) charge(bytes int) {
	s.bytes += bytes
	s.items++
}

// consume notes that some Inputs, the first of those offered, are used up.
func (s *Step) consume(used []Input) {
	if len(used) > 0 {
		s.entry.Inputs = len(used)
		s.entry.Reached = used[len(used)-1].Place()
		s.counts().Consumed += uint64(len(used))
	}
}

func (s *Step) skip(counter *uint64, in Input, reason error) {
	*counter++
	s.skipped = in
	s.skipReason = reason
}

// keeps applies WHERE, and counts a record that does not pass.
func (s *Step) keeps(rules expr.Rules, in Input, scope *expr.Scope) bool {
	keep, err := rules.Keeps(scope)
	if err != nil {
		s.skip(&s.counts().Unreadable, in, err)
	} else if !keep {
		s.counts().Filtered++
	}
	return keep
}

// write adds an output, or counts it as refused. If the Step has no room it does neither, and says so.
func (s *Step) write(outlet journal.Outlet, in Input, content api.Content) (room bool) {
	err := batch.Check(content)
	if err == nil && s.admit != nil {
		err = s.admit(outlet, content)
	}
	if err != nil {
		s.skip(&s.counts().Refused, in, err)
		return true
	}
	size := batch.FrameBytes(content)
	if size > maxStepBytes && s.items > 0 {
		return false
	}
	s.outputs[outlet].Add(batch.Record{Content: content}, uint32(s.outputs[outlet].Len()))
	s.charge(size)
	s.entry.Written[outlet]++
	if outlet == journal.Output {
		s.counts().Written++
	} else {
		s.counts().Quarantined++
	}
	return true
}

// Finish returns the Entry.
func (s *Step) Finish() journal.Entry {
	for outlet := range journal.Outlets {
		if s.outputs[outlet].Len() > 0 {
			s.entry.Outputs[outlet] = s.outputs[outlet].Finish()
		}
	}
	if s.skipReason != nil {
		cursor := api.Cursor("a result")
		if s.skipped.Run != nil {
			cursor = s.skipped.Place().Cursor(s.skipped.Feed)
		}
		s.counts().LastSkip = fmt.Sprintf("%s: %.300s", cursor, s.skipReason)
	}
	return s.entry
}
