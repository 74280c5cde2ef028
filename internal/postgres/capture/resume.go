package capture

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"
)

// Recopy is the remedy when the stream cannot go on from the saved position.
const Recopy = "run it once with --recopy, which compares the tables with their Feeds and writes what differs"

// Server is what PostgreSQL says of itself and of a source's slot.
type Server struct {
	Database string
	// End is where its log ends.
	End            pglogrepl.LSN
	HasPublication bool
	// Slot is nil if there is none.
	Slot *Slot
}

// Slot is a replication slot.
type Slot struct {
	Confirmed pglogrepl.LSN
	// Reader is the process that streams from it, or zero.
	Reader int32
	// Foreign says that it is of another database, and Invalid that the log which it needs has been removed.
	Foreign, Invalid bool
}

// CheckServer refuses to go on if changes would be missed, or if the slot is another's.
func (s State) CheckServer(name string, server Server) error {
	const another = "give this source another --name"
	slot := server.Slot
	var fault string
	switch {
	case slot != nil && slot.Foreign:
		return fmt.Errorf("the replication slot %s is of another database; %s", name, another)
	case slot != nil && slot.Reader != 0 && s.Owner == uuid.Nil:
		return fmt.Errorf("the replication slot %s is in use for another Domain or Riverbed; %s", name, another)
	case s.Position == 0:
		return nil
	case s.Database != server.Database || server.End < s.Position:
		return fmt.Errorf("this is not the database that was being followed, or it was restored or has failed over; "+
			"to follow both, %s; to replace the other, %s", another, Recopy)
	case slot == nil:
		fault = "the replication slot %s is gone"
	case slot.Invalid:
		fault = "the replication slot %s fell behind by more than max_slot_wal_keep_size"
	case slot.Confirmed > s.Position:
		fault = "something else has moved the replication slot %s on"
	case !server.HasPublication:
		fault = "the publication %s is gone"
	default:
		return nil
	}
	return fmt.Errorf(fault+", so changes may have been missed; %s", name, Recopy)
}

// Restart gives up the stream so far. Every table will be copied, and the slot made anew.
func (s *State) Restart() {
	s.Position = 0
	for _, progress := range s.Feeds {
		progress.Phase, progress.Lacks = Waiting, LacksRows
	}
}

// Knows reports whether the source has taken up this very Feed, and not only an earlier one of the name.
func (s State) Knows(feed string, id uuid.UUID) bool {
	return s.Feeds[feed] != nil && s.Feeds[feed].FeedID == id
}

// CheckTable refuses a table whose records would have other keys than those that the Feed has.
func (p Progress) CheckTable(feed string, table Shape) error {
	switch same := p.Shape.OID == table.OID; {
	case !same && p.Shape.Name != table.Name:
		return fmt.Errorf("the Feed %s is of %s, not of %s; choose another with --table TABLE=FEED, "+
			"or to replace its rows, %s", feed, p.Shape.Name, table.Name, Recopy)
	case same && !slices.Equal(p.Shape.KeyNumbers, table.KeyNumbers):
		return fmt.Errorf("the primary key of %s has other columns than before, so every row would get a new key; %s",
			table.Name, Recopy)
	}
	return nil
}

// offsetGap is more than the records that a Producer can have stored beyond where it resumes.
const offsetGap = 1 << 32

// Resume takes up a table. resumeAfter is its Producer's. The State must be saved before anything is written.
func (s *State) Resume(feed string, id uuid.UUID, table Shape, resumeAfter int64) *Progress {
	if !s.Knows(feed, id) {
		s.Feeds[feed] = &Progress{FeedID: id, Phase: Waiting, Shape: table, Lacks: LacksRows}
	}
	p := s.Feeds[feed]
	if p.Phase != Waiting && !table.Continues(p.Shape) {
		p.Phase, p.Lacks = Waiting, LacksDeletes
	}
	if p.Phase != Following {
		// What was last written will not be written again, and may be stored in some key windows only. A new
		// record with one of its offsets would pass for a duplicate there.
		p.Offset = max(p.Offset, resumeAfter) + offsetGap
	}
	switch p.Phase {
	case Waiting:
		p.reshape(table)
	case Copying:
		// Position is that of the unfinished copy, so the stream has all that has happened to its rows since.
		p.Phase = Following
	}
	return p
}

// LeaveOut notes that the stream will go on without a Feed's table. It reports whether that is new.
func (p *Progress) LeaveOut() bool {
	was := p.Phase
	p.Phase, p.Lacks = Waiting, LacksDeletes
	return was != Waiting
}

// BeginCopy notes that a copy is about to be written from an offset on.
func (p *Progress) BeginCopy(table Shape, offset int64) {
	p.Phase, p.Offset, p.Lacks = Copying, offset, max(p.Lacks, LacksRows)
	p.reshape(table)
}

// EndCopy notes that the Feed has acknowledged all of a copy.
func (p *Progress) EndCopy() { p.Phase, p.Lacks, p.FormerKey = Following, LacksNothing, nil }

// KeyNames are those that the key's columns may have in the Feed's rows.
func (p Progress) KeyNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.FormerKey, p.Shape.Key))))
}

func (p *Progress) reshape(table Shape) { p.FormerKey, p.Shape = p.KeyNames(), table }
