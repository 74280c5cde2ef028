package catalog

import (
	"cmp"
	"encoding/json"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Attempt is a gateway's word on a change that does not pass through control's log. Control only audits it.
type Attempt struct {
	// ID is the same only when a gateway resends this very report. A client's retry is another attempt.
	ID        uuid.UUID `json:"id,omitzero"`
	RequestID uuid.UUID `json:"request_id"`
	Caller    Caller    `json:"caller,omitzero"`
	Action    string    `json:"action"`
	Target    string    `json:"target"`
	// Detail is what was asked for, in JSON.
	Detail  string           `json:"detail"`
	Outcome api.AuditOutcome `json:"outcome"`
}

// NewAttempt describes a request.
func NewAttempt[Request any](action, target string, request Request, caller Caller, id uuid.UUID) Attempt {
	detail, _ := json.Marshal(request) // it was just decoded, so it encodes
	return Attempt{RequestID: id, Caller: caller, Action: action, Target: clip(target), Detail: clip(string(detail))}
}

// AttemptAt describes a command.
func AttemptAt(command api.Tagged, caller Caller, id uuid.UUID) Attempt {
	fields, _ := json.Marshal(command) // it was just decoded, so it encodes
	target := cmp.Or(targetOf(command), new(gjson.GetBytes(fields, "subscription").Str))
	return NewAttempt(command.Tag(), *target, command.Command, caller, id)
}

// OutcomeOf is that of an attempt that met the refusal, or none.
func OutcomeOf(refusal *api.Error) api.AuditOutcome {
	if refusal != nil {
		return api.AuditOutcome{Status: api.AuditRefused, Error: clip(refusal.Cause)}
	}
	return api.AuditOutcome{Status: api.AuditCommitted}
}

// AuditedAttempt returns the State with a record of an Attempt.
func AuditedAttempt(s State, a Attempt, now int64) State {
	return s.withEvent(api.AuditEvent{
		At: now, RequestID: a.RequestID, Actor: s.actor(a.Caller),
		Action: a.Action, Target: &a.Target, Detail: &a.Detail, Outcome: a.Outcome,
	})
}
