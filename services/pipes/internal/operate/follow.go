package operate

import (
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// A Pipe FROM STATESTORE begins with a reading of all the store's rows, and then follows its changes. Whenever it
// cannot go on from where it is, it begins another. Two Inputs that are no records mark where one begins and ends.
const (
	readingBegins api.ChangeKind = "reading begins"
	readingEnds   api.ChangeKind = "reading ends"
)

// follower keeps what a Pipe has written true to its store. The methods that report false do so if the Step fills up
// first, and are then called again in the next.
type follower interface {
	beginReading(s *Step) bool
	endReading(s *Step) bool
	// clear takes every row away.
	clear(s *Step) bool
	// remove takes the old row of a change away, and reports whether that had been used.
	remove(s *Step, change *api.Change) bool
	// put gives the verdict on the new row of a change, which takes the place of the old.
	put(s *Step, r *Record) error
}

// BeginReading gives the Input after which a Chain expects a store's changelog from its start.
func BeginReading(store uuid.UUID) []Input {
	return []Input{changeInput(store, api.Change{Kind: readingBegins})}
}

// Changes gives the Inputs for a page of a store's changelog.
func Changes(store uuid.UUID, page api.ChangePage, at journal.Following) (inputs []Input) {
	for _, change := range page.Changes {
		inputs = append(inputs, changeInput(store, change))
	}
	if at.Phase == journal.Reading && !page.InSnapshot {
		end := api.Change{Kind: readingEnds, Cursor: page.NextCursor, Sequence: page.Sequence}
		inputs = append(inputs, changeInput(store, end))
	}
	return inputs
}

func changeInput(store uuid.UUID, change api.Change) Input {
	row := batchOfOne(api.Content{Key: change.Key, Payload: change.Payload})
	run := &Run{Feed: store, Stamped: batch.Stamped{First: order.Stamp(change.IngestTime), Batch: row}}
	return Input{Run: run, Change: &change}
}

// follow uses up one change, and reports false if some of that must wait for the next Step.
func (c *Chain) follow(s *Step, r *Record) bool {
	change, at := r.Input.Change, &s.entry.Following
	switch change.Kind {
	case readingBegins:
		if !c.follower.beginReading(s) {
			return false
		}
		at.Phase = journal.Reading
		at.Readings++
		s.entry.Inputs++
	case readingEnds:
		if !c.follower.endReading(s) {
			return false
		}
		at.Phase = journal.Current
		s.entry.Inputs++
	case api.ChangeClear:
		if !c.follower.clear(s) {
			return false
		}
		s.consume(r, nil)
	case api.ChangeDelete:
		if c.follower.remove(s, change) {
			s.consume(r, nil)
		} else {
			s.consume(r, errFiltered)
		}
	default:
		verdict := c.follower.put(s, r)
		if errors.Is(verdict, errDeferred) {
			return false
		}
		s.consume(r, verdict)
	}
	at.Cursor = change.Cursor
	if change.Kind != api.ChangeSnapshot { // whose sequence is that of the row's last change
		at.Sequence = change.Sequence
	}
	return true
}

// Stalled says why the Chain must be given no more changes before its next reading, or is nil.
func (c *Chain) Stalled() error {
	if v, ok := c.follower.(*view); ok && v.bytes >= maxUncountedBytes {
		return errTooManyUncounted
	}
	return nil
}
