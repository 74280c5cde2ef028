package runner

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// A retry reads the Pipe's rejects Feed in place of its source, up to where that Feed ended as it began. Each Entry
// says how far it has come, so it takes each record once, as it does those of the source.

func (s *session) retryIsDue() bool {
	return s.row().Retries > s.checkpoint.Retry.Done && s.outlets()[journal.Rejects] != uuid.Nil
}

// rejectsPage reads the next records of a retry. If there are none, the page's Entry ends the retry.
func (s *session) rejectsPage(ctx context.Context) (p page, err error) {
	if err := s.awaitEffects(ctx); err != nil { // so that the Feed has every reject
		return p, err
	}
	err = s.retry(ctx, "reading its rejects", func() error {
		s.beginPage()
		horizon, err := s.Feeds.Horizon(ctx, s.outlets()[journal.Rejects])
		if err != nil {
			return err
		}
		s.beginRetry(horizon)
		if p, err = s.readRejects(ctx, horizon); err != nil {
			return err
		}
		return s.objectToStale(ctx, p.inputs)
	})
	p.taken, p.retried = true, true
	return p, err
}

// reserveRejects is reserve for a page of a retry.
func (s *session) reserveRejects(p page) bool {
	reserved := s.reserve(len(p.inputs))
	if reserved && len(p.inputs) == 0 {
		s.endRetry()
	}
	return reserved
}

func (s *session) beginRetry(rejects feeds.Horizon) {
	retry := &s.checkpoint.Retry
	if retry.Begun > retry.Done && retry.After.Feed == rejects.Feed() {
		return
	}
	if retry.After.Feed != rejects.Feed() {
		retry.After = journal.Place{Feed: rejects.Feed()}
	}
	retry.Begun, retry.Through, retry.Left = s.row().Retries, rejects.Through, s.checkpoint.Counts.Retryable
}

// endRetry gives up on the rejects that were not found, since they have expired. They stay counted as rejected.
func (s *session) endRetry() {
	retry := &s.checkpoint.Retry
	s.checkpoint.Counts.Retryable -= retry.Left
	retry.Done, retry.Left = retry.Begun, 0
}

func (s *session) readRejects(ctx context.Context, h feeds.Horizon) (p page, _ error) {
	retry := s.checkpoint.Retry
	reader := operate.NewRejectsReader(s.pipe.ID, retry.After.Position)
	err := s.scan(ctx, h, reader.From(), retry.Through, func(run *operate.Run) (more bool, _ error) {
		found := reader.Read(run)
		if len(found) == 0 {
			return true, nil
		}
		if err := s.pageMemory.Take(ctx, pageCopies*len(run.Bytes())); err != nil {
			return false, err
		}
		p.inputs = append(p.inputs, found...)
		p.bytes += len(run.Bytes())
		return p.bytes < maxTakeBytes && len(p.inputs) < maxTakeRecords, nil
	})
	if errors.Is(err, api.Overloaded) && len(p.inputs) > 0 {
		return p, nil
	}
	return p, err
}

// scan visits what a Feed still has between two stamps, for as long as the visitor wants more.
func (s *session) scan(
	ctx context.Context, h feeds.Horizon, after, through order.Stamp, visit func(*operate.Run) (more bool, _ error),
) error {
	after = max(after, h.Expired)
	if after >= through {
		return nil
	}
	query := feeds.Query{After: feeds.Past(after), Until: through}
	for records, err := range s.Feeds.Read(memory.With(ctx, s.pageMemory), h, query) {
		if err == nil {
			err = s.chargeRead(ctx, h.Feed(), records)
		}
		if err != nil {
			return err
		}
		if more, err := visit(&operate.Run{Feed: h.Feed(), Stamped: records}); !more {
			return err
		}
	}
	return nil
}

func (s *session) chargeRead(ctx context.Context, feed uuid.UUID, records batch.Stamped) error {
	err := s.awaitRate(ctx, feed, quota.Read)
	s.Quotas.Charge(feed, quota.Read, len(records.Bytes()))
	return err
}

// objectToStale keeps back the records whose outputs would take a row back to an older value, or count twice.
func (s *session) objectToStale(ctx context.Context, inputs []operate.Input) error {
	if len(inputs) == 0 || s.row().Forced {
		return nil
	}
	operate.ObjectToRepeats(inputs)
	state := s.Catalog.State()
	if s.pipe.Output == uuid.Nil || !state.FillsRows(s.pipe.Output) {
		return nil
	}
	lease, err := s.prepare(ctx, inputs, nil)
	if err != nil {
		return err
	}
	searches := s.chain.Rivals(inputs, s.rivalFeeds())
	lease.Release()
	for _, search := range searches {
		for _, feed := range search.Feeds {
			if err := s.searchFeed(ctx, feed, search); err != nil {
				return err
			}
		}
	}
	return nil
}

// rivalFeeds groups the Feeds whose records can take each other's places. Those of totals are its results.
func (s *session) rivalFeeds() [][]uuid.UUID {
	if s.pipe.WritesStore() {
		return [][]uuid.UUID{{s.pipe.Output}}
	}
	if s.pipe.Joined != uuid.Nil {
		return [][]uuid.UUID{s.sources(), {s.pipe.Joined}}
	}
	return [][]uuid.UUID{s.sources()}
}

func (s *session) searchFeed(ctx context.Context, feed uuid.UUID, search *operate.RivalSearch) error {
	h, err := s.Feeds.Horizon(ctx, feed)
	if err != nil {
		return err
	}
	search.Lost(h.Expired)
	return s.scan(ctx, h, search.From(), h.Through, func(run *operate.Run) (bool, error) {
		later := run.Inputs()
		lease, err := s.prepare(ctx, later, nil)
		if err != nil {
			return false, err
		}
		defer lease.Release()
		search.Meet(later)
		return true, nil
	})
}
