// Package command is control's replicated state machine: the catalog, and the
// outcomes of recent statements, so that a retry gets the first answer.
//
// The package touches no clock, disk or socket.
package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Machine belongs to one goroutine. The zero Machine is empty.
type Machine struct {
	Catalog  catalog.State
	Scaling  scaling.State
	Lineage  Lineage
	outcomes outcomeCache
	// attempts are the ids of the latest that were audited, oldest first.
	attempts []uuid.UUID
}

// maxAttempts is how many can be told from a resend, which comes within seconds.
const maxAttempts = 4096

// ParseEntry reads an entry, unless a later release wrote it.
func ParseEntry(data []byte) (e Entry, err error) {
	if err := checkFormat(data); err != nil {
		return e, err
	}
	return e, json.Unmarshal(data, &e)
}

// ErrNewerFormat marks data that only a later release can read.
var ErrNewerFormat = errors.New("run the release that wrote it, or a later one")

func checkFormat(data []byte) error {
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil || head.Format <= Format {
		return err
	}
	const cause = "the catalog has format %d, and this build reads format %d; %w"
	return fmt.Errorf(cause, head.Format, Format, ErrNewerFormat)
}

// Apply takes the next entry. Only a Statement has an Outcome.
func (m *Machine) Apply(e Entry) Outcome {
	switch {
	case e.Bootstrap != nil && m.Catalog.Riverbed == uuid.Nil:
		m.Catalog.Riverbed = *e.Bootstrap
	case e.Renew != nil && m.Catalog.Riverbed == e.Renew.Was:
		m.Catalog = Renewed(m.Catalog, e.Renew.Now)
	case e.Register != nil:
		m.Catalog = catalog.Register(m.Catalog, e.Register.Registration, e.Register.Now)
	case e.Seal != nil:
		m.Catalog = catalog.FinishSeal(m.Catalog, *e.Seal)
	case e.Cutoff != nil:
		m.Catalog = catalog.SetCutoff(m.Catalog, *e.Cutoff)
	case e.IndexReport != nil:
		m.Catalog = catalog.ApplyIndexReport(m.Catalog, *e.IndexReport)
	case e.RangePlan != nil:
		m.Catalog = catalog.ApplyRangePlan(m.Catalog, *e.RangePlan)
	case e.Scaling != nil:
		m.Scaling = *e.Scaling
	case e.Workers != nil:
		m.Catalog = catalog.AssignPipes(m.Catalog, *e.Workers)
	case e.Attempt != nil:
		m.audit(*e.Attempt)
	case e.Statement != nil:
		return m.execute(*e.Statement)
	}
	return Outcome{}
}

// audit records an Attempt once, however often it is sent.
func (m *Machine) audit(a Attempt) {
	if slices.Contains(m.attempts, a.ID) {
		return
	}
	if a.ID != uuid.Nil {
		m.attempts = append(m.attempts[max(0, len(m.attempts)+1-maxAttempts):], a.ID)
	}
	m.Catalog = catalog.AuditedAttempt(m.Catalog, a.Attempt, a.Now)
}

func (m *Machine) execute(s Statement) Outcome {
	outcome := Outcome{
		Key: s.Key, Request: fingerprint(s.Body, s.Proposal.Caller), Fingerprint: fingerprint(0, s.Proposal.Command),
	}
	if earlier, known := m.outcomes.lookUp(outcome); known && s.Denied == nil {
		return earlier
	}
	outcome.Refusal = s.Denied
	if s.Denied == nil {
		var err error
		m.Catalog, outcome.Effect, err = catalog.Apply(m.Catalog, s.Proposal)
		outcome.Revision = m.Catalog.Revision
		outcome.Refusal = api.AsError(err)
	}
	m.Catalog = catalog.Audited(m.Catalog, s.Key.RequestID, s.Proposal, outcome.Effect.Result, outcome.Refusal)
	if outcome.isFinal() {
		m.outcomes.add(&outcome)
	}
	return outcome
}

func fingerprint[Value any](seed uint64, value Value) uint64 {
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(value) // it was just decoded, so it encodes
	return seed ^ hash.Sum64()
}
