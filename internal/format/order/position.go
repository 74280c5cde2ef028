package order

import (
	"cmp"
	"time"
)

// Stamp is an ingest time in nanoseconds since 1970. No record has stamp zero.
type Stamp int64

// Add moves the stamp by a duration.
func (s Stamp) Add(d time.Duration) Stamp { return s + Stamp(d) }

// Position is a place in a Feed's order. The zero Position precedes every record.
type Position struct {
	Stamp  Stamp  `json:"stamp"`
	Window Window `json:"window"`
}

// EndOf is the last position that a record with the stamp can have.
func EndOf(s Stamp) Position { return Position{Stamp: s, Window: Windows - 1} }

// Compare orders two positions, as cmp.Compare does.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Stamp, q.Stamp), cmp.Compare(p.Window, q.Window))
}

// After reports whether p comes later in the Feed than q.
func (p Position) After(q Position) bool { return p.Compare(q) > 0 }

// Previous is the position just before p. No record need have it.
func (p Position) Previous() Position {
	if p.Window == 0 {
		return EndOf(p.Stamp - 1)
	}
	return Position{Stamp: p.Stamp, Window: p.Window - 1}
}

// Later is whichever of two positions comes later.
func Later(p, q Position) Position {
	if p.After(q) {
		return p
	}
	return q
}

// Offset is a producer's own rising number for a record.
type Offset int64

// NoOffset precedes every offset.
const NoOffset Offset = -1

// Epoch counts the sessions of a Writer or a named producer. A higher epoch
// fences all lower ones.
type Epoch uint64
