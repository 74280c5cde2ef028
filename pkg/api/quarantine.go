package api

import "github.com/google/uuid"

// MaxQuarantined bounds the records that one Subscription keeps aside. As many of
// the latest skipped ones are listed besides.
const MaxQuarantined = 1024

// SetAside is a record that a Subscription has passed over.
type SetAside struct {
	Cursor      Cursor      `json:"cursor"`
	Feed        string      `json:"feed"`
	FeedID      uuid.UUID   `json:"feed_id"`
	Disposition Disposition `json:"disposition"`
	// Attempts is zero if a member quarantined it.
	Attempts uint64 `json:"attempts"`
	At       int64  `json:"set_aside_at_ns"`
	// Redelivering says that it was released, and is not yet acknowledged.
	Redelivering bool `json:"redelivering"`
}

// InspectQuarantine is INSPECT QUARANTINE. It answers with an array of SetAside.
type InspectQuarantine struct {
	Subscription string `json:"subscription"`
}

// Tag implements Command.
func (InspectQuarantine) Tag() string { return "inspect_quarantine" }

// Validate implements Command.
func (c InspectQuarantine) Validate() error { return CheckName(c.Subscription) }

// ReleaseQuarantine is REDELIVER, or with Discard it is DISCARD. Either way, the
// records that a hold kept back are then delivered in order. It answers with the
// SetAside that remain.
type ReleaseQuarantine struct {
	Subscription string `json:"subscription"`
	// Set one of Cursors and All.
	Cursors []Cursor `json:"cursors,omitempty"`
	All     bool     `json:"all,omitempty"`
	// Discard gives the records up instead of delivering them again.
	Discard bool `json:"discard,omitempty"`
}

// Tag implements Command.
func (ReleaseQuarantine) Tag() string { return "release_quarantine" }

// Validate implements Command.
func (c ReleaseQuarantine) Validate() error {
	if c.All == (len(c.Cursors) > 0) || len(c.Cursors) > MaxQuarantined {
		return Disallow("it is not clear which records to release").
			WithRemedy("name from 1 to %d Cursors, or else all", MaxQuarantined)
	}
	return CheckName(c.Subscription)
}
