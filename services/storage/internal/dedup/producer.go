package dedup

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Verdict says what to do with an Append.
type Verdict struct {
	// Take holds the new records, if its batch has any.
	Take       entry.Entry
	Duplicates []stream.Duplicate
	// Refusal, if set, is about the first record that is neither new nor a
	// duplicate. The records ahead of it are still taken.
	Refusal error
}

// JudgeProducer decides on a batch from the stream path. first is the stamp
// that its first new record gets.
func (m *State) JudgeProducer(a storagerpc.Append, first order.Stamp) Verdict {
	p, kind := m.find(a.Producer)
	// A batch without a date is as old as its producer.
	opened, _ := stream.OpenedAt(a.Producer)
	date := max(a.Date, opened)
	switch {
	case p == nil || date < p.knownSince:
		return Verdict{Refusal: errForgotten()}
	case p.epoch != a.Epoch:
		return Verdict{Refusal: errSuperseded(p.epoch, a.Epoch)}
	}
	// What an unnamed producer has had acknowledged has arrived, even if its mark has since been forgotten.
	arrived := order.NoOffset
	if kind == entry.UnnamedRecords {
		arrived = max(p.acked, a.Acked)
	}
	for _, previous := range a.Previous {
		// Batches may overtake one another, as when they go by different gateways:
		//
		//  1. The batch with offset 5 of a key window is lost on its way.
		//  2. The one with offset 6 arrives. Taking it would raise the window's mark to 6.
		//  3. The retry of 5 would pass for a duplicate, and be acknowledged though it was never written.
		//
		// So each batch names the offset that it follows in each of its windows, and waits for that.
		if previous.Offset > max(p.marks.get(previous.Window), arrived) {
			return Verdict{Refusal: errOutOfOrder(previous.Offset)}
		}
	}

	verdict := Verdict{Take: entry.Entry{
		Kind: kind, Stamp: first, Date: date,
		Producer: a.Producer, Epoch: a.Epoch, Base: uint64(a.Base), Acked: a.Acked,
	}}
	verdict.Take.Batch = a.Batch.Filter(func(i int) bool {
		taken := a.Offset(i) <= p.marks.get(a.Batch.Window(i))
		if taken {
			verdict.Duplicates = append(verdict.Duplicates, stream.Duplicate{Index: uint32(i)})
		}
		return !taken
	})
	// A range that holds all of a batch, and knows that nothing before it is missing, need not wait for the producer
	// to say that it was acknowledged. With only a share of the batch it must: another range may never get its own
	// share, and a new session that resumed after this one would skip those records.
	if a.Whole && max(p.acked, a.Acked) >= a.Follows {
		verdict.Take.Acked = a.Last()
	}
	return verdict
}

// find gives what the range knows of a producer, or may presume from its id, and the kind of entry that its
// records make. The producer is nil if nothing may be presumed.
func (m *State) find(id uuid.UUID) (*producer, entry.Kind) {
	if p, known := m.unnamed[id]; known {
		return p, entry.UnnamedRecords
	}
	if p, known := m.claimants(id)[id]; known {
		return p, entry.ProducerRecords
	}
	// Names are never forgotten, and every session but the first is claimed on all ranges.
	if stream.IsNamed(id) {
		return newProducer(0), entry.ProducerRecords
	}
	if _, unnamed := stream.OpenedAt(id); unnamed {
		return newProducer(m.forgottenBefore), entry.UnnamedRecords
	}
	return nil, entry.None
}

func errOutOfOrder(missing order.Offset) error {
	return api.Errorf(api.ProducerDisorder, "the batch follows offset %d, which has not arrived", missing).
		WithRemedy("send every unacknowledged batch again, in order")
}

func errForgotten() error {
	const cause = "the Feed does not remember the producer, so it cannot tell whether it has this batch"
	return api.Errorf(api.ProducerExpired, cause).
		WithRemedy("open a new producer, with a name if its batches must outlive long outages")
}

func errSuperseded(current, sent order.Epoch) error {
	const cause = "the producer's name was opened again at epoch %d, but this batch is from epoch %d"
	return api.Errorf(api.StaleEpoch, cause, current, sent).
		WithRemedy("stop the older instance, or give each instance its own name")
}
