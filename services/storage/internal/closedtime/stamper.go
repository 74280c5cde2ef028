// Package closedtime decides what time it is in a range.
//
// A Stamper hands out stamps that only rise, and closes times so that a reader
// may pass them. Its promises rest on the log alone. A Clock keeps those stamps
// near real time, and no promise depends on it.
//
// The package touches no clock, disk or socket: readings arrive as arguments.
package closedtime

import (
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

// CeilingLead is how far ahead of its clock an owner puts the ceiling. Longer
// means fewer log entries for a range that is read but not written; shorter
// means that a new owner's stamps start closer to real time.
const CeilingLead = 250 * time.Millisecond

// Stamper belongs to one owner for one term.
type Stamper struct {
	// floor is the latest time that has been used or closed.
	floor order.Stamp
	// logged is the latest stamp or ceiling that has been put in the log. Once
	// that commits, every later owner stamps above it.
	logged order.Stamp
}

// NewStamper starts above everything that earlier owners may have used or closed.
func NewStamper(lastStamp, ceiling order.Stamp) Stamper {
	latest := max(lastStamp, ceiling)
	return Stamper{floor: latest, logged: latest}
}

// Next is the stamp that the next record would get.
func (s *Stamper) Next(now order.Stamp) order.Stamp { return max(now, s.floor+1) }

// Logged notes that a record with the stamp, or an expiry through it, has been proposed.
func (s *Stamper) Logged(last order.Stamp) {
	s.floor = max(s.floor, last)
	s.logged = max(s.logged, last)
}

// Close stops stamps at or before t. The time is closed once all that has been
// proposed is applied, which must include the returned ceiling unless it is zero.
func (s *Stamper) Close(t, now order.Stamp) (ceiling order.Stamp) {
	s.floor = max(s.floor, t)
	if t <= s.logged {
		return 0
	}
	return max(t, now).Add(CeilingLead)
}

// Raised notes that a ceiling has been proposed.
func (s *Stamper) Raised(ceiling order.Stamp) { s.logged = max(s.logged, ceiling) }
