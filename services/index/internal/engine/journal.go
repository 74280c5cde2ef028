package engine

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// ReceiptLifetime is the least time for which a mutation's id and outcome are kept.
// They go within twice that. It is measured by the journal's stamps, so all copies agree.
const ReceiptLifetime = 24 * time.Hour

func (h Head) day() uint32 { return uint32(h.Position.Stamp / order.Stamp(ReceiptLifetime)) }

func (s *State) receiptKey(m mutation.Mutation, day uint32) []byte {
	if m.Series != uuid.Nil {
		return append(prefix(spaceSeries, 0), m.Series[:]...)
	}
	return append(prefix(spaceReceipts, day), m.ID[:]...)
}

// Receipt finds what stands in for the mutation: the first with its id, or the last
// of its series if that is no earlier. It is nil if the mutation is new.
func (s *State) Receipt(m mutation.Mutation) (*Receipt, error) {
	stored, err := s.get(s.receiptKey(m, s.day()))
	if stored == nil && err == nil && m.Series == uuid.Nil {
		stored, err = s.get(s.receiptKey(m, s.day()-1))
	}
	if stored == nil {
		return nil, err
	}
	r, err := decodeReceipt(stored)
	if m.Series != uuid.Nil && r.Step < m.Step {
		return nil, nil
	}
	return &r, err
}

// mutate applies one record of a journal, unless it repeats an earlier one.
func (s *State) mutate(record []byte) error {
	m, fingerprint, err := mutation.Decode(record)
	if err != nil {
		return err
	}
	if earlier, err := s.Receipt(m); earlier != nil || err != nil {
		return err
	}
	refusal, err := s.transact(m.Ops)
	if err != nil {
		return err
	}
	receipt := Receipt{Call: m.Call, Step: m.Step, Fingerprint: fingerprint, Sequence: s.Sequence, Refusal: refusal}
	s.set(s.receiptKey(m, s.day()), receipt.encode())
	return nil
}

// maxChangedBytes bounds what one mutation adds to the changelog, all of which is in memory at
// once. A few bytes of deletes can name any amount of rows.
const maxChangedBytes = 128 << 20

// transact applies all of the operations or none. Each sees those before it.
func (s *State) transact(ops []mutation.Op) (*api.Error, error) {
	if len(ops) == 1 {
		return s.operate(ops[0])
	}
	trial := s.Fork()
	for i, op := range ops {
		refusal, err := trial.operate(op)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			return mutation.InOp(refusal, i, len(ops)), nil
		}
		if trial.LogBytes-s.LogBytes > maxChangedBytes {
			return api.Errorf(api.StoreTooLarge,
				"the rows that the mutation writes, replaces and deletes come to over %d bytes", maxChangedBytes).
				WithRemedy("send it in smaller parts"), nil
		}
	}
	*s = *trial
	return nil, nil
}

// operate changes nothing if it refuses.
func (s *State) operate(op mutation.Op) (*api.Error, error) {
	if op.Kind == mutation.Clear {
		s.Sequence++
		s.clear()
		return nil, nil
	}
	old, err := s.row(op.Key)
	if err != nil {
		return nil, err
	}
	if fault := unmet(op, old); fault != "" {
		return api.Errorf(api.ConditionFailed, "the row %.80q %s", op.Key, fault).
			WithRemedy("read it again, and decide afresh"), nil
	}
	lost, err := s.collides(old, op.Entries)
	if err != nil {
		return nil, err
	}
	if lost != nil {
		return api.Errorf(api.UniqueCollision, "the unique key %s already has %.80s in the row %.80q",
			s.def.Keys[lost.Named].Name, fmt.Sprint(lost.Tuple.Values()), lost.holder).
			WithRemedy("use another value, or change that row first"), nil
	}
	s.Sequence++
	if op.Kind == mutation.Delete {
		s.replace(op.Key, old, row{})
	} else {
		s.put(op.Key, old, op.Entries, op.Payload)
	}
	return nil, nil
}

// unmet says how the row fails the operation's condition, or nothing if it meets it.
func unmet(op mutation.Op, old row) string {
	switch {
	case op.If == mutation.IfAbsent && old.present():
		return fmt.Sprintf("is there already, since sequence %d", old.sequence)
	case op.If == mutation.IfUnchanged && !old.present():
		return "is not there"
	case op.If == mutation.IfUnchanged && old.sequence > op.Since:
		return fmt.Sprintf("was written at sequence %d, which is after %d", old.sequence, op.Since)
	}
	return ""
}
