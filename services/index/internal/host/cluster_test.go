package host

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/internal/transport/mesh"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

// cluster is three index nodes on real disks. Their catalog, their Feeds and the calls between them are in memory.
type cluster struct {
	t     *testing.T
	hosts map[string]*Host
	muxes map[string]mesh.Mux

	controlMu sync.Mutex
	state     catalog.State

	mu      sync.Mutex
	records map[uuid.UUID][]batch.Stamped
	expired map[uuid.UUID]order.Stamp
	clock   order.Stamp
	// cutOff holds the nodes that cannot reach storage.
	cutOff map[string]bool
	// changed is closed when any of those has.
	changed chan struct{}
}

const (
	manualStore  = "DEFINE STATESTORE shop.rows"
	sourcedStore = "CREATE FEED shop.in; DEFINE STATESTORE shop.rows FROM FEED shop.in"
)

// newCluster returns once every node serves the store shop.rows, which the script defines.
func newCluster(t *testing.T, script string) *cluster {
	c := &cluster{
		t:       t,
		hosts:   map[string]*Host{},
		muxes:   map[string]mesh.Mux{},
		records: map[uuid.UUID][]batch.Stamped{},
		expired: map[uuid.UUID]order.Stamp{},
		cutOff:  map[string]bool{},
		changed: make(chan struct{}),
	}
	state := catalogtest.New(t, "CREATE DOMAIN shop").State()
	for _, name := range []string{"a", "b", "c"} {
		c.add(name)
		registration := catalog.IndexRegistration{Name: name, Addr: name}
		state = catalog.ApplyIndexReport(state, catalog.IndexReport{Register: &registration})
	}
	control := catalogtest.From(t, state)
	control.Run(script)
	c.changeCatalog(func(catalog.State) catalog.State { return control.State() })
	var running sync.WaitGroup
	for _, h := range c.hosts {
		running.Go(func() { assert.NoError(t, h.Run()) })
	}
	t.Cleanup(running.Wait)
	c.await("an active store", func() bool { return c.row().Active.Number > 0 })
	c.awaitCaughtUp("a", "b", "c")
	return c
}

func (c *cluster) add(name string) {
	log := slog.New(slog.DiscardHandler)
	dir, err := disk.Lock(c.t.TempDir(), log)
	require.NoError(c.t, err)
	var store *rowstore.Store
	require.NoError(c.t, dir.Open(func(fresh bool) (err error) {
		store, _, err = rowstore.Open(dir, fresh)
		return err
	}))
	c.t.Cleanup(func() {
		assert.NoError(c.t, store.Close())
		dir.Unlock()
	})
	identity, err := mesh.FromSecret("a secret that is long enough for any test")
	require.NoError(c.t, err)
	h := New(c.t.Context(), Config{
		Name: name, Dir: dir, Store: store, Identity: identity, Log: log,
		ScrubInterval: time.Hour, TrimGrace: time.Hour, ReplaceAfter: time.Hour,
		Refresh: func(context.Context) error { return nil },
		Inform: func(_ context.Context, report catalog.IndexReport) error {
			c.changeCatalog(func(state catalog.State) catalog.State { return catalog.ApplyIndexReport(state, report) })
			return nil
		},
	}, nil)
	h.router = nodeFeeds{c, name}
	h.calls = c
	h.bulk = c
	c.hosts[name] = h
	c.muxes[name] = mesh.NewMux()
	h.Serve(c.muxes[name])
}

func (c *cluster) changeCatalog(change func(catalog.State) catalog.State) {
	c.controlMu.Lock()
	defer c.controlMu.Unlock()
	before := c.state
	c.state = change(before)
	for _, h := range c.hosts {
		h.Follow(before, c.state)
	}
}

func (c *cluster) row() catalog.Rowset {
	c.controlMu.Lock()
	defer c.controlMu.Unlock()
	row, _ := c.state.StateStores.Named("shop.rows")
	return row
}

func (c *cluster) replica(node string) *replica {
	row := c.row()
	return c.hosts[node].find(row.CopyID(row.Active))
}

func (c *cluster) await(what string, condition func() bool) {
	c.t.Helper()
	require.Eventually(c.t, condition, 20*time.Second, 5*time.Millisecond, "waiting for %s", what)
}

// awaitCaughtUp waits until the nodes serve, and have read to the Feed's present end.
func (c *cluster) awaitCaughtUp(nodes ...string) {
	c.t.Helper()
	for _, node := range nodes {
		horizon, err := nodeFeeds{c, node}.Horizon(c.t.Context(), c.row().Feed)
		require.NoError(c.t, err)
		c.await(node+" to catch up", func() bool {
			r := c.replica(node)
			st := r.status()
			return r.report().Built && st.problem == nil && !st.behind() && st.target == horizon.Through
		})
	}
}

// keys lists the rows that a node serves.
func (c *cluster) keys(node string) (keys []string, err error) {
	rows, err := c.hosts[node].read(c.t.Context(), indexrpc.RowQuery{
		Call:       indexrpc.RowCall{Rowset: c.row().ID},
		Selections: []indexrpc.Selection{{Limit: 100}},
	})
	if err != nil {
		return nil, err
	}
	for _, row := range rows.Pages[0].Rows {
		keys = append(keys, string(row.Key))
	}
	return keys, nil
}

