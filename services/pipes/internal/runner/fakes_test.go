package runner

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// fakeFeeds keeps Feeds in memory. It holds an append to the conditions that it carries, and to no others.
type fakeFeeds struct {
	Feeds
	mu      sync.Mutex
	records map[uuid.UUID][]batch.Stamped
	expired map[uuid.UUID]order.Stamp
	epochs  map[uuid.UUID]order.Epoch
	// marks has the last offset that each Feed took.
	marks map[uuid.UUID]order.Offset
	// sealed refuses appends.
	sealed uuid.UUID
	// unwritten is what the Subscription was last told.
	unwritten uint64
}

func (f *fakeFeeds) ClaimProducer(_ context.Context, feed, _ uuid.UUID, epoch order.Epoch) (order.Offset, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.epochs[feed] = max(f.epochs[feed], epoch)
	return order.NoOffset, nil
}

func (f *fakeFeeds) Append(_ context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	mark, used := f.marks[feed]
	switch {
	case feed == f.sealed:
		return nil, api.Errorf(api.FeedSealed, "the Feed is sealed")
	case a.Epoch < f.epochs[feed]:
		return nil, api.Errorf(api.StaleEpoch, "fenced")
	case len(a.Previous) > 0 && a.Previous[0].Offset > mark:
		return nil, api.Errorf(api.ProducerDisorder, "an earlier batch is missing")
	case used && a.Last() <= mark:
		return []stream.Receipt{{Duplicates: []stream.Duplicate{{}}}}, nil
	}
	f.marks[feed] = a.Last()
	first := f.end(feed) + 1
	stamped := batch.Stamped{First: first, Batch: a.Batch}
	stamped.Producer, stamped.Base = a.Producer, uint64(a.Base)
	f.records[feed] = append(f.records[feed], stamped)
	return []stream.Receipt{{First: first}}, nil
}

func (f *fakeFeeds) end(feed uuid.UUID) order.Stamp {
	if held := f.records[feed]; len(held) > 0 {
		return held[len(held)-1].End().Stamp
	}
	return 0
}

// put adds a source record with the given stamp.
func (f *fakeFeeds) put(feed uuid.UUID, stamp order.Stamp, payload string) {
	f.records[feed] = append(f.records[feed], batch.Stamped{First: stamp, Batch: batchOf(payload)})
}

func (f *fakeFeeds) payloads(feed uuid.UUID) (payloads []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, records := range f.records[feed] {
		for i := range records.Len() {
			payloads = append(payloads, string(records.Content(i).Payload))
		}
	}
	return payloads
}

func (f *fakeFeeds) Horizon(_ context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	head := storagerpc.Head{Index: 1, Last: f.end(feed), Expired: f.expired[feed]}
	return feeds.SingleRangeHorizon(feed, head), nil
}

func (f *fakeFeeds) Read(_ context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error] {
	f.mu.Lock()
	defer f.mu.Unlock()
	held := f.records[h.Feed()]
	after := order.Later(q.After, order.EndOf(h.Expired))
	until := order.EndOf(cmp.Or(q.Until, h.Through))
	return func(yield func(batch.Stamped, error) bool) {
		for _, records := range held {
			from, to := records.CountThrough(after), records.CountThrough(until)
			if from < to && !yield(records.Slice(from, to), nil) {
				return
			}
		}
	}
}

func (f *fakeFeeds) TrimJournal(_ context.Context, feed uuid.UUID, through order.Stamp) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expired[feed] = through
	return nil
}

func (f *fakeFeeds) Progress(_ context.Context, call storagerpc.ProgressCall) (storagerpc.ProgressAnswer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unwritten = call.Subscription.Taker.Unwritten
	return storagerpc.ProgressAnswer{Subscription: &storagerpc.SubscriptionView{Taker: call.Subscription.Taker}}, nil
}

// fakeRows gives one answer to every read, and notes the mutations.
type fakeRows struct {
	Rows
	answer    indexrpc.Rows
	asked     indexrpc.RowQuery
	mutations []mutation.Mutation
}

func (f *fakeRows) Read(_ context.Context, _ catalog.Rowset, q indexrpc.RowQuery) (indexrpc.Rows, error) {
	f.asked = q
	return f.answer, nil
}

func (f *fakeRows) Mutate(_ context.Context, _ catalog.Rowset, m mutation.Mutation) (indexrpc.Mutated, error) {
	f.mutations = append(f.mutations, m)
	return indexrpc.Mutated{}, nil
}

// fakeControl applies commands at once.
type fakeControl struct{ catalog *catalogtest.Catalog }

func (c fakeControl) Execute(_ context.Context, command api.Command) error {
	_, err := c.catalog.Apply(catalog.Caller{}, command)
	return err
}

// fixture is one Pipe, which reads shop.in, with all that it depends on.
type fixture struct {
	t       *testing.T
	catalog *catalogtest.Catalog
	feeds   *fakeFeeds
	rows    *fakeRows
	pipe    catalog.Pipe
	source  uuid.UUID
}

const forward = "TO FEED shop.out"

func newFixture(t *testing.T, operation string) *fixture {
	c := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.in; CREATE FEED shop.out; CREATE FEED shop.people;
		DEFINE STATESTORE shop.customers FROM FEED shop.people; CREATE PIPE shop.pipe FROM FEED shop.in `+operation)
	pipe, _ := c.State().Pipes.Named("shop.pipe")
	source, _ := c.State().Feeds.Named("shop.in")
	return &fixture{t: t, catalog: c, pipe: pipe, source: source.ID, rows: &fakeRows{}, feeds: &fakeFeeds{
		records: map[uuid.UUID][]batch.Stamped{},
		expired: map[uuid.UUID]order.Stamp{},
		epochs:  map[uuid.UUID]order.Epoch{},
		marks:   map[uuid.UUID]order.Offset{},
	}}
}

// open starts a session from the journal. Nothing carries out its Entries.
func (f *fixture) open(epoch order.Epoch) *session {
	s, _ := f.recover(epoch)
	s.carried <- struct{}{}
	return s
}

// start is open for a session that carries out its Entries, beginning with its predecessor's last.
func (f *fixture) start(epoch order.Epoch) *session {
	s, last := f.recover(epoch)
	s.committed <- last
	go func() { _ = s.carryOut(f.t.Context()) }()
	return s
}

func (f *fixture) recover(epoch order.Epoch) (*session, journal.Entry) {
	deps := Dependencies{Catalog: f.catalog, Feeds: f.feeds, Rows: f.rows, Log: slog.New(slog.DiscardHandler)}
	deps.Control = fakeControl{f.catalog}
	s := newSession(New(deps, f.pipe))
	s.epoch = epoch
	s.progress.Subscription = &storagerpc.SubscriptionView{}
	var err error
	s.chain, err = operate.NewChain(f.pipe.Operation, f.pipe.Output != uuid.Nil)
	require.NoError(f.t, err)
	last, err := s.recover(f.t.Context())
	require.NoError(f.t, err)
	return s, last
}

func batchOf(payload string) batch.Batch {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: []byte("k"), Payload: []byte(payload)}}, 0)
	return b.Finish()
}

func payloadsOf(inputs []operate.Input) (payloads []string) {
	for _, in := range inputs {
		payloads = append(payloads, string(in.Content(in.At).Payload))
	}
	return payloads
}
