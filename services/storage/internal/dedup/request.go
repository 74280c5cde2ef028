package dedup

import (
	"iter"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Request is what a Feed remembers of a request id.
type Request struct {
	ID uuid.UUID
	// Fingerprint covers the producer and what it sent, but not sequence or epoch.
	Fingerprint uint64
	Position    order.Position
}

// Index finds a request id that the Feed has taken.
type Index func(id uuid.UUID) (Request, bool, error)

// Requests yields what must be remembered of an entry.
func Requests(e entry.Entry) iter.Seq[Request] {
	return func(yield func(Request) bool) {
		if e.Kind != entry.WriterRecords && e.Kind != entry.SessionRecords {
			return
		}
		for i := range e.Batch.Len() {
			request := Request{
				ID:          e.Batch.RequestID(i),
				Fingerprint: fingerprint(e.Producer, e.Batch.Body(i)),
				Position:    e.Records().Position(i),
			}
			if !yield(request) {
				return
			}
		}
	}
}

func fingerprint(producer uuid.UUID, body []byte) uint64 {
	return xxhash.Sum64(producer[:]) ^ xxhash.Sum64(body)
}

// JudgeRequests decides on a batch from the request path. first is the stamp
// that its first new record gets, and span the range's. It fails only if the
// index does.
func (m *State) JudgeRequests(a storagerpc.Append, first order.Stamp, span order.Span, index Index) (Verdict, error) {
	header, notAdmitted := m.admit(a, span)
	verdict := Verdict{Take: header}
	verdict.Take.Stamp = first

	var fresh []int
	inBatch := make(map[uuid.UUID]Request, a.Batch.Len())
	for i := 0; i < a.Batch.Len() && verdict.Refusal == nil; i++ {
		id := a.Batch.RequestID(i)
		sum := fingerprint(a.Producer, a.Batch.Body(i))
		earlier, known := inBatch[id]
		if !known {
			var err error
			earlier, known, err = index(id)
			if err != nil {
				return Verdict{}, err
			}
		}
		// A retry is looked for before the session is. Otherwise a record that was written just ahead of a fence, and
		// whose answer was lost, would be refused for good when it came again, and its writer would take it for lost.
		switch {
		case known && earlier.Fingerprint == sum:
			duplicate := stream.Duplicate{Index: uint32(i), Stamp: earlier.Position.Stamp}
			verdict.Duplicates = append(verdict.Duplicates, duplicate)
		case known:
			verdict.Refusal = errRequestConflict(id)
		case notAdmitted != nil:
			verdict.Refusal = notAdmitted
		default:
			inBatch[id] = Request{Fingerprint: sum, Position: order.Position{Stamp: first + order.Stamp(len(fresh))}}
			fresh = append(fresh, i)
		}
	}
	// Only the record that began a request keeps step 0: a window relies on that to tell what was written first.
	var from uint32
	if a.Origin == storagerpc.FromWriter && len(fresh) > 0 {
		from = min(a.Batch.Step(fresh[0]), 1)
	}
	verdict.Take.Base -= uint64(from)
	verdict.Take.Batch = renumber(a.Batch, fresh, from)
	return verdict, nil
}

func errRequestConflict(id uuid.UUID) error {
	return api.Errorf(api.RequestConflict, "request id %s was already used for a different record", id).
		WithRemedy("give each record its own request id, and repeat one only to retry that very record")
}

// admit gives the header of the session's next entry, or why it may add none.
func (m *State) admit(a storagerpc.Append, span order.Span) (entry.Entry, error) {
	if a.Attachment != uuid.Nil && m.Floor(a.Attachment) > 0 {
		return entry.Entry{}, api.Errorf(api.NotFound, "resource not found: the Feed has been renamed").
			WithRemedy("see what there is with SHOW FEEDS")
	}
	if a.Origin == storagerpc.FromSession {
		sequence := uint64(a.Base)
		next := entry.Entry{Kind: entry.SessionRecords, Producer: a.Producer, Epoch: a.Epoch, Base: sequence}
		return next, m.checkSequence(a, sequence, span)
	}
	next := entry.Entry{Kind: entry.WriterRecords, Producer: a.Producer, Epoch: a.Epoch, Base: 1}
	switch w := m.writers[a.Producer]; {
	case a.Epoch < w.floor:
		const cause = "the Writer's session at epoch %d has been superseded or revoked"
		return next, api.Errorf(api.StaleEpoch, cause, a.Epoch).
			WithRemedy("stop the older instance, or run OPEN WRITER SESSION and append at the new epoch")
	case a.Epoch == w.floor:
		next.Base = w.last + 1
	}
	return next, nil
}

func (m *State) checkSequence(a storagerpc.Append, sequence uint64, span order.Span) error {
	s, known := m.sessions[sessionKey{a.Producer, a.Epoch}]
	var code api.Code
	switch {
	case !known:
		return nil
	case sequence == s.last:
		code = api.SequenceReused
	case sequence < s.last:
		code = api.StaleSequence
	case sequence > s.last+1 && span == order.AllWindows():
		// A narrower range sees only some of a session's records.
		code = api.SequenceGap
	default:
		return nil
	}
	return api.Errorf(code, "sequence %d cannot follow the session's last accepted sequence, %d", sequence, s.last).
		WithRemedy("send sequence %d next, or retry an earlier record under its own request id", s.last+1)
}

// renumber returns the chosen records with consecutive steps, so that a
// Writer's sequence has no holes.
func renumber(b batch.Batch, chosen []int, from uint32) batch.Batch {
	if n := b.Len(); len(chosen) == n && b.Step(n-1) == from+uint32(n-1) {
		return b
	}
	var kept batch.Builder
	for step, i := range chosen {
		kept.Copy(b, i, from+uint32(step))
	}
	return kept.Finish()
}
