package runner

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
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

// logSize is how much the journal holds, and the stamp of its last record.
type logSize struct {
	bytes int64
	last  order.Stamp
}

// recover fences the journal, and only then reads it. It returns the last Entry, which may not have been carried out.
func (s *session) recover(ctx context.Context) (last journal.Entry, err error) {
	var h feeds.Horizon
	err = s.persist(ctx, "opening its journal", func() (err error) {
		if _, err = s.Feeds.ClaimProducer(ctx, s.pipe.Journal(), s.pipe.ID, s.epoch); err == nil {
			h, err = s.Feeds.Horizon(ctx, s.pipe.Journal())
		}
		return err
	})
	if err != nil {
		return last, err
	}
	for records, err := range s.Feeds.Read(ctx, h, feeds.Query{Tail: s.window == nil, Limit: s.tail()}) {
		for i := 0; err == nil && i < records.Len(); i++ {
			payload := records.Content(i).Payload
			if last, err = journal.Decode(payload); err == nil && s.window != nil {
				s.window.Restore(last.Changes)
			}
			s.log = logSize{s.log.bytes + int64(len(payload)), records.Position(i).Stamp}
		}
		if err != nil {
			return last, fmt.Errorf("reading its journal: %w", err)
		}
	}
	if last.Number == 0 && s.window != nil {
		last.StoreSequence, err = s.storeSequence(ctx)
	}
	s.at = last.Checkpoint
	return last, err
}

// tail is how many Entries a successor needs, or zero for all.
func (s *session) tail() int {
	if s.window == nil {
		return 1
	}
	return 0
}

// commit makes an Entry the Pipe's decision, and has it carried out. The Entry before it has been
// by then, so a successor need repeat only the last.
func (s *session) commit(ctx context.Context, entry journal.Entry) error {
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
	err := s.persist(ctx, "writing its journal", func() error {
		receipts, err := s.append(ctx, s.pipe.Journal(), send)
		if err == nil && len(receipts[0].Duplicates) == 0 {
			s.log.last = receipts[0].First
		}
		return err
	})
	if err != nil {
		return err
	}
	s.count(entry)
	s.at, s.log.bytes = entry.Checkpoint, s.log.bytes+int64(len(record.Payload))
	s.committed <- entry
	return nil
}

func (s *session) append(ctx context.Context, feed uuid.UUID, send stream.Send) ([]stream.Receipt, error) {
	return s.Feeds.Append(ctx, feed, storagerpc.Append{Origin: storagerpc.FromProducer, Producer: s.pipe.ID, Epoch: s.epoch, Send: send})
}

func (s *session) count(entry journal.Entry) {
	s.update(func(r *pipesrpc.PipeReport) {
		t, written := &r.Telemetry, uint64(entry.Outputs[journal.Output].Len())
		t.Outputs += written + uint64(entry.Outputs[journal.Quarantine].Len())
		t.StateMutations += entry.StoreSequence - s.at.StoreSequence
		if t.RecordsRefused += entry.Counts.Refused - s.at.Counts.Refused; s.window != nil {
			t.Emissions += written
		}
	})
}

// compact writes the state out again, and trims what came before. Changes are whole rows, so
// a snapshot that is cut short does no harm.
func (s *session) compact(ctx context.Context) error {
	var stateBytes int64
	if s.window != nil {
		_, stateBytes = s.window.Size()
	}
	if s.log.bytes < journalSlack+stateFactor*stateBytes {
		return nil
	}
	// The last record stays, since it has the Checkpoint.
	through := s.log.last - 1
	if s.log.bytes = 0; s.window != nil {
		for changes := range s.window.Snapshot() {
			entry := journal.Entry{Checkpoint: s.at, Changes: changes}
			entry.Number++
			if err := s.commit(ctx, entry); err != nil {
				return err
			}
		}
	}
	if err := s.Feeds.TrimJournal(ctx, s.pipe.Journal(), through); err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot trim the Pipe's journal; the next trim will cover it", "error", err)
	}
	return nil
}
