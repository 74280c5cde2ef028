package runner

import (
	"context"
	"iter"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// storage holds an append to the conditions that it carries, and to no others.
type storage struct {
	Feeds
	mu     sync.Mutex
	epochs map[uuid.UUID]order.Epoch
	marks  map[uuid.UUID]order.Offset
	// sealed refuses appends, and unwritten is what the Subscription was last told.
	sealed    uuid.UUID
	unwritten uint64
}

func (f *storage) ClaimProducer(_ context.Context, feed, _ uuid.UUID, epoch order.Epoch) (order.Offset, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.epochs[feed] = max(f.epochs[feed], epoch)
	return order.NoOffset, nil
}

func (f *storage) Append(_ context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case feed == f.sealed:
		return nil, api.Disallow("the Feed is sealed")
	case a.Epoch < f.epochs[feed]:
		return nil, api.Errorf(api.StaleEpoch, "fenced")
	case len(a.Previous) > 0 && a.Previous[0].Offset > f.marks[feed]:
		return nil, api.Errorf(api.ProducerDisorder, "an earlier batch is missing")
	}
	f.marks[feed] = a.Last()
	return []stream.Receipt{{}}, nil
}

func (*storage) Horizon(context.Context, uuid.UUID) (feeds.Horizon, error) {
	return feeds.Horizon{}, nil
}

func (*storage) Read(context.Context, feeds.Horizon, feeds.Query) iter.Seq2[batch.Stamped, error] {
	return func(func(batch.Stamped, error) bool) {}
}

func (f *storage) Progress(_ context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unwritten = call.Subscription.Taker.Unwritten
	return storagerpc.ProgressAnswer{Subscription: &storagerpc.SubscriptionView{Taker: call.Subscription.Taker}}, nil
}

// sessions makes a Pipe, and returns what opens a session of it.
func sessions(t *testing.T) (*storage, func(order.Epoch) *session) {
	c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out;
		CREATE PIPE shop.copy FROM FEED shop.in TO FEED shop.out`)
	pipe, _ := c.State().Pipes.Named("shop.copy")
	feeds := &storage{epochs: map[uuid.UUID]order.Epoch{}, marks: map[uuid.UUID]order.Offset{}}
	return feeds, func(epoch order.Epoch) *session {
		s := newSession(New(Dependencies{Catalog: c, Feeds: feeds, Log: slog.New(slog.DiscardHandler)}, pipe))
		s.epoch = epoch
		_, err := s.recover(t.Context())
		require.NoError(t, err)
		s.carried <- struct{}{}
		return s
	}
}

// entry writes one record, and leaves so many of its Take.
func entry(number order.Offset, take uint64, left int) journal.Entry {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: []byte("k")}}, 0)
	e := journal.Entry{Checkpoint: journal.Checkpoint{Number: number, Take: take, Left: left}}
	e.Outputs[journal.Output] = b.Finish()
	e.Written[journal.Output] = number
	return e
}

func TestAJournalEntryIsConditionalOnTheOneBefore(t *testing.T) {
	_, open := sessions(t)
	require.NoError(t, open(1).commit(t.Context(), entry(1, 1, 0)))
	require.ErrorIs(t, open(1).commit(t.Context(), entry(3, 3, 0)), api.ProducerDisorder)
	require.NoError(t, open(1).commit(t.Context(), entry(2, 2, 0)))
}

func TestASessionCommitsNothingOnceItsSuccessorHasReadTheJournal(t *testing.T) {
	_, open := sessions(t)
	first, second := open(1), open(2)
	require.ErrorIs(t, first.commit(t.Context(), entry(1, 1, 0)), api.StaleEpoch)
	require.Empty(t, first.committed, "it would be carried out")
	require.NoError(t, second.commit(t.Context(), entry(1, 1, 0)))
}

func TestTheSubscriptionHearsOfATakeOnlyOnceAllOfItIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feeds, open := sessions(t)
		s := open(1)
		go func() { _ = s.carryOut(t.Context()) }()
		go func() { _ = s.settle(t.Context()) }()
		toldAfter := func(e journal.Entry) uint64 {
			require.NoError(t, s.commit(t.Context(), e))
			time.Sleep(time.Minute) // on synctest's clock
			feeds.mu.Lock()
			defer feeds.mu.Unlock()
			return feeds.unwritten
		}

		require.EqualValues(t, 1, toldAfter(entry(1, 1, 5)))
		require.EqualValues(t, 2, toldAfter(entry(2, 1, 0)))
		require.False(t, s.Report().Unsettled)
		feeds.sealed = s.pipe.Output
		require.EqualValues(t, 2, toldAfter(entry(3, 2, 0)))
		require.Equal(t, api.PipeBlocked, s.Report().State)
	})
}
