package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// An Entry's rows go to the store in mutations of at most api.MaxRows operations and maxMutationBytes
// of keys and payloads. Their steps are the Entry's number, and then partBits that count them.
const (
	maxMutationBytes = 2 << 20
	partBits         = 16
)

// claims has the Feeds whose producer the session has become, and the offset that each then had.
type claims map[uuid.UUID]order.Offset

// carryOut gives each committed Entry its effects.
func (s *session) carryOut(ctx context.Context) error {
	claims := claims{}
	for {
		var entry journal.Entry
		select {
		case entry = <-s.committed:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.update(func(r *pipesrpc.PipeReport) { r.Watermark = api.Nanos(entry.Time.Watermark) })
		span := s.traceEffects(entry)
		err := s.writeEffects(span.Into(ctx), entry, claims)
		span.End(err)
		if err != nil {
			return err
		}
		counts := entry.Counts
		s.update(func(r *pipesrpc.PipeReport) {
			r.Counts = &counts
			r.Pending -= entry.Inputs
			r.Retries, r.RetriedThrough = entry.Retry.Done, ""
			if after := entry.Retry.After; after.Stamp > 0 && after.Feed == entry.To[journal.Rejects] {
				r.RetriedThrough = after.Cursor(after.Feed)
			}
			s.closing = entry.Closing
			s.noteWritten(entry, r)
		})
		s.effectsFail.Store(false)
		s.carried <- struct{}{}
	}
}

// retryEffect is retry for a part of an Entry's effects.
func (s *session) retryEffect(ctx context.Context, activity string, call func() error) error {
	return s.retry(ctx, activity, func() error {
		err := call()
		if err != nil {
			s.effectsFail.Store(true)
		}
		return err
	})
}

// awaitEffects returns once the last Entry has been carried out.
func (s *session) awaitEffects(ctx context.Context) error {
	select {
	case token := <-s.carried:
		s.carried <- token
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// writeEffects writes to the store first, so whoever sees a result finds its row gone.
func (s *session) writeEffects(ctx context.Context, entry journal.Entry, claimed claims) error {
	if err := s.storeRows(ctx, entry); err != nil {
		return err
	}
	for outlet := range journal.Outlets {
		if entry.Outputs[outlet].Len() > 0 {
			if err := s.writeOutlet(ctx, entry, outlet, claimed); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeOutlet sends an Entry's records where it meant them to go. Only a Pipe that has been replaced can find that
// Feed dropped, or have turned away from one that is sealed.
func (s *session) writeOutlet(ctx context.Context, entry journal.Entry, outlet journal.Outlet, claimed claims) error {
	records, to := entry.Outputs[outlet], s.destination(entry, outlet)
	send := sendFrom(entry.Written[outlet]-order.Offset(records.Len()), records)
	feed, _ := s.Catalog.State().Feeds.Get(to)
	return s.retryEffect(ctx, "writing to Feed "+feed.Name, func() error {
		if !s.Catalog.State().IsDropped(to) {
			err := s.writeOutputs(ctx, to, claimed, send)
			if !errors.Is(err, api.FeedSealed) || !slices.Contains(s.pipe.Abandoned, to) {
				return err
			}
		} else if s.hasSettled(entry) {
			return nil
		}
		return s.redirect(ctx, entry, outlet, claimed)
	})
}

// sendFrom names no offsets that the records follow, since all before them have landed.
func sendFrom(base order.Offset, records batch.Batch) stream.Send {
	return stream.Send{Base: base, Follows: base - 1, Acked: base - 1, Batch: records}
}

// writeOutputs appends to a Feed, unless that had acknowledged those records before this session.
func (s *session) writeOutputs(ctx context.Context, feed uuid.UUID, claimed claims, send stream.Send) error {
	if _, made := claimed[feed]; !made {
		resumeAfter, err := s.Feeds.ClaimProducer(ctx, feed, s.pipe.ID, s.epoch)
		if err != nil {
			return err
		}
		claimed[feed] = resumeAfter
	}
	if send.Last() <= claimed[feed] {
		return nil
	}
	bytes := len(send.Batch.Bytes())
	if err := s.admitWrite(ctx, feed, bytes, true); err != nil {
		return err
	}
	if _, err := s.append(ctx, feed, send); err != nil {
		return err
	}
	s.Quotas.Appended(feed, bytes)
	return nil
}

func (s *session) store() catalog.Rowset {
	store, _ := s.Catalog.State().StateStores.Get(s.pipe.Store)
	return store
}

// storeRows gives the Pipe's store an Entry's rows, in steps that the store takes only once.
func (s *session) storeRows(ctx context.Context, entry journal.Entry) error {
	rows := entry.Rows
	for step := uint64(entry.Number) << partBits; len(rows) > 0; step++ {
		store := s.store()
		m := mutation.Mutation{Series: s.pipe.ID, Step: step, Ops: leadingOps(store, rows)}
		rows = rows[len(m.Ops):]
		err := s.retryEffect(ctx, "writing to StateStore "+store.Name, func() error { return s.mutate(ctx, store, m) })
		if err != nil {
			return err
		}
	}
	return nil
}

// leadingOps turns as many of the rows into operations as one mutation holds.
func leadingOps(store catalog.Rowset, rows []journal.Row) (ops []mutation.Op) {
	bytes := 0
	for _, row := range rows {
		if len(ops) == api.MaxRows || bytes >= maxMutationBytes {
			break
		}
		ops = append(ops, opOf(store, row))
		bytes += len(row.Key) + len(row.Payload)
	}
	return ops
}

func opOf(store catalog.Rowset, row journal.Row) mutation.Op {
	if row.Delete {
		return mutation.Op{Kind: mutation.Delete, Key: row.Key}
	}
	op := mutation.Op{Kind: mutation.Put, Key: row.Key, Payload: row.Payload}
	for i, key := range store.Keys {
		if at := slices.IndexFunc(row.Named, func(n journal.Named) bool { return n.Name == key.Name }); at >= 0 {
			op.Entries = append(op.Entries, mutation.Entry{Named: uint8(i), Tuple: row.Named[at].Tuple})
		}
	}
	return op
}

// errStoreHasRows stops a Pipe that got past the gateway's check, as it can if the store was slow to answer.
var errStoreHasRows = errors.New("it has rows, whose totals this Pipe would replace with those of fewer records; " +
	"clear it, or drop the Pipe")

// storeSequence is where a new Pipe finds its store. It waits for that to be empty.
func (s *session) storeSequence(ctx context.Context) (sequence uint64, err error) {
	err = s.retry(ctx, "reading StateStore "+s.store().Name, func() error {
		rows, err := s.Rows.Read(ctx, s.store(), indexrpc.AnyRow())
		sequence = rows.Progress.Sequence
		if err == nil && rows.Any() {
			return errStoreHasRows
		}
		return err
	})
	return sequence, err
}
