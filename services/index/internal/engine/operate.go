package engine

import (
	"errors"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var errUnfitForNewKey = errors.New("the row does not fit a named key that is being added")

// operate changes nothing if it refuses. It adds what came of the operation to the Receipt.
// A patch needs no right to read, so its refusal quotes no value that the row had.
func (s *State) operate(op mutation.Op, receipt *Receipt) error {
	if op.Kind == mutation.Clear {
		s.Sequence++
		s.clear()
		return nil
	}
	old, err := s.row(op.Key)
	if err != nil {
		return err
	}
	if fault := unmet(op, old); fault != "" {
		receipt.Refusal = api.Errorf(api.ConditionFailed, "the row %.80q %s", op.Key, fault).
			WithRemedy("read it again, and decide afresh")
		return nil
	}
	if op.Kind == mutation.Delete {
		s.Sequence++
		s.replace(op.Key, old, row{})
		return nil
	}
	d, sums, refusal := s.draftOf(op, old)
	if refusal != nil && op.Kind == mutation.Patch && s.Rework != nil && s.redraft(op.Key, old).wrong != nil {
		refusal = mutation.Unfit(errUnfitForNewKey)
	}
	if refusal != nil {
		receipt.Refusal = api.AsError(refusal)
		return nil //nolint:nilerr // the refusal is the mutation's outcome
	}
	lost, err := s.collides(old, d.entries)
	switch {
	case err != nil:
		return err
	case lost != nil:
		taken := s.taken(lost.Entry)
		if op.Kind == mutation.Patch {
			taken = fmt.Sprintf("the unique key %s already has that value", s.shape().Keys[lost.Named].Name)
		}
		receipt.Refusal = api.Errorf(api.UniqueCollision, "%s in the row %.80q", taken, lost.holder).
			WithRemedy("use another value, or change that row first")
	default:
		s.Sequence++
		s.put(d, old)
		receipt.Values = append(receipt.Values, sums...)
	}
	return nil
}

// unmet says how the row fails the operation's condition, or nothing if it meets it.
func unmet(op mutation.Op, old row) string {
	switch {
	case op.If == mutation.IfAbsent && old.present():
		return fmt.Sprintf("is there already, since sequence %d", old.sequence)
	case (op.If == mutation.IfUnchanged || op.Kind == mutation.Patch) && !old.present():
		return "is not there"
	case op.If == mutation.IfUnchanged && old.sequence > op.Since:
		return fmt.Sprintf("was written at sequence %d, which is after %d", old.sequence, op.Since)
	}
	return ""
}

// draftOf gives the row that an operation would leave and, for an add, the sum. Its errors are refusals.
func (s *State) draftOf(op mutation.Op, old row) (d *draft, sums []api.Value, err error) {
	if op.Kind != mutation.Put {
		if op, sums, err = s.asPut(op, old); err != nil {
			return nil, nil, err
		}
	}
	d = newDraft(op.Key, s.Position, op.Payload, op.Entries)
	s.fill(d)
	if tooLarge := mutation.CheckSize(d.key, d.entries); tooLarge != nil || d.wrong == nil {
		return d, sums, tooLarge
	}
	return nil, nil, mutation.Unfit(d.wrong)
}

// asPut gives the put that does what a patch or an add would.
func (s *State) asPut(op mutation.Op, old row) (put mutation.Op, sums []api.Value, err error) {
	put = mutation.Op{Kind: mutation.Put, Key: op.Key, Entries: old.entries}
	for _, e := range op.Entries {
		put.Entries = put.Entries.With(e)
	}
	if op.Kind == mutation.Patch {
		put.Payload, err = extract.Patch(old.payload, op.Payload)
	} else {
		var sum scalar.Number
		put.Payload, sum, err = add(mutation.DecodeAddition(op.Payload), old)
		sums = []api.Value{sum.Value()}
	}
	if err == nil {
		put, err = s.shape().Fit(put)
	}
	return put, sums, err
}

func add(a mutation.Addition, old row) ([]byte, scalar.Number, error) {
	amount, err := scalar.ParseNumber(a.Amount)
	if err != nil {
		return nil, amount, err
	}
	if !old.present() {
		return extract.Add(a.Start, a.Path, amount)
	}
	return extract.Add(old.payload, a.Path, amount)
}
