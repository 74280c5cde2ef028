package host

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/logstore"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

const waitLimit = 30 * time.Second

var testFeed, testRange = uuid.UUID{1}, uuid.UUID{2}

// testHost is a running Host that knows no other node. It is the only voter of one range, whose entries 1 to 3 hold a
// record each, stamped 10, 20 and 30.
type testHost struct {
	*Host
	t *testing.T
	// stopped is closed once Run has returned runErr.
	stopped chan struct{}
	runErr  error
}

func withHost(t *testing.T, test func(*testHost)) {
	log := slog.New(slog.DiscardHandler)
	require.NoError(t, disk.Use(t.Context(), t.TempDir(), log, func(dir *disk.Dir) error {
		var store *logstore.Store
		require.NoError(t, dir.Open(func(fresh bool) (err error) {
			store, err = logstore.Open(kv.OnDisk(dir), fresh)
			return err
		}))
		defer func() { require.NoError(t, store.Close()) }()
		require.NoError(t, store.Commit([]replica.Write{threeRecords(dir.ID)}))
		loaded, err := Load(Config{Dir: dir, Store: store, Log: log, ScrubInterval: time.Hour, WallClock: time.Now})
		require.NoError(t, err)

		h := &testHost{Host: loaded, t: t, stopped: make(chan struct{})}
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			defer close(h.stopped)
			h.runErr = h.Run(ctx)
		}()
		defer func() {
			stop()
			<-h.stopped
		}()
		require.NoError(t, h.AwaitCaughtUp(ctx))
		test(h)
		return nil
	}))
}

func requestAt(stamp order.Stamp) uuid.UUID { return uuid.UUID{byte(stamp)} }

func threeRecords(store catalog.StoreID) replica.Write {
	stores := []catalog.StoreID{store}
	d := replica.Descriptor{ID: 1, Range: catalog.Range{
		Meta: catalog.Meta{ID: testRange, Parent: testFeed}, Span: order.AllWindows(), Stores: stores, Founders: stores,
	}}
	state := replica.NewState(stores)
	w := replica.Write{
		Range: testRange, Feed: testFeed, Log: d.Log(), Descriptor: &d, Checkpoint: state.Encode(),
		Bounds: replica.Bounds{Term: 1, Commit: 3, Last: 3}, Terms: []replica.TermStart{{Index: 1, Term: 1}},
	}
	var taken entry.Totals
	for i, stamp := range []order.Stamp{10, 20, 30} {
		var records batch.Builder
		records.Add(batch.Record{RequestID: requestAt(stamp), Content: api.Content{Key: []byte("k")}}, 0)
		e := entry.Entry{Kind: entry.WriterRecords, Stamp: stamp, Before: taken, Batch: records.Finish()}
		taken = e.After()
		raw := &raftpb.Entry{Index: new(uint64(i + 1)), Term: new(uint64(1)), Data: e.Append(nil)}
		w.Entries = append(w.Entries, raw)
	}
	return w
}

func (h *testHost) stampsAfter(after order.Stamp) (stamps []order.Stamp, err error) {
	scan := storagerpc.Scan{Range: testRange, Index: 3, Last: 30, After: order.EndOf(after), Through: 30}
	_, err = h.scan(h.t.Context(), scan, func(records batch.Stamped) error {
		stamps = append(stamps, records.First)
		return nil
	})
	return stamps, err
}

func (h *testHost) isLive() bool {
	status, _ := h.Health()
	return status.Live
}

func (h *testHost) awaitLive(want bool) {
	require.Eventually(h.t, func() bool { return h.isLive() == want }, waitLimit, 10*time.Millisecond)
}

func (h *testHost) awaitStop() error {
	select {
	case <-h.stopped:
	case <-time.After(waitLimit):
		h.t.Fatal("the node is still running")
	}
	return h.runErr
}

func TestAScanIsServedUntilItsRecordsExpire(t *testing.T) {
	withHost(t, func(h *testHost) {
		head, err := h.head(t.Context(), storagerpc.RangeCall{Range: testRange})
		require.NoError(t, err)
		require.Equal(t, storagerpc.Head{Index: 3, Last: 30}, head)
		stamps, err := h.stampsAfter(10)
		require.NoError(t, err)
		require.Equal(t, []order.Stamp{20, 30}, stamps)

		_, err = h.expire(t.Context(), storagerpc.RangeCall{Range: testRange, Stamp: 20})
		require.NoError(t, err)
		_, err = h.stampsAfter(10)
		require.ErrorIs(t, err, api.CursorExpired)
		stamps, err = h.stampsAfter(20)
		require.NoError(t, err)
		require.Equal(t, []order.Stamp{30}, stamps)
	})
}