func (c *cluster) requireKeys(node string, want ...string) {
	c.t.Helper()
	keys, err := c.keys(node)
	require.NoError(c.t, err)
	require.Equal(c.t, want, keys, "the rows of %s", node)
}

// Download implements rpc.Downloader.
func (c *cluster) Download(ctx context.Context, addr, path string, request []byte) (io.ReadCloser, error) {
	response, err := c.Call(ctx, addr, path, request)
	return io.NopCloser(bytes.NewReader(response)), err
}

// Call implements rpc.Caller.
func (c *cluster) Call(ctx context.Context, addr, path string, request []byte) ([]byte, error) {
	response := httptest.NewRecorder()
	sent := httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(request))
	c.muxes[addr].ServeHTTP(response, sent)
	if response.Code != http.StatusOK {
		return nil, &rpc.UnreachableError{Addr: addr, Sent: true, Err: errors.New(response.Body.String())}
	}
	return response.Body.Bytes(), nil
}

// changeStorage makes a change to the Feeds, and wakes those who wait for one.
func (c *cluster) changeStorage(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// append stamps a batch a second after the last.
func (c *cluster) append(feed uuid.UUID, records batch.Batch) (stamp order.Stamp) {
	c.changeStorage(func() {
		c.clock = c.clock.Add(time.Second)
		stamp = c.clock
		c.records[feed] = append(c.records[feed], batch.Stamped{First: stamp, Batch: records})
	})
	return stamp
}

// write gives the store a row by way of its Feed, whether that is a source or a journal.
func (c *cluster) write(key string) order.Stamp {
	row := c.row()
	content := api.Content{Key: []byte(key)}
	if row.Manual {
		content.Payload = putOf(key).Encode()
	}
	var b batch.Builder
	b.Add(batch.Record{Content: content}, 0)
	return c.append(row.Feed, b.Finish())
}

func putOf(key string) mutation.Mutation {
	return mutation.Mutation{ID: uuid.New(), Ops: []mutation.Op{{Kind: mutation.Put, Key: []byte(key)}}}
}

// disconnect returns once the node has found that it cannot reach storage.
func (c *cluster) disconnect(node string) {
	c.changeStorage(func() { c.cutOff[node] = true })
	c.await(node+" to stall", func() bool { return c.replica(node).status().problem != nil })
}

func (c *cluster) reconnect() {
	c.changeStorage(func() { clear(c.cutOff) })
	for node := range c.hosts {
		signal(c.replica(node).recheck)
	}
}

// nodeFeeds is storage as one node reaches it.
type nodeFeeds struct {
	*cluster
	node string
}

func (f nodeFeeds) Horizon(ctx context.Context, feed uuid.UUID) (feeds.Horizon, error) {
	if err := ctx.Err(); err != nil {
		return feeds.Horizon{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cutOff[f.node] {
		return feeds.Horizon{}, api.Errorf(api.Unavailable, "storage does not answer")
	}
	if f.hosts[f.node].state().IsDropped(feed) {
		return feeds.Horizon{}, api.NotFound
	}
	head := storagerpc.Head{Expired: f.expired[feed]}
	if held := f.records[feed]; len(held) > 0 {
		head.Last = held[len(held)-1].End().Stamp
	}
	return feeds.SingleRangeHorizon(feed, head), nil
}

func (f nodeFeeds) HorizonAt(ctx context.Context, feed uuid.UUID, at order.Stamp) (feeds.Horizon, error) {
	horizon, err := f.Horizon(ctx, feed)
	horizon.Through = max(horizon.Through, at)
	return horizon, err
}

func (f nodeFeeds) Now(ctx context.Context, feed uuid.UUID) (order.Stamp, error) {
	_, err := f.Horizon(ctx, feed)
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.clock, err
}

func (f nodeFeeds) Await(ctx context.Context, known feeds.Horizon) (feeds.Horizon, error) {
	for {
		f.mu.Lock()
		changed := f.changed
		f.mu.Unlock()
		horizon, err := f.Horizon(ctx, known.Feed())
		if err != nil || horizon.Through > known.Through {
			return horizon, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return known, ctx.Err()
		}
	}
}

func (f nodeFeeds) Read(_ context.Context, h feeds.Horizon, q feeds.Query) iter.Seq2[batch.Stamped, error] {
	f.mu.Lock()
	defer f.mu.Unlock()
	held := slices.Clone(f.records[h.Feed()])
	return func(yield func(batch.Stamped, error) bool) {
		for _, records := range held {
			wanted := records.End().After(q.After) && records.First > h.Expired && records.First <= h.Through
			if wanted && !yield(records, nil) {
				return
			}
		}
	}
}

func (f nodeFeeds) Append(_ context.Context, feed uuid.UUID, a storagerpc.Append) ([]stream.Receipt, error) {
	return []stream.Receipt{{First: f.append(feed, a.Batch)}}, nil
}

func (f nodeFeeds) TrimJournal(_ context.Context, feed uuid.UUID, through order.Stamp) error {
	f.changeStorage(func() { f.expired[feed] = max(f.expired[feed], through) })
	return nil
}
