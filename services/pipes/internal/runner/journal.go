package runner

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// A journal is trimmed once it holds journalSlack bytes more than stateFactor times the state.
// That bounds both its size and the share of writes that go to snapshots.
const (
	journalSlack = 32 << 20
	stateFactor  = 4
)

// journalKey is every journal record's. A journal is one range, so it orders nothing.
var journalKey = []byte{'j'}

// journalSize is how much the journal holds, and the stamp of its last record.
type journalSize struct {
	bytes int64
	last  order.Stamp
}

// recover fences the journal, and only then reads it. It returns the last Entry, which may not have been
// carried out.
func (s *session) recover(ctx context.Context) (journal.Entry, error) {
	var horizon feeds.Horizon
	err := s.retry(ctx, "opening its journal", func() (err error) {
		if _, err := s.Feeds.ClaimProducer(ctx, s.pipe.Journal(), s.pipe.ID, s.epoch); err != nil {
			return err
		}
		horizon, err = s.Feeds.Horizon(ctx, s.pipe.Journal())
		return err
	})
	if err != nil {
		return journal.Entry{}, err
	}
	last, err := s.replay(ctx, horizon)
	if err != nil {
		return last, fmt.Errorf("reading its journal: %w", err)
	}
	if last.Number == 0 && s.pipe.WritesStore() {
		last.StoreSequence, err = s.storeSequence(ctx)
	}
	s.checkpoint = last.Checkpoint
	return last, err
}

// replay returns the journal's last Entry. Only a Chain that Holds has state to rebuild from the earlier ones.
func (s *session) replay(ctx context.Context, horizon feeds.Horizon) (last journal.Entry, _ error) {
	query := feeds.Query{Tail: true, Limit: 1}
	if s.chain.Holds() {
		query = feeds.Query{}
	}
	lease := s.Pages.Lease(s.domain())
	defer lease.Release()
	for records, err := range s.Feeds.Read(memory.With(ctx, lease), horizon, query) {
		if err != nil {
			return last, err
		}
		for i := range records.Len() {
			payload := records.Content(i).Payload
			last, err = journal.Decode(payload)
			if err != nil {
				return last, err
			}
			if err := s.chain.Restore(last.Changes); err != nil {
				return last, err
			}
			s.journalSize.bytes += int64(len(payload))
			s.journalSize.last = records.Position(i).Stamp
		}
	}
	return last, nil
}

// commit makes an Entry the Pipe's decision, and has it carried out. The Entry before it has been
// by then, so a successor need repeat only the last.
func (s *session) commit(ctx context.Context, entry journal.Entry) error {
	if err := s.makeRejectsFeed(ctx, &entry); err != nil {
		return err
	}
	entry.Trace = tracing.Of(ctx)
	var b batch.Builder
	record := batch.Record{Content: api.Content{Key: journalKey, Payload: entry.Encode()}}
	b.Grow(batch.FrameBytes(record.Content))
	window := b.Add(record, 0)
	send := stream.Send{Base: entry.Number, Follows: entry.Number - 1, Acked: entry.Number - 1, Batch: b.Finish()}
	if entry.Number > 1 {
		send.Previous = []stream.Mark{{Window: window, Offset: entry.Number - 1}}
	}
	select {
	case <-s.carried:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.retry(ctx, "writing its journal", func() error {
		receipts, err := s.append(ctx, s.pipe.Journal(), send)
		if err == nil && len(receipts[0].Duplicates) == 0 {
			s.journalSize.last = receipts[0].First
		}
		return err
	})
	if err != nil {
		return err
	}
	s.countEntry(entry)
	s.checkpoint = entry.Checkpoint
	s.journalSize.bytes += int64(len(record.Payload))
	s.committed <- entry
	return nil
}

func (s *session) append(ctx context.Context, feed uuid.UUID, send stream.Send) ([]stream.Receipt, error) {
	return s.Feeds.Append(ctx, feed, storagerpc.Append{
		Origin:   storagerpc.FromProducer,
		Producer: s.pipe.ID,
		Epoch:    s.epoch,
		Send:     send,
	})
}

// compact writes the state out again, and trims what came before. Each Change stands alone, so
// a snapshot that is cut short does no harm.
func (s *session) compact(ctx context.Context) error {
	_, stateBytes := s.chain.Size()
	if s.journalSize.bytes < journalSlack+stateFactor*stateBytes {
		return nil
	}
	// The last record stays, since it has the Checkpoint.
	through := s.journalSize.last - 1
	s.journalSize.bytes = 0
	for changes := range s.chain.Snapshot() {
		entry := s.bareEntry()
		entry.Changes = changes
		if err := s.commit(ctx, entry); err != nil {
			return err
		}
	}
	if err := s.Feeds.TrimJournal(ctx, s.pipe.Journal(), through); err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot trim the Pipe's journal; the next trim will cover it", "error", err)
	}
	return nil
}