func TestAMissingEntryIsDamageUnlessItExpiredDuringTheRead(t *testing.T) {
	withHost(t, func(h *testHost) {
		missing := &logstore.BadEntryError{Index: 1, Err: disk.ErrDamaged}
		err := h.read(t.Context(), testRange, 0, func(replica.Retained) error { return missing })
		require.ErrorIs(t, err, api.Damaged)

		err = h.read(t.Context(), testRange, 0, func(replica.Retained) error {
			_, err := h.expire(t.Context(), storagerpc.RangeCall{Range: testRange, Stamp: 10})
			require.NoError(t, err)
			return missing
		})
		var redirect *rpc.RedirectError
		require.ErrorAs(t, err, &redirect)
	})
}

func TestAFetchGetsEntriesOrElseASnapshot(t *testing.T) {
	withHost(t, func(h *testHost) {
		fetch := replica.Fetch{Range: testRange, From: 1, Through: 3, Holding: replica.Point{Index: 3, Term: 1}}
		got, err := h.answerFetch(t.Context(), fetch)
		require.NoError(t, err)
		require.Len(t, got.Entries, 3)

		forked := fetch
		forked.Holding.Tag = 7
		_, err = h.answerFetch(t.Context(), forked)
		require.ErrorContains(t, err, "another history")

		_, err = h.expire(t.Context(), storagerpc.RangeCall{Range: testRange, Stamp: 10})
		require.NoError(t, err)
		got, err = h.answerFetch(t.Context(), fetch)
		require.NoError(t, err)
		require.Empty(t, got.Entries)
		state, err := replica.DecodeState(got.Snapshot.State)
		require.NoError(t, err)
		require.EqualValues(t, 1, state.Cut.Index)
	})
}

func TestAScrubPutsBackRequestIDsThatTheIndexLacks(t *testing.T) {
	withHost(t, func(h *testHost) {
		// The index of this Feed is empty, since the range belongs to another.
		feed := uuid.UUID{9}
		require.NoError(t, h.scrubRequests(feed, threeRecords(h.Dir.ID).Entries))
		request, found, err := h.Store.Request(feed, requestAt(20))
		require.NoError(t, err)
		require.True(t, found)
		require.EqualValues(t, 20, request.Position.Stamp)
	})
}

func TestANodeIsNotLiveWhileItsDiskOrItsLoopIsStuck(t *testing.T) {
	withHost(t, func(h *testHost) {
		for _, runOn := range []func(work func()){
			h.post,
			func(work func()) {
				go h.committer.do(t.Context(), func() error {
					work()
					return nil
				})
			},
		} {
			h.awaitLive(true)
			stuck, release := context.WithTimeout(t.Context(), 2*waitLimit)
			runOn(func() { <-stuck.Done() })
			h.awaitLive(false)
			release()
		}
		h.awaitLive(true)
	})
}

func TestAnOldCopyIsNotLive(t *testing.T) {
	withHost(t, func(h *testHost) {
		h.awaitLive(true)
		witness := catalog.StoreID{3}
		seen := h.Version()
		require.NoError(t, h.Witness(t.Context(), witness, seen))

		seen.Writes += 1000
		require.ErrorIs(t, h.Witness(t.Context(), witness, seen), errOldCopy)
		h.awaitLive(false)
		divergence, err := h.Divergence(t.Context())
		require.NoError(t, err)
		require.True(t, divergence.OldCopy)
	})
}

func TestAFailedWriteStopsTheNode(t *testing.T) {
	withHost(t, func(h *testHost) {
		failure := errors.New("input/output error")
		h.committer.do(t.Context(), func() error { return failure })
		require.ErrorIs(t, h.awaitStop(), failure)
		require.False(t, h.isLive())
		_, err := h.head(t.Context(), storagerpc.RangeCall{Range: testRange})
		require.ErrorIs(t, err, errStopping)
	})
}

func TestABrokenInvariantStopsTheNode(t *testing.T) {
	withHost(t, func(h *testHost) {
		h.post(func() { panic("the log has a hole") })
		require.ErrorContains(t, h.awaitStop(), "the log has a hole")
	})
}
