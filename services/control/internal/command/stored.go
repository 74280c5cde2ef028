package command

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// This file holds what control's log and snapshots store. Voters replay old entries, so the JSON names must
// never change, and no message type of package rpc may appear here. The golden files in testdata pin both.

// Format is the version of entries and snapshots.
const Format = catalog.Format

// Entry is one entry of control's log. At most one of its pointers is set.
type Entry struct {
	Format int `json:"format"`
	// Leader is new in each term. See Lineage.
	Leader uuid.UUID `json:"leader,omitzero"`
	// Bootstrap gives a new Riverbed its id.
	Bootstrap   *uuid.UUID              `json:"found,omitempty"`
	Renew       *Renewal                `json:"renew,omitempty"`
	Register    *Registration           `json:"register,omitempty"`
	Statement   *Statement              `json:"statement,omitempty"`
	Seal        *catalog.SealEnd        `json:"end,omitempty"`
	Cutoff      *catalog.Cutoff         `json:"cut,omitempty"`
	IndexReport *catalog.IndexReport    `json:"inform,omitempty"`
	RangePlan   *catalog.RangePlan      `json:"arrange,omitempty"`
	Workers     *catalog.RunningWorkers `json:"staff,omitempty"`
	Scaling     *scaling.State          `json:"scaling,omitempty"`
	Attempt     *Attempt                `json:"attempt,omitempty"`
}

// Attempt is an audit event that a gateway has reported.
type Attempt struct {
	catalog.Attempt
	Now int64 `json:"now_ns"`
}

// Registration adds a storage node, or moves it.
type Registration struct {
	catalog.Registration
	Now int64 `json:"now_ns"`
}

// Statement is a user's command.
type Statement struct {
	Key      Key              `json:"key"`
	Proposal catalog.Proposal `json:"proposal"`
	// Body is a hash of the whole request.
	Body uint64 `json:"body,omitempty"`
	// Denied, if set, is why a gateway has refused the statement, which is only audited.
	Denied *api.Error `json:"denied,omitempty"`
}

// Renewal goes on from a catalog that has lost committed changes, if its id is still Was.
type Renewal struct {
	Was uuid.UUID `json:"was"`
	Now uuid.UUID `json:"now"`
}

// Key identifies a statement across retries.
type Key struct {
	RequestID uuid.UUID `json:"request_id"`
	Position  int       `json:"position"`
}

type storedSnapshot struct {
	Format   int              `json:"format"`
	Catalog  catalog.Delta    `json:"catalog"`
	Outcomes []*Outcome       `json:"outcomes"`
	Audit    catalog.AuditLog `json:"audit,omitempty"`
	Scaling  scaling.State    `json:"scaling,omitzero"`
	Lineage  Lineage          `json:"lineage,omitzero"`
	Epochs   catalog.Epochs   `json:"epochs,omitzero"`
	Attempts []uuid.UUID      `json:"attempts,omitempty"`
}

// Outcome is what came of a statement.
type Outcome struct {
	Key Key `json:"key"`
	// Request is a hash of the whole request and its caller, and Fingerprint of the statement.
	Request     uint64           `json:"request"`
	Fingerprint uint64           `json:"fingerprint"`
	Revision    catalog.Revision `json:"revision"`
	Effect      catalog.Effect   `json:"effect"`
	Refusal     *api.Error       `json:"refusal,omitempty"`
}

// Point is a place in a history. A mirror knows no Index, and leaves it zero.
type Point struct {
	Line   uuid.UUID      `json:"line,omitzero"`
	Index  uint64         `json:"index,omitempty"`
	Change catalog.Change `json:"change,omitempty"`
}

// Lineage is how a Machine came to be where it is. It is never changed in place.
type Lineage struct {
	Leader uuid.UUID `json:"leader,omitzero"`
	Now    Point     `json:"now,omitzero"`
	// Ends are where the earlier lines ended, oldest first.
	Ends []Point `json:"ends,omitempty"`
}
