package runner

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// An Entry's rows go to the store in mutations of at most api.MaxRows operations and maxMutationBytes
// of groups. Their steps are the Entry's number, and then partBits that count them.
const (
	maxMutationBytes = 2 << 20
	partBits         = 16
)

func (s *session) outlets() [journal.Outlets]uuid.UUID {
	return [...]uuid.UUID{journal.Output: s.pipe.Output, journal.Quarantine: s.pipe.Quarantine}
}

// claim is a session's standing as the producer of one outlet.
type claim struct {
	made        bool
	resumeAfter order.Offset
}

// carryOut gives each committed Entry its effects.
func (s *session) carryOut(ctx context.Context) error {
	var claims [journal.Outlets]claim
	for {
		var entry journal.Entry
		select {
		case entry = <-s.committed:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.update(func(r *pipesrpc.PipeReport) { r.Watermark = api.Nanos(entry.Time.Watermark) })
		span := s.traceEffects(entry)
		err := s.giveEffect(span.Into(ctx), entry, &claims)
		if span.End(err); err != nil {
			return err
		}
		counts := entry.Counts
		s.update(func(r *pipesrpc.PipeReport) {
			r.Counts, r.Pending, s.closing = &counts, r.Pending-entry.Inputs, entry.Closing
			s.noteWritten(entry, r)
		})
		s.carried <- struct{}{}
	}
}

// giveEffect writes to the store first, so whoever sees a result finds its row gone.
func (s *session) giveEffect(ctx context.Context, entry journal.Entry, claims *[journal.Outlets]claim) error {
	if err := s.storeRows(ctx, entry); err != nil {
		return err
	}
	for outlet, id := range s.outlets() {
		records := entry.Outputs[outlet]
		if records.Len() == 0 {
			continue
		}
		feed, _ := s.Catalog.State().Feeds.Get(id)
		base := entry.Written[outlet] - order.Offset(records.Len())
		if err := s.persist(ctx, "writing to Feed "+feed.Name, func() (err error) {
			if !claims[outlet].made {
				claims[outlet].resumeAfter, err = s.Feeds.ClaimProducer(ctx, id, s.pipe.ID, s.epoch)
				claims[outlet].made = err == nil
			}
			if err == nil && entry.Written[outlet]-1 > claims[outlet].resumeAfter {
				// All before it has landed, so it need name no offsets that it follows.
				_, err = s.append(ctx, id, stream.Send{Base: base, Follows: base - 1, Acked: base - 1, Batch: records})
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) store() catalog.Rowset {
	store, _ := s.Catalog.State().StateStores.Get(s.pipe.Store)
	return store
}

func (s *session) storeRows(ctx context.Context, entry journal.Entry) error {
	changes := slices.DeleteFunc(entry.Changes, func(c journal.Change) bool { return c.Effect == journal.None })
	for step := uint64(entry.Number) << partBits; len(changes) > 0; step++ {
		store, m := s.store(), mutation.Mutation{Series: s.pipe.ID, Step: step}
		for bytes := 0; len(changes) > 0 && len(m.Ops) < api.MaxRows && bytes < maxMutationBytes; changes = changes[1:] {
			m.Ops, bytes = append(m.Ops, opOf(store, changes[0])), bytes+len(changes[0].Group)
		}
		if err := s.persist(ctx, "writing to StateStore "+store.Name, func() error {
			_, err := s.Rows.Mutate(ctx, store, m)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func opOf(store catalog.Rowset, c journal.Change) mutation.Op {
	if c.Effect == journal.Delete {
		return mutation.Op{Kind: mutation.Delete, Key: c.Key()}
	}
	op := mutation.Op{Kind: mutation.Put, Key: c.Key(), Payload: c.Payload()}
	for i, key := range store.Keys {
		switch key.Name {
		case "key":
			op.Entries = append(op.Entries, mutation.Entry{Named: uint8(i), Tuple: extract.NewTuple(c.Group.Value())})
		case "pane":
			op.Entries = append(op.Entries, mutation.Entry{Named: uint8(i), Tuple: extract.NewTuple(api.IntValue(c.Pane))})
		}
	}
	return op
}

// storeSequence is where a new Pipe finds its store.
func (s *session) storeSequence(ctx context.Context) (sequence uint64, err error) {
	err = s.persist(ctx, "reading StateStore "+s.store().Name, func() error {
		rows, err := s.Rows.Read(ctx, s.store(), indexrpc.RowQuery{})
		sequence = rows.Progress.Sequence
		return err
	})
	return sequence, err
}
