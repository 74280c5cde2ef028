package command

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A retry can be matched with the latest MaxOutcomes statements, or with fewer if
// their results come to more than maxOutcomeBytes.
const (
	MaxOutcomes     = 16384
	maxOutcomeBytes = 64 << 20
)

// Key identifies a statement across retries.
type Key struct {
	RequestID uuid.UUID `json:"request_id"`
	Position  int       `json:"position"`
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

// outcomeCache holds the latest outcomes.
type outcomeCache struct {
	oldestFirst []*Outcome // oldest first
	byKey       map[Key]*Outcome
	// latest is each request's newest outcome.
	latest map[uuid.UUID]*Outcome
	bytes  int
}

// lookUp gives the first outcome of a statement that is being retried, or a
// refusal if its request id has been used for anything else.
func (m *outcomeCache) lookUp(attempt Outcome) (outcome Outcome, known bool) {
	sibling, earlier := m.latest[attempt.Key.RequestID], m.byKey[attempt.Key]
	if sibling != nil && sibling.Request != attempt.Request || earlier != nil && earlier.Fingerprint != attempt.Fingerprint {
		attempt.Refusal = api.Errorf(api.RequestConflict, "request id %s was already used for another request", attempt.Key.RequestID).
			WithRemedy("give each request its own id, and repeat one only to retry that very request with the same key")
		return attempt, true
	}
	if earlier == nil {
		return outcome, false
	}
	return *earlier, true
}

func (m *outcomeCache) add(outcome *Outcome) {
	if m.byKey == nil {
		m.byKey, m.latest = map[Key]*Outcome{}, map[uuid.UUID]*Outcome{}
	}
	m.oldestFirst, m.byKey[outcome.Key], m.latest[outcome.Key.RequestID] = append(m.oldestFirst, outcome), outcome, outcome
	for m.bytes += len(outcome.Effect.Result.Data); len(m.oldestFirst) > MaxOutcomes || m.bytes > maxOutcomeBytes; {
		oldest := m.oldestFirst[0]
		m.oldestFirst[0], m.oldestFirst, m.bytes = nil, m.oldestFirst[1:], m.bytes-len(oldest.Effect.Result.Data)
		if delete(m.byKey, oldest.Key); m.latest[oldest.Key.RequestID] == oldest {
			delete(m.latest, oldest.Key.RequestID)
		}
	}
}
