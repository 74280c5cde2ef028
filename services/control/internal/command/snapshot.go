package command

import (
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
)

// Snapshot is a Machine frozen in time. It may be written while the Machine goes on.
type Snapshot struct {
	catalog  catalog.State
	outcomes []*Outcome
	scaling  scaling.State
	lineage  Lineage
	attempts []uuid.UUID
}

// Snapshot takes a Snapshot.
func (m *Machine) Snapshot() Snapshot {
	return Snapshot{m.Catalog, slices.Clone(m.outcomes.oldestFirst), m.Scaling, m.Lineage, slices.Clone(m.attempts)}
}

// Encode writes the Snapshot.
func (s Snapshot) Encode(w io.Writer) error {
	return json.NewEncoder(w).Encode(storedSnapshot{
		Format: Format, Catalog: s.catalog.Delta(0, math.MaxInt), Outcomes: s.outcomes,
		Audit: s.catalog.Audit, Scaling: s.scaling, Lineage: s.lineage, Epochs: s.catalog.Epochs,
		Attempts: s.attempts,
	})
}

// Restore makes the Machine that an encoded Snapshot was taken of.
func Restore(encoded []byte) (m Machine, err error) {
	if err := checkFormat(encoded); err != nil {
		return m, err
	}
	var stored storedSnapshot
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return m, err
	}
	m.Catalog = catalog.State{Audit: stored.Audit, Epochs: stored.Epochs}.Merge(stored.Catalog)
	m.Scaling = stored.Scaling
	m.attempts = stored.Attempts
	m.Lineage = stored.Lineage
	m.Lineage.Now.Change = m.Catalog.Change
	for _, outcome := range stored.Outcomes {
		m.outcomes.add(outcome)
	}
	return m, nil
}
