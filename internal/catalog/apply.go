package catalog

import (
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Proposal is a command with everything that must be decided before it is
// replicated, so that applying it is deterministic.
type Proposal struct {
	Command api.Tagged `json:"command"`
	Caller  Caller     `json:"caller,omitzero"`
	Now     int64      `json:"now_ns"`
	// Rules are those by which it is judged, whichever release replays it.
	Rules Rules `json:"rules,omitempty"`
	// Issuer is random, and new with each term of control's leadership. It gives ids to what is created.
	Issuer uuid.UUID `json:"issuer,omitzero"`
	// Seed is the id of what the command creates, and derives any further ids. Apply replaces it with
	// one of the Issuer's, if there is an Issuer.
	Seed uuid.UUID `json:"seed"`
	// Placement lists the stores of each range of a new Feed.
	Placement [][]StoreID `json:"placement,omitempty"`
	// Workers names the pipes workers that are running.
	Workers []string `json:"workers,omitempty"`
	// Extent is that of the source of the consumer that State.ConsumerMadeBy names.
	Extent *SourceExtent `json:"extent,omitempty"`
	// Feed and FeedEnd are what Release 1 logged in its place, for a Reader that starts now.
	Feed    uuid.UUID   `json:"feed,omitzero"`
	FeedEnd order.Stamp `json:"feed_end,omitempty"`
}

// Rules numbers the changes to what Apply decides.
type Rules int

const (
	// RightsFollowData brought owners, and denials and epochs that outlast a rename.
	RightsFollowData Rules = 1
	// CurrentRules are those of every new Proposal.
	CurrentRules = RightsFollowData
)

// Effect is what a command did.
type Effect struct {
	Result api.Result `json:"result"`
	// Fence, if set, must reach storage before the command is answered.
	Fence *Fence `json:"fence,omitempty"`
	// Moved, if set, is a Feed whose pending Cutoffs must be set before the command is answered.
	Moved uuid.UUID `json:"moved,omitzero"`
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
//
// It checks the caller's rights itself, so no change can slip in between a
// gateway's check and a revocation.
func Apply(s State, p Proposal) (State, Effect, error) {
	access, err := s.Access(p.Caller, p.Now)
	if err == nil {
		access.rules = p.Rules
		err = access.Check(p.Command.Command)
	}
	if err != nil {
		return s, Effect{}, err
	}
	if !IsChange(p.Command.Command) {
		return s, Effect{}, api.Errorf(api.NotSupported, "the command %s does not change the catalog", p.Command.Tag())
	}
	next := s
	if !p.fromRelease1() {
		p.Seed = issueID(p.Issuer, s.Change+1)
	}
	effect, err := operations[p.Command.Tag()].apply(&next, p)
	if err == nil {
		err = checkQuotas(s, next, access)
	}
	if err != nil {
		return s, Effect{}, err
	}
	if next.Change == s.Change {
		return next, effect, nil
	}
	next.Revision++
	if !p.fromRelease1() {
		next.noteIssued(p.Seed)
		next.forgetOld()
	}
	return next, effect, nil
}

// fromRelease1 reports whether the Proposal is being replayed from a log that Release 1 wrote. It must
// then do just what it did at the time, so no rule that has been added since applies to it.
func (p Proposal) fromRelease1() bool { return p.Issuer == uuid.Nil }

// access is what the caller, whose key Apply has checked, may do in a State.
func (p Proposal) access(s State) Access {
	access, _ := s.Access(p.Caller, p.Now)
	access.rules = p.Rules
	return access
}

// accessOf is what any key of a Role may do in a State, by the Proposal's rules.
func (p Proposal) accessOf(s State, role uuid.UUID) Access {
	access := s.accessOf(role)
	access.rules = p.Rules
	return access
}

func (p Proposal) newRow(name string, parent uuid.UUID) Meta {
	return Meta{ID: p.Seed, Parent: parent, Name: name, CreatedAt: p.Now}
}

// NewResult encodes a statement's answer. Views are plain data, so they always encode.
func NewResult[View any](statement string, view View, format string, args ...any) api.Result {
	data, _ := json.Marshal(view)
	return api.Result{Statement: statement, Message: fmt.Sprintf(format, args...), Data: data}
}

// done is the Effect of a command that storage need not hear of.
func done[View any](statement string, view View, format string, args ...any) (Effect, error) {
	return Effect{Result: NewResult(statement, view, format, args...)}, nil
}
