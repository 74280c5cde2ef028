package runner

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// A Pipe FROM STATESTORE has no Subscription. Its place in the changelog is in each Entry, and so moves only with its
// outputs. Its sessions are numbered by its journal.

// A page has at most maxChanges, and an empty one is waited for for changesWaitMillis.
const (
	maxChanges        = 8 << 10
	changesWaitMillis = 2000
)

// claimSession gets the session's epoch from the journal.
func (s *session) claimSession(ctx context.Context) error {
	return s.retry(ctx, "opening its journal", func() (err error) {
		s.epoch, err = s.Feeds.ClaimSession(ctx, s.pipe.Journal(), s.pipe.ID, s.pipe.Epoch)
		return err
	})
}

// definition is a hash of all that decides what comes of a row.
func (s *session) definition() uint64 {
	ends, _ := json.Marshal([]uuid.UUID{s.pipe.Output, s.pipe.Quarantine, s.pipe.LookupStore()}) // plain data
	operation, _ := json.Marshal(s.pipe.Operation)
	return xxhash.Sum64(append(ends, operation...))
}

// mustReadAgain reports whether the Pipe has been replaced, or told to retry. Its rejects may be rows that have
// changed since, so it retries them by reading the store.
func (s *session) mustReadAgain() bool {
	return s.checkpoint.Following.Definition != s.definition() || s.row().Retries > s.checkpoint.Retry.Done
}

// showFollowing reports how far the Pipe has come. What it has yet to write of that must be pending by then.
func (s *session) showFollowing(sequence uint64, rebuilding bool) {
	s.update(func(r *pipesrpc.PipeReport) { r.Sequence, r.Rebuilding = sequence, rebuilding })
}

// resumeFollowing reports where a predecessor left off.
func (s *session) resumeFollowing() {
	at := s.checkpoint.Following
	s.showFollowing(at.Sequence, at.Phase != journal.Current || s.mustReadAgain())
}

// changesPage returns the store's next changes. It returns none if the catalog changes, or some time passes, first.
func (s *session) changesPage(ctx context.Context, changed <-chan struct{}) (page, error) {
	at := &s.checkpoint.Following
	if s.mustReadAgain() {
		if err := s.giveUpPlace(ctx); err != nil {
			return page{}, err
		}
	}
	if at.Phase == journal.Lost {
		return s.reserveChanges(ctx, page{inputs: operate.BeginReading(s.pipe.Source)}, 0, true), ctx.Err()
	}
	if stalled := s.chain.Stalled(); stalled != nil {
		return page{}, s.waitWhileStalled(ctx, stalled, changed)
	}
	changes, err := s.readChanges(ctx, changed)
	if errors.Is(err, api.ChangesExpired) {
		s.Log.InfoContext(ctx, "the Pipe reads its StateStore again", "cause", err)
		return page{}, s.giveUpPlace(ctx)
	}
	if err != nil {
		return page{}, ctx.Err() // which is nil if the catalog has changed
	}
	p := page{
		inputs: operate.Changes(s.pipe.Source, changes, *at),
		bytes:  indexrpc.ChangesSize(changes), more: !changes.CaughtUp,
	}
	if len(p.inputs) == 0 {
		at.Cursor, at.Sequence = changes.NextCursor, changes.Sequence
	}
	return s.reserveChanges(ctx, p, changes.Sequence, changes.InSnapshot), ctx.Err()
}

// reserveChanges gives the page back, or an empty one if the Pipe is held.
func (s *session) reserveChanges(ctx context.Context, p page, sequence uint64, rebuilding bool) page {
	if !s.reserve(len(p.inputs)) {
		process.Sleep(ctx, settleAfter)
		return page{}
	}
	s.showFollowing(sequence, rebuilding)
	return p
}

// readChanges fails only with api.ChangesExpired, or because it was interrupted.
func (s *session) readChanges(ctx context.Context, changed <-chan struct{}) (changes api.ChangePage, expired error) {
	request := api.ReadChanges{After: s.checkpoint.Following.Cursor, Limit: new(int64(maxChanges))}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.storeIsQuiet { // only a wait is interrupted, or a busy catalog would keep the Pipe from reading
		request.WaitMillis = changesWaitMillis
		go func() {
			select {
			case <-changed:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	err := s.retry(ctx, "reading its StateStore", func() error {
		s.beginPage()
		store, _ := s.Catalog.State().StateStores.Get(s.pipe.Source)
		err := s.awaitRate(ctx, store.ID, quota.Read)
		if err == nil {
			changes, err = s.Rows.Changes(memory.With(ctx, s.pageMemory), store, request)
		}
		if errors.Is(err, api.ChangesExpired) {
			expired = err
			return nil
		}
		return err
	})
	s.Quotas.Charge(s.pipe.Source, quota.Read, indexrpc.ChangesSize(changes))
	s.storeIsQuiet = err == nil && expired == nil && len(changes.Changes) == 0 && !changes.InSnapshot
	return changes, errors.Join(err, expired)
}

// giveUpPlace has the Pipe read all the rows again. Those that are still bad will be rejected again, so its earlier
// rejects count as filtered from then on.
func (s *session) giveUpPlace(ctx context.Context) error {
	s.showFollowing(0, true)
	s.storeIsQuiet = false
	at := &s.checkpoint
	if rejects := s.outlets()[journal.Rejects]; rejects != uuid.Nil {
		if err := s.awaitEffects(ctx); err != nil {
			return err
		}
		err := s.retry(ctx, "reading its rejects", func() error {
			h, err := s.Feeds.Horizon(ctx, rejects)
			at.Retry.After = journal.Place{Feed: rejects, Position: order.EndOf(h.Through)}
			return err
		})
		if err != nil {
			return err
		}
	}
	at.Retry.Begun = s.row().Retries
	at.Retry.Done = at.Retry.Begun
	at.Following.Phase, at.Following.Definition = journal.Lost, s.definition()
	c := &at.Counts
	c.Filtered += c.Rejected
	c.Retried += c.Retryable
	c.Rejected, c.Late, c.Unreadable, c.Refused, c.RejectedResults, c.Retryable = 0, 0, 0, 0, 0, 0
	return nil
}

// waitWhileStalled shows why the Pipe has stopped, until the catalog next changes.
func (s *session) waitWhileStalled(ctx context.Context, cause error, changed <-chan struct{}) error {
	const activity = "following its StateStore"
	s.recordAttempt(ctx, activity, cause)
	defer s.recordAttempt(ctx, activity, nil)
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
