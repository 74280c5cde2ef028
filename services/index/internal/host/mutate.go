package host

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// maxMutatingBytes of mutations may be between this node's appending and applying
// them. Further ones wait, so that no journal runs far ahead of its copies.
const maxMutatingBytes = 32 << 20

// journalKey is every journal record's. A journal is one range, so it orders nothing.
var journalKey = []byte{'j'}

// mutate makes a mutation durable by appending it, and learns its outcome as every
// other copy will: by applying it in its turn.
func (h *Host) mutate(ctx context.Context, sent indexrpc.Mutation) (indexrpc.Mutated, error) {
	lease := h.budgets.calls.Lease(sent.Call.For)
	defer lease.Release()
	if err := lease.Take(ctx, callCopies*len(sent.Encoded)); err != nil {
		return indexrpc.Mutated{}, err
	}
	m, fingerprint, err := mutation.Decode(sent.Encoded)
	if err != nil {
		return indexrpc.Mutated{}, err
	}
	r, err := h.servingThrough(ctx, sent.Call, 0)
	if err != nil {
		return indexrpc.Mutated{}, err
	}
	release, err := r.admit(ctx, len(sent.Encoded))
	if err != nil {
		return indexrpc.Mutated{}, err
	}
	defer release()
	defer r.use()()
	stamp, err := r.append(ctx, sent.Encoded)
	if err != nil {
		return indexrpc.Mutated{}, err
	}
	var receipt *engine.Receipt
	if _, there := r.reach(ctx, time.Now().Add(journalTimeout), stamp, 0); there {
		_ = r.read(ctx, func(state *engine.State, _ status) (err error) {
			receipt, err = state.Receipt(m)
			return err
		})
	}
	if receipt == nil {
		return indexrpc.Mutated{}, api.Errorf(api.StoreAmbiguous,
			"the mutation is in the journal, but the copy on %s has not come to it", h.Name)
	}
	return outcomeOf(m, fingerprint, *receipt)
}

// outcomeOf answers a mutation from its Receipt, which an earlier attempt or a later step may have left.
func outcomeOf(m mutation.Mutation, fingerprint uint64, receipt engine.Receipt) (indexrpc.Mutated, error) {
	switch {
	case receipt.Step > m.Step:
		return indexrpc.Mutated{Sequence: receipt.Sequence, Deduplicated: true, LaterStep: receipt.Step}, nil
	case receipt.Fingerprint != fingerprint:
		return indexrpc.Mutated{}, api.Errorf(api.StoreConflict,
			"mutation id %s was already used for a different mutation", m.ID).
			WithRemedy("give each mutation its own id, and repeat one only to retry that very mutation")
	case receipt.Refusal != nil:
		return indexrpc.Mutated{}, receipt.Refusal
	}
	repeated := receipt.Call != m.Call
	return indexrpc.Mutated{Sequence: receipt.Sequence, Deduplicated: repeated, Values: receipt.Values}, nil
}

// admit refuses a mutation that this copy is in no state to see through.
func (r *replica) admit(ctx context.Context, bytes int) (release func(), err error) {
	h := r.host
	if h.diskFull.Load() {
		return nil, h.errDiskFull()
	}
	if st := r.status(); st.filling || st.hasProblem(api.Damaged) {
		return nil, h.errNotServing(r.row, st)
	}
	weight := int64(min(bytes, maxMutatingBytes))
	if !h.mutating.TryAcquire(weight) {
		ctx, cancel := context.WithTimeout(ctx, journalTimeout)
		defer cancel()
		if h.mutating.Acquire(ctx, weight) != nil {
			return nil, api.Errorf(api.Overloaded, "the index node %s is not keeping up with mutations", h.Name).
				WithRemedy("slow down, and send the same request again")
		}
	}
	return func() { h.mutating.Release(weight) }, nil
}

func (r *replica) append(ctx context.Context, encoded []byte) (order.Stamp, error) {
	var b batch.Builder
	record := batch.Record{RequestID: uuid.New(), Content: api.Content{Key: journalKey, Payload: encoded}}
	b.Grow(batch.FrameBytes(record.Content))
	b.Add(record, 0)
	a := storagerpc.Append{
		Origin:   storagerpc.FromWriter,
		Producer: r.row.ID,
		Epoch:    1,
		Send:     stream.Send{Batch: b.Finish()},
	}
	receipts, err := r.host.router.Append(ctx, r.row.Feed, a)
	if err != nil {
		return 0, err
	}
	if again := receipts[0].Duplicates; len(again) > 0 {
		return again[0].Stamp, nil
	}
	return receipts[0].First, nil
}

func (h *Host) errDiskFull() error {
	return api.Errorf(api.DiskFull, "the index node %s is nearly out of disk space", h.Name).
		WithRemedy("free some, or drop a StateStore or an Index; it then resumes by itself")
}
