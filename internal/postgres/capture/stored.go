package capture

import (
	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"
)

// State is all that a source remembers. It is one row of a StateStore.
type State struct {
	// Owner is the instance that may write it.
	Owner uuid.UUID `json:"owner"`
	// Database identifies the server, its timeline and the database that Position is of.
	Database string `json:"database"`
	// Position is where the stream goes on: every transaction that committed before it is in the Feeds.
	// It is zero until the slot is made.
	Position pglogrepl.LSN `json:"position"`
	// Feeds has an entry for each Feed that the source has written, by name.
	Feeds map[string]*Progress `json:"feeds"`
}

// Progress is how far one Feed is with its table.
type Progress struct {
	FeedID uuid.UUID `json:"feed_id"`
	Phase  Phase     `json:"phase"`
	// Offset is the Producer's offset for the first change from Position on. Counting on from it gives each change
	// the same offset in every run, so the Feed drops those that it has.
	Offset int64 `json:"offset"`
	// Shape is the table's at its latest copy, and Lacks what the next copy has to put right.
	Shape Shape `json:"shape"`
	Lacks Lack  `json:"lacks"`
	// FormerKey names the key's columns in the rows that the next copy will replace.
	FormerKey []string `json:"former_key,omitempty"`
}

// Phase says what becomes of a table's changes.
type Phase string

// A table waits for a copy, which will cover its changes so far. It is then copied, and then followed.
const (
	Waiting   Phase = "waiting"
	Copying   Phase = "copying"
	Following Phase = "following"
)

// Lack is how a Feed may differ from its table. Each includes those before it.
type Lack int

// A Feed may have rows in an older shape, lack the latest versions of some, or hold rows that have been deleted.
const (
	LacksNothing Lack = iota
	LacksShape
	LacksRows
	LacksDeletes
)
