package history

import (
	"errors"
	"fmt"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// The ways in which a History can break a promise.
var (
	ErrLost      = errors.New("an acknowledged record was lost")
	ErrDoubled   = errors.New("a record was doubled")
	ErrReordered = errors.New("a key's records were reordered")
	ErrDiverged  = errors.New("two views of the Feed differ")
	ErrStale     = errors.New("a read missed what was acknowledged before it")
	ErrInvented  = errors.New("a record appeared that was refused or never sent")
)

// Check compares the History with the whole Feed, as read after all else has ended.
func (h *History) Check(feed []Seen) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.checkWrites(feed); err != nil {
		return err
	}
	return h.checkReads(feed)
}

func (h *History) checkWrites(feed []Seen) error {
	found := make(map[ID]bool, len(feed))
	latest := map[string]ID{}
	for _, seen := range feed {
		w, sent := h.writes[seen.ID]
		before, follows := latest[seen.ID.Key]
		switch {
		case !sent || w.outcome == Refused:
			return fmt.Errorf("%w: %s", ErrInvented, seen.ID)
		case found[seen.ID]:
			return fmt.Errorf("%w: %s", ErrDoubled, seen.ID)
		case follows && before.N > seen.ID.N:
			return fmt.Errorf("%w: %s came before %s", ErrReordered, before, seen.ID)
		case w.cursor != "" && w.cursor != seen.Cursor:
			return fmt.Errorf("%w: %s was acknowledged at %s, and read at %s",
				ErrDiverged, seen.ID, w.cursor, seen.Cursor)
		}
		found[seen.ID] = true
		latest[seen.ID.Key] = seen.ID
	}
	for id, w := range h.writes {
		if w.outcome == Acknowledged && !found[id] {
			return fmt.Errorf("%w: %s", ErrLost, id)
		}
	}
	return nil
}

func (h *History) checkReads(feed []Seen) error {
	next := map[api.Cursor]int{"": 0}
	// earliest[i] is the first acknowledged of the records from i on.
	earliest := make([]struct {
		id ID
		at logicalTime
	}, len(feed)+1)
	for i := len(feed) - 1; i >= 0; i-- {
		next[feed[i].Cursor] = i + 1
		earliest[i] = earliest[i+1]
		if w := h.writes[feed[i].ID]; w.outcome == Acknowledged && (earliest[i].at == 0 || w.at < earliest[i].at) {
			earliest[i].id = feed[i].ID
			earliest[i].at = w.at
		}
	}
	for _, r := range h.reads {
		at, known := next[r.after]
		if !known {
			return fmt.Errorf("%w: a read resumed after %s, which names no record", ErrDiverged, r.after)
		}
		for _, seen := range r.records {
			if at == len(feed) || feed[at] != seen {
				return fmt.Errorf("%w: a read showed %s at %s as record %d", ErrDiverged, seen.ID, seen.Cursor, at)
			}
			at++
		}
		if missed := earliest[at]; r.toEnd && missed.at != 0 && missed.at <= r.began {
			return fmt.Errorf("%w: %s", ErrStale, missed.id)
		}
	}
	return nil
}
