package api

import "github.com/google/uuid"

// ListAuditEvents shows the latest AuditEvents, newest first.
const ListAuditEvents Listing = "audit_events"

// AuditEvent records one attempt at a change. A change outside the catalog, such as a SEEK, has two:
// one when it starts, and one with its outcome.
type AuditEvent struct {
	Seq       uint64    `json:"seq"`
	Revision  uint64    `json:"revision"`
	At        int64     `json:"at_ns"`
	RequestID uuid.UUID `json:"request_id"`
	// Action is the command's Tag, or ActionClearStore.
	Action string `json:"action"`
	// Target is the name that the command is about.
	Target *string `json:"target"`
	// Detail is the message of a committed command or, for a change outside the catalog, the request in JSON.
	Detail  *string      `json:"detail"`
	Actor   Actor        `json:"actor"`
	Outcome AuditOutcome `json:"outcome"`
}

// ActionClearStore is the Action of clearing a StateStore, for which there is no command.
const ActionClearStore = "clear_state_store"

// ActorKind says what sort of credential an Actor used.
type ActorKind string

// The kinds of Actor. System is the Riverbed itself.
const (
	ActorBootstrapKey ActorKind = "bootstrap_key"
	ActorAPIKey       ActorKind = "api_key"
	ActorSystem       ActorKind = "system"
)

// Actor is who sent a command.
type Actor struct {
	Kind ActorKind `json:"kind"`
	// Name is that of an issued key.
	Name string `json:"name,omitempty"`
}

// AuditStatus says whether a command took effect.
type AuditStatus string

// The statuses of an AuditOutcome.
const (
	AuditCommitted AuditStatus = "committed"
	AuditRefused   AuditStatus = "refused"
	// AuditStarted comes before a change outside the catalog. If no outcome follows, it may have been made.
	AuditStarted AuditStatus = "started"
)

// AuditOutcome is what came of a command.
type AuditOutcome struct {
	Status AuditStatus `json:"status"`
	Error  string      `json:"error,omitempty"`
}
