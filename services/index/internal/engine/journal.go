package engine

import (
	"encoding/json"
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
	if len(m.Ops) == 1 && m.Ops[0].Kind == mutation.Alter {
		return s.alter(m.Ops[0])
	}
	if earlier, err := s.Receipt(m); earlier != nil || err != nil {
		return err
	}
	receipt, err := s.transact(m.Ops)
	if err != nil {
		return err
	}
	receipt.Call, receipt.Step, receipt.Fingerprint, receipt.Sequence = m.Call, m.Step, fingerprint, s.Sequence
	s.set(s.receiptKey(m, s.day()), receipt.encode())
	return nil
}

// alter begins an alteration, or takes the next step of the one that is under way. Each step is a record of the
// journal, so mutations go on between them, and find the same rows done on every copy.
func (s *State) alter(op mutation.Op) error {
	if s.Rework != nil {
		return s.rework()
	}
	if op.Since <= s.Revision {
		return nil
	}
	var to mutation.Shape
	if err := json.Unmarshal(op.Payload, &to); err != nil {
		return fmt.Errorf("decoding an alteration: %w", err)
	}
	s.Revision, s.Refusal = op.Since, ""
	s.beginRework(to, true)
	return nil
}

// maxChangedBytes bounds what one mutation adds to the changelog, all of which is in memory at
// once. A few bytes of deletes can name any amount of rows.
const maxChangedBytes = 128 << 20

// transact applies all of the operations or none. Each sees those before it.
func (s *State) transact(ops []mutation.Op) (receipt Receipt, err error) {
	if len(ops) == 1 {
		err = s.operate(ops[0], &receipt)
		return receipt, err
	}
	trial := s.Fork()
	for i, op := range ops {
		if err := trial.operate(op, &receipt); err != nil {
			return Receipt{}, err
		}
		if receipt.Refusal != nil {
			return Receipt{Refusal: mutation.InOp(receipt.Refusal, i, len(ops))}, nil
		}
		if trial.LogBytes-s.LogBytes > maxChangedBytes {
			return Receipt{Refusal: api.Errorf(api.StoreTooLarge,
				"the rows that the mutation writes, replaces and deletes come to over %d bytes", maxChangedBytes).
				WithRemedy("send it in smaller parts")}, nil
		}
	}
	*s = *trial
	return receipt, nil
}
