package catalog

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// MaxAuditEvents is how many of the latest events are kept.
const MaxAuditEvents = 16384

// maxAuditChars bounds each text of an event.
const maxAuditChars = 600

// AuditLog is the latest audit events, oldest first. Earlier States share its
// memory, so only the newest State may be Audited.
type AuditLog []api.AuditEvent

// Before returns up to limit events whose Seq is below seq, newest first.
func (t AuditLog) Before(seq uint64, limit int) []api.AuditEvent {
	end, _ := slices.BinarySearchFunc(t, seq, func(e api.AuditEvent, seq uint64) int {
		if e.Seq < seq {
			return -1
		}
		return 1
	})
	events := slices.Clone(t[max(0, end-limit):end])
	slices.Reverse(events)
	return events
}

// Audited returns the State with a record of what came of a Proposal.
func Audited(s State, request uuid.UUID, p Proposal, result api.Result, refusal *api.Error) State {
	event := api.AuditEvent{
		At: p.Now, RequestID: request, Actor: s.actor(p.Caller),
		Action: p.Command.Tag(), Target: targetOf(p.Command), Outcome: OutcomeOf(refusal),
	}
	if refusal == nil {
		event.Detail = new(clip(result.Message))
	}
	return s.withEvent(event)
}

func (s State) withEvent(event api.AuditEvent) State {
	event.Seq, event.Revision = 1, uint64(s.Revision)
	if len(s.Audit) > 0 {
		event.Seq += s.Audit[len(s.Audit)-1].Seq
	}
	s.Audit = append(s.Audit[max(0, len(s.Audit)+1-MaxAuditEvents):], event)
	return s
}

func (s State) actor(c Caller) api.Actor {
	switch key, _ := s.Keys.Get(c.Key); {
	case c.Limited():
		return api.Actor{Kind: api.ActorAPIKey, Name: key.Name}
	case c.Bootstrap:
		return api.Actor{Kind: api.ActorBootstrapKey}
	}
	return api.Actor{Kind: api.ActorSystem}
}

// targetFields are those by which the protocol's commands name their subject, likeliest first.
var targetFields = []string{
	"name", "current", "scope.name", "writer", "reader", "pipe", "node", "role", "domain", "feed",
}

func targetOf(command api.Tagged) *string {
	fields, _ := json.Marshal(command) // it was just decoded, so it encodes
	for _, found := range gjson.GetManyBytes(fields, targetFields...) {
		if found.Str != "" {
			return new(clip(found.Str))
		}
	}
	return nil
}

func clip(text string) string { return fmt.Sprintf("%.*s", maxAuditChars, text) }
