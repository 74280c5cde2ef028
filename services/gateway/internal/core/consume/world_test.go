package consume

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/progresstest"
)

const orders = "shop.orders"

var stores = []catalog.StoreID{{1}, {2}, {3}}

// world is all that a Service reaches: the real catalog and progress, and Feeds in memory.
// Its time is synctest's, so a sleep takes none.
type world struct {
	*testing.T
	*progresstest.Owner
	service Service
	// beforeRead, if set, runs once, between a fetch's look at a Feed and its read.
	beforeRead func()
	// controlAhead is how far control's clock is ahead of storage's.
	controlAhead time.Duration
	// storageDown keeps control from hearing of any Feed.
	storageDown bool
	// behind is, by Feed, how far the clock that stamps its records is behind.
	behind map[uuid.UUID]time.Duration

	mu      sync.Mutex
	state   catalog.State
	records map[uuid.UUID][]batch.Stamped
	heads   map[uuid.UUID]storagerpc.Head
	closed  map[uuid.UUID]order.Stamp
	// changed is closed when the catalog or a Feed changes.
	changed chan struct{}
}

// inWorld runs a test in a world that has the Feed orders.
func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			T: t, Owner: progresstest.NewOwner(), changed: make(chan struct{}),
			records: map[uuid.UUID][]batch.Stamped{}, heads: map[uuid.UUID]storagerpc.Head{},
			closed: map[uuid.UUID]order.Stamp{}, behind: map[uuid.UUID]time.Duration{},
		}
		w.service = Service{Catalog: w, Router: w, Demand: w, Stopping: t.Context()}
		for i, store := range stores {
			node := catalog.Registration{Store: store, Name: fmt.Sprint("node-", i), Addr: "addr"}
			w.state = catalog.Register(w.state, node, 0)
		}
		w.run(api.CreateDomain{Name: "shop"})
		w.run(api.CreateFeed{Name: orders})
		test(w)
	})
}

// must gives a call's result, and fails the test on its error.
func must[T any](value T, err error) func(*world) T {
	return func(w *world) T {
		w.Helper()
		require.NoError(w, err)
		return value
	}
}

func (w *world) change(do func()) {
	time.Sleep(time.Microsecond) // so that no two things happen at one time
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
	close(w.changed)
	w.changed = make(chan struct{})
}

// run does control's part in a statement.
func (w *world) run(command api.Command) {
	extent := must(feeds.ExtentFor(w.Context(), w, w.State(), command))(w)
	w.change(func() {
		proposal := catalog.Proposal{
			Command: api.Tagged{Command: command}, Now: time.Now().Add(w.controlAhead).UnixNano(), Seed: uuid.New(),
			Placement: [][]catalog.StoreID{stores}, Extent: extent,
		}
		var err error
		w.state, _, err = catalog.Apply(w.state, proposal)
		require.NoError(w, err)
	})
}

func (w *world) feedID(name string) uuid.UUID { return must(w.State().Feed(name))(w).ID }

func (w *world) append(feed string, content api.Content) {
	id := w.feedID(feed)
	w.change(func() {
		var builder batch.Builder
		builder.Add(batch.Record{Content: content}, 0)
		head := w.heads[id]
		now := order.Stamp(time.Now().Add(-w.behind[id]).UnixNano())
		head.Index++
		head.Last = max(now, head.Last+1, w.closed[id]+1)
		w.heads[id] = head
		w.records[id] = append(w.records[id], batch.Stamped{First: head.Last, Batch: builder.Finish()})
	})
}

// write appends each word, under its first letter as the key.
func (w *world) write(feed, words string) {
	for word := range strings.FieldsSeq(words) {
		w.append(feed, api.Content{Key: []byte(word[:1]), Payload: []byte(word)})
	}
}

// expire takes away all of a Feed's records, and returns the stamp of the last.
func (w *world) expire(feed string) api.Nanos {
	id := w.feedID(feed)
	w.change(func() {
		head := w.heads[id]
		head.Expired = head.Last
		w.heads[id] = head
		w.records[id] = nil
	})
	return api.Nanos(w.head(id).Expired)
}

func (w *world) head(feed uuid.UUID) storagerpc.Head {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.heads[feed]
}

func (w *world) State() catalog.State {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state
}

func (w *world) Changed() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.changed
}

func (w *world) Feed(_ context.Context, name string) (catalog.Feed, error) {
	return w.State().Feed(name)
}

func (w *world) Horizon(_ context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	return feeds.SingleRangeHorizon(feed, w.head(feed)), nil
}

func (w *world) HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (feeds.Horizon, error) {
	if w.storageDown {
		return feeds.Horizon{}, api.Errorf(api.Unavailable, "storage is down")
	}
	w.mu.Lock()
	w.closed[feed] = max(w.closed[feed], at)
	w.mu.Unlock()
	return w.Horizon(ctx, feed)
}

func (w *world) Await(ctx context.Context, h feeds.Horizon) (feeds.Horizon, error) {
	for {
		changed := w.Changed()
		if w.head(h.Feed()).Last > h.Through {
			return w.Horizon(ctx, h.Feed())
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return h, ctx.Err()
		}
	}
}

// Read, like a Router's, takes the zero position for the earliest record that is kept.
func (w *world) Read(_ context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error] {
	if before := w.beforeRead; before != nil {
		w.beforeRead = nil
		before()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	kept, expired := w.records[h.Feed()], w.heads[h.Feed()].Expired
	return func(yield func(batch.Stamped, error) bool) {
		if q.After.Stamp != 0 && q.After.Stamp < expired {
			yield(batch.Stamped{}, storagerpc.Expired(h.Feed(), expired))
			return
		}
		for _, record := range kept {
			p := record.End()
			inSpan := p.After(q.After) && p.Stamp <= min(h.Through, cmp.Or(q.Until, h.Through))
			inWindows := q.Windows.Len() == 0 || q.Windows.Has(p.Window)
			if q.Outline {
				record = record.Outline()
			}
			if inSpan && inWindows && !yield(record, nil) {
				return
			}
		}
	}
}

func (w *world) Stretch(ctx context.Context, h feeds.Horizon, q feeds.Query, bytes int) (storagerpc.Stretch, error) {
	var records []batch.Stamped
	for record, err := range w.Read(ctx, h, feeds.Query{After: q.After, Until: q.Until}) {
		if err != nil {
			return storagerpc.Stretch{}, err
		}
		records = append(records, record)
	}
	stretch := storagerpc.Stretch{Edge: q.Until}
	if q.Tail {
		stretch.Edge = 0
		slices.Reverse(records)
	}
	for _, record := range records {
		stretch.Records++
		stretch.Bytes += uint64(len(record.Bytes()))
		if stretch.Records >= uint64(q.Limit) || stretch.Bytes >= uint64(bytes) {
			if stretch.Edge = record.First; q.Tail {
				stretch.Edge--
			}
			break
		}
	}
	return stretch, nil
}

func (w *world) Count(_ context.Context, h feeds.Horizon, after order.Position) (n uint64, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, record := range w.records[h.Feed()] {
		if record.End().After(after) {
			n++
		}
	}
	return n, nil
}

func (*world) BytesFrom(context.Context, uuid.UUID, order.Stamp) (uint64, error) { return 0, nil }

func (*world) ProgressCopies(context.Context, catalog.Range, uuid.UUID) []api.ProgressReplica {
	return nil
}

func (*world) ReadFeed(uuid.UUID, int, int) {}

func payloads(records iter.Seq[api.Record]) string {
	var words []string
	for record := range records {
		words = append(words, string(record.Payload))
	}
	return strings.Join(words, " ")
}
