package api

import "github.com/google/uuid"

// ListAuditEvents shows the latest AuditEvents, newest first.
const ListAuditEvents Listing = "audit_events"

// AuditEvent records one attempt to change the catalog.
type AuditEvent struct {
	Seq       uint64    `json:"seq"`
	Revision  uint64    `json:"revision"`
	At        int64     `json:"at_ns"`
	RequestID uuid.UUID `json:"request_id"`
	// Action is the command's Tag.
	Action string `json:"action"`
	// Target is the name that the command is about.
	Target *string `json:"target"`
	// Detail is the message of a committed command.
	Detail  *string      `json:"detail"`
	Actor   Actor        `json:"actor"`
	Outcome AuditOutcome `json:"outcome"`
}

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
)

// AuditOutcome is what came of a command.
type AuditOutcome struct {
	Status AuditStatus `json:"status"`
	Error  string      `json:"error,omitempty"`
}
