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

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Format is the version of entries and snapshots.
const Format = 1

// MaxOutcomes is how many of the latest statements a retry can be matched with.
const MaxOutcomes = 16384

// Entry is one entry of control's log. One of its pointers is set.
type Entry struct {
	Format int `json:"format"`
	// Found gives a new Riverbed its id.
	Found     *uuid.UUID    `json:"found,omitempty"`
	Register  *Registration `json:"register,omitempty"`
	Statement *Statement    `json:"statement,omitempty"`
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
}

// Key identifies a statement across retries.
type Key struct {
	RequestID uuid.UUID `json:"request_id"`
	Position  int       `json:"position"`
}

// Outcome is what came of a statement.
type Outcome struct {
	Key         Key              `json:"key"`
	Fingerprint uint64           `json:"fingerprint"`
	Revision    catalog.Revision `json:"revision"`
	Effect      catalog.Effect   `json:"effect"`
	Refusal     *api.Error       `json:"refusal,omitempty"`
}

// Machine belongs to one goroutine. The zero Machine is empty.
type Machine struct {
	Catalog  catalog.State
	outcomes []*Outcome // oldest first
	byKey    map[Key]*Outcome
}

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
	return fmt.Errorf("the catalog has format %d, and this build reads format %d; %w", head.Format, Format, ErrNewerFormat)
}

// Apply takes the next entry. Only a Statement has an Outcome.
func (m *Machine) Apply(e Entry) Outcome {
	switch {
	case e.Found != nil && m.Catalog.Riverbed == uuid.Nil:
		m.Catalog.Riverbed = *e.Found
	case e.Register != nil:
		m.Catalog = catalog.Register(m.Catalog, e.Register.Registration, e.Register.Now)
	case e.Statement != nil:
		return m.execute(*e.Statement)
	}
	return Outcome{}
}

func (m *Machine) execute(s Statement) Outcome {
	outcome := Outcome{Key: s.Key, Fingerprint: fingerprint(s.Proposal.Command)}
	if earlier, retried := m.byKey[s.Key]; retried {
		if earlier.Fingerprint == outcome.Fingerprint {
			return *earlier
		}
		outcome.Refusal = api.Errorf(api.RequestConflict, "request id %s was already used for another statement", s.Key.RequestID).
			WithRemedy("give each request its own id, and repeat one only to retry that very request")
		return outcome
	}
	var err error
	m.Catalog, outcome.Effect, err = catalog.Apply(m.Catalog, s.Proposal)
	outcome.Revision, outcome.Refusal = m.Catalog.Revision, api.AsError(err)
	if !errors.Is(err, api.TryAgain) {
		m.remember(&outcome)
	}
	return outcome
}

func fingerprint(command api.Tagged) uint64 {
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(command) // it was just decoded, so it encodes
	return hash.Sum64()
}

func (m *Machine) remember(outcome *Outcome) {
	if m.byKey == nil {
		m.byKey = map[Key]*Outcome{}
	}
	m.outcomes, m.byKey[outcome.Key] = append(m.outcomes, outcome), outcome
	if len(m.outcomes) > MaxOutcomes {
		delete(m.byKey, m.outcomes[0].Key)
		m.outcomes[0], m.outcomes = nil, m.outcomes[1:]
	}
}
