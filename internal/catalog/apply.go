package catalog

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Proposal is a command with everything that must be decided before it is
// replicated, so that applying it is deterministic.
type Proposal struct {
	Command api.Tagged `json:"command"`
	Now     int64      `json:"now_ns"`
	// Seed is the id of what the command creates, and derives any further ids.
	Seed uuid.UUID `json:"seed"`
	// Placement lists the stores of each range of a new Feed.
	Placement [][]StoreID `json:"placement,omitempty"`
}

// Effect is what a command did.
type Effect struct {
	Result api.Result `json:"result"`
	// Fence, if set, must reach storage before the command is answered.
	Fence *Fence `json:"fence,omitempty"`
}

// Fence shuts a Writer's earlier sessions out of a Feed, or seals the Feed against
// all writers, or, with neither, ends the Feed.
type Fence struct {
	Feed   uuid.UUID   `json:"feed"`
	Writer uuid.UUID   `json:"writer,omitzero"`
	Floor  order.Epoch `json:"floor,omitempty"`
	Seal   bool        `json:"seal,omitempty"`
	// Ranges are those of a Feed that has ended, since they are no longer listed.
	Ranges []uuid.UUID `json:"ranges,omitempty"`
}

// Apply returns the State after a command that changes the catalog. On an error
// it returns the State that it was given.
func Apply(s State, p Proposal) (State, Effect, error) {
	next := s
	effect, err := next.apply(p)
	if err != nil {
		return s, Effect{}, err
	}
	next.Revision++
	return next, effect, nil
}

func (s *State) apply(p Proposal) (Effect, error) {
	switch c := p.Command.Command.(type) {
	case api.CreateDomain:
		return s.createDomain(p, "CREATE DOMAIN", c.Name)
	case api.CreateSpace:
		return s.createDomain(p, "CREATE SPACE", c.Name)
	case api.CreateFeed:
		return s.createFeed(p, c)
	case api.CreateWriter:
		return s.createWriter(p, c)
	case api.OpenWriterSession:
		return s.openSession(c)
	case api.RevokeWriterSession:
		return s.revokeSession(c)
	case api.AllocateWriterSequence:
		return s.allocateSequence(c)
	case api.RecoverFeed:
		s.barRetired()
		return Effect{}, nil
	case api.Drop:
		return s.drop(c)
	}
	return Effect{}, api.Errorf(api.NotSupported, "the command %s does not change the catalog", p.Command.Tag())
}

func (s *State) drop(c api.Drop) (Effect, error) {
	switch c.Kind {
	case api.KindDomain, api.KindSpace:
		return s.dropDomain(c.Name)
	case api.KindFeed:
		return s.dropFeed(c.Name)
	case api.KindWriter:
		return s.dropWriter(c.Name)
	}
	return Effect{}, unknownKind(c.Kind)
}

func unknownKind(kind api.Kind) error {
	return api.Errorf(api.NotSupported, "the kind %.64q is not supported", kind).WithRemedy("use domain, feed or writer")
}

func (p Proposal) newRow(name string, parent uuid.UUID) Meta {
	return Meta{ID: p.Seed, Parent: parent, Name: name, CreatedAt: p.Now}
}

// NewResult encodes a statement's answer. Views are plain data, so they always encode.
func NewResult[View any](statement string, view View, format string, args ...any) api.Result {
	data, _ := json.Marshal(view)
	return api.Result{Statement: statement, Message: fmt.Sprintf(format, args...), Data: data}
}
