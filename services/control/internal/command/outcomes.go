package command

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// A retry can be matched with the latest MaxOutcomes statements, or with fewer if
// their results come to more than maxOutcomeBytes.
const (
	MaxOutcomes     = 16384
	maxOutcomeBytes = 64 << 20
)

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
func (c *outcomeCache) lookUp(attempt Outcome) (outcome Outcome, known bool) {
	sibling := c.latest[attempt.Key.RequestID]
	earlier := c.byKey[attempt.Key]
	otherRequest := sibling != nil && sibling.Request != attempt.Request
	otherStatement := earlier != nil && earlier.Fingerprint != attempt.Fingerprint
	if otherRequest || otherStatement {
		const cause = "request id %s was already used for another request"
		const remedy = "give each request its own id, and repeat one only to retry that very request with the same key"
		attempt.Refusal = api.Errorf(api.RequestConflict, cause, attempt.Key.RequestID).WithRemedy(remedy)
		return attempt, true
	}
	if earlier == nil {
		return outcome, false
	}
	return *earlier, true
}

func (c *outcomeCache) add(outcome *Outcome) {
	if c.byKey == nil {
		c.byKey = map[Key]*Outcome{}
		c.latest = map[uuid.UUID]*Outcome{}
	}
	c.oldestFirst = append(c.oldestFirst, outcome)
	c.byKey[outcome.Key] = outcome
	c.latest[outcome.Key.RequestID] = outcome
	c.bytes += len(outcome.Effect.Result.Data)
	for len(c.oldestFirst) > MaxOutcomes || c.bytes > maxOutcomeBytes {
		c.evictOldest()
	}
}

func (c *outcomeCache) evictOldest() {
	oldest := c.oldestFirst[0]
	c.oldestFirst[0] = nil // or the slice's array would keep it alive
	c.oldestFirst = c.oldestFirst[1:]
	c.bytes -= len(oldest.Effect.Result.Data)
	delete(c.byKey, oldest.Key)
	if c.latest[oldest.Key.RequestID] == oldest {
		delete(c.latest, oldest.Key.RequestID)
	}
}

// isFinal reports whether a retry must get the same answer. One that was refused for now, or for lack of
// a right, should get through once there is room, or once the right is granted.
func (o Outcome) isFinal() bool {
	return o.Refusal == nil || o.Refusal.Outcome != api.TryAgain && o.Refusal.Code != api.Unauthorized
}
