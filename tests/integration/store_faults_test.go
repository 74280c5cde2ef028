//go:build unix

package integration

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// rowCall is one call on one row. No two puts have the same value, and an absent row has the empty one.
type rowCall struct {
	key         string
	reads       bool
	conditional bool
	// expects is what a read saw, or a condition requires, and value what a write leaves.
	expects, value string
	// refused and unknown are how a write ended, if not well.
	refused, unknown bool
}

var rowModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			byKey[op.Input.(rowCall).key] = append(byKey[op.Input.(rowCall).key], op)
		}
		for _, ops := range byKey {
			parts = append(parts, ops)
		}
		return parts
	},
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		call := input.(rowCall)
		switch holds := state == call.expects; {
		case call.reads:
			return holds, state
		case call.conditional && !holds:
			return call.refused || call.unknown, state
		}
		return !call.refused, call.value
	},
}

func TestTheRowCheckerCanFail(t *testing.T) {
	put := porcupine.Operation{Call: 1, Return: 2, Input: rowCall{value: "a"}}
	for call, linearizable := range map[rowCall]bool{
		{reads: true, expects: "a"}: true, {reads: true}: false,
		{conditional: true, value: "b"}: false, {conditional: true, expects: "a", refused: true}: false,
	} {
		ops := []porcupine.Operation{put, {Call: 3, Return: 4, Input: call}}
		require.Equal(t, linearizable, porcupine.CheckOperations(rowModel, ops), "%+v", call)
	}
}

// rowWorker makes random calls, with conditions from what it last saw.
type rowWorker struct {
	store textStore
	seen  map[string]client.Row[string, string]
}

func (w rowWorker) call(ctx context.Context, value string) (call rowCall, err error) {
	call.key = fmt.Sprint("k", rand.IntN(3))
	var sequence uint64
	switch last, draw := w.seen[call.key], rand.IntN(10); {
	case draw < 4:
		w.seen[call.key], _, err = w.store.Find(ctx, call.key)
		return rowCall{key: call.key, reads: true, expects: w.seen[call.key].Value}, err
	case draw < 5:
		_, err = w.store.Delete(ctx, call.key)
	case draw < 7:
		call.value = value
		sequence, err = w.store.Put(ctx, call.key, value)
	default:
		condition := client.IfUnchangedSince(last.Sequence)
		if last.Value == "" {
			condition = client.IfAbsent()
		}
		call.conditional = true
		call.expects = last.Value
		call.value = value
		sequence, err = w.store.Put(ctx, call.key, value, condition)
	}
	if err == nil {
		w.seen[call.key] = client.Row[string, string]{Value: call.value, Sequence: sequence}
	}
	call.refused = errors.Is(err, api.ConditionFailed)
	call.unknown = errors.Is(err, api.Unknown)
	if call.refused || call.unknown {
		err = nil
	}
	return call, err
}

// startRowLoad works on a few rows through every gateway, until check is called.
func startRowLoad(t *testing.T, store textStore) (awaitProgress, check func()) {
	running, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	var written atomic.Int64
	began := time.Now()
	calls := make([][]porcupine.Operation, 4)
	for worker := range calls {
		workers.Go(func() {
			w := rowWorker{store, map[string]client.Row[string, string]{}}
			for n := 0; process.Sleep(running, pace); n++ {
				op := porcupine.Operation{ClientId: worker, Call: int64(time.Since(began))}
				call, err := w.call(t.Context(), fmt.Sprint(worker, "-", n))
				op.Input = call
				op.Return = int64(time.Since(began))
				if err != nil {
					assert.ErrorIs(t, err, api.TryAgain)
					continue
				}
				if call.unknown {
					op.Return = math.MaxInt64
				} else if !call.reads {
					written.Add(1)
				}
				calls[worker] = append(calls[worker], op)
			}
		})
	}
	awaitProgress = func() {
		wanted := written.Load() + 20
		eventually(t, func() error {
			if written.Load() < wanted {
				return errors.New("mutations have not resumed")
			}
			return nil
		})
	}
	return awaitProgress, func() {
		stop()
		workers.Wait()
		all := slices.Concat(calls...)
		result := porcupine.CheckOperationsTimeout(rowModel, all, time.Minute)
		require.Equal(t, porcupine.Ok, result, "the store's history is not linearizable")
		t.Logf("%d calls are linearizable", len(all))
	}
}

func startIndexCluster(t *testing.T, flags ...string) faultCluster {
	return startFaultCluster(t, harness.Config{
		ExtraServices: []harness.Service{harness.Index},
		Flags:         map[harness.Service][]string{harness.Index: flags},
	})
}

// awaitEqualCopies waits until three copies are at their Feed's end, and requires them to be equal.
func (tc testCluster) awaitEqualCopies(
	t *testing.T, kind api.Kind, name string, also func(api.CopyStatus) bool,
) (copies []api.CopyStatus) {
	t.Helper()
	eventually(t, func() (err error) {
		copies, err = tc.Copies(t.Context(), kind, name)
		if len(copies) != 3 || slices.ContainsFunc(copies, func(c api.CopyStatus) bool {
			current := c.Ready && !c.Behind && c.Problem == "" && c.Sequence == copies[0].Sequence
			return !current || also != nil && !also(c)
		}) {
			err = errors.Join(err, fmt.Errorf("the copies are not there yet: %+v", copies))
		}
		return err
	})
	for _, c := range copies {
		require.Equal(t, copies[0].Digest, c.Digest, "the copies differ")
	}
	return copies
}

func TestAStoreIsLinearizableWhileIndexAndStorageNodesDie(t *testing.T) {
	t.Parallel()
	tc := startIndexCluster(t, "--trim-grace", "1ms")
	store := tc.newStore(t, "")
	awaitProgress, check := startRowLoad(t, store)
	awaitProgress()
	tc.injectAll(t, harness.IndexFaults(), func() {
		awaitProgress()
		eventually(t, func() error { // or the next fault could take the last whole copy
			copies, err := tc.Copies(t.Context(), api.KindStateStore, store.Name())
			if slices.ContainsFunc(copies, func(c api.CopyStatus) bool { return !c.Ready || c.Problem != "" }) {
				err = fmt.Errorf("%+v", copies)
			}
			return err
		})
	})
	check()
	tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), nil)
}

func fill(t *testing.T, store textStore, rows int, value string) {
	t.Helper()
	upserter := store.NewUpserter()
	defer upserter.Close()
	for i := range rows {
		op := store.PutOp(fmt.Sprint("k", i), value, client.Named("n", api.IntValue(int64(i))))
		require.NoError(t, upserter.Send(t.Context(), op))
	}
	require.NoError(t, upserter.Flush(t.Context()))
}

func TestAManualStoreOutlivesItsJournalAndAnyTwoIndexNodes(t *testing.T) {
	t.Parallel()
	tc := startIndexCluster(t, "--replace-after", "1s")
	ctx := t.Context()
	hosts := tc.nodes.Hosts
	store := tc.newStore(t, "KEYS n UNIQUE")
	put := &api.RowOp{Kind: api.PutRow, RowKey: api.RowKey{Key: []byte("k0")}}
	once := api.Mutate{Store: store.Name(), MutationID: [16]byte{1}, Op: put}
	must(tc.Mutate(ctx, once))(t)
	fill(t, store, 5000, strings.Repeat("v", 200))
	tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), func(c api.CopyStatus) bool { return c.TrimmedAt > 0 })
	requireIntact := func() {
		t.Helper()
		require.Len(t, collect(t, store.FindBetween(ctx, "n", &api.Bound{}, nil)), 5000)
		storeID := must(tc.DescribeStore(ctx, store.Name()))(t).ID
		want := api.Mutated{MutationID: once.MutationID, StoreID: storeID, Sequence: 1, Deduplicated: true}
		require.Equal(t, want, must(tc.Mutate(ctx, once))(t))
	}

	require.NoError(t, tc.nodes.Processes(harness.Index).Stop())
	require.NoError(t, errors.Join(hosts[0].Wipe(harness.Index), hosts[1].Wipe(harness.Index)))
	require.NoError(t, hosts[0].Processes(harness.Index).Start())
	eventually(t, func() error {
		copies, err := tc.Copies(ctx, api.KindStateStore, store.Name())
		if err == nil && (copies[0].Ready || !strings.Contains(copies[0].Problem, "trimmed")) {
			err = fmt.Errorf("a wiped node with no peer must say so, and not serve an empty store: %+v", copies[0])
		}
		return err
	})
	require.NoError(t, tc.nodes.Start(ctx))
	require.NotEmpty(t, tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), nil)[0].RefilledFrom)

	// The last of the first copies goes for good, and a new node takes its place.
	hosts[2].Processes(harness.Index).Kill()
	requireIntact()
	spare := must(tc.nodes.AddHost(harness.Index))(t)
	require.NoError(t, spare.Processes().Start())
	elsewhere := func(c api.CopyStatus) bool { return c.Node != hosts[2].Name }
	tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), elsewhere)
	slices.Concat(hosts[0].Processes(harness.Index), hosts[1].Processes(harness.Index)).Kill()
	requireIntact()
}

func TestANewIndexNodeTakesItsShareOfTheStoresThatThereAre(t *testing.T) {
	t.Parallel()
	tc := startIndexCluster(t)
	ctx := t.Context()
	var stores []textStore
	for n := range 16 { // each goes to the new node with three chances in four
		name := fmt.Sprint("spread.s", n)
		tc.wcl(t, "CREATE DOMAIN IF NOT EXISTS spread; DEFINE STATESTORE %s", name)
		stores = append(stores, tc.textStore(name))
		must(stores[n].Put(ctx, "k", name))(t)
	}
	spare := must(tc.nodes.AddHost(harness.Index))(t)
	require.NoError(t, spare.Processes().Start())
	var moved textStore
	eventually(t, func() error {
		for _, moved = range stores {
			copies := must(tc.Copies(ctx, api.KindStateStore, moved.Name()))(t)
			onSpare := func(c api.CopyStatus) bool { return c.Node == spare.Name && c.Ready }
			if slices.ContainsFunc(copies, onSpare) {
				return nil
			}
		}
		return errors.New("the new node has no copy")
	})
	tc.awaitEqualCopies(t, api.KindStateStore, moved.Name(), nil)
	tc.nodes.Processes(harness.Index)[:harness.Voters].Kill()
	require.Equal(t, moved.Name(), must(moved.Get(ctx, "k"))(t))
}

func TestMovingTheCopiesOfAnIndexLeavesItsFeedIntact(t *testing.T) {
	t.Parallel()
	tc := startIndexCluster(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	tc.putAll(t, feed, "a b")
	var indexes []string
	for n := range 24 { // the new node gets three in four, and most of those then have their holders sorted
		indexes = append(indexes, fmt.Sprint(feed, ".i", n))
		tc.wcl(t, "CREATE INDEX %s ON %s FIELDS KEY", indexes[n], feed)
	}
	spare := must(tc.nodes.AddHost(harness.Index))(t)
	require.NoError(t, spare.Processes().Start())
	eventually(t, func() error {
		moved := 0
		for _, index := range indexes {
			copies := must(tc.Copies(ctx, api.KindIndex, index))(t)
			onSpare := func(c api.CopyStatus) bool { return c.Node == spare.Name && c.Ready }
			if slices.ContainsFunc(copies, onSpare) {
				moved++
			}
		}
		if moved < 8 {
			return fmt.Errorf("the new node has %d copies", moved)
		}
		return nil
	})
	require.Equal(t, "a b", payloads(tc.readAll(t, feed)))
}

func TestIndexNodesKeepWhatALostJournalHadAcknowledged(t *testing.T) {
	t.Parallel()
	t.Run("RECOVER STATESTORE", func(t *testing.T) {
		testLostJournal(t, 1, func(tc faultCluster, store string, confirm bool) (api.Recovery, error) {
			return tc.RecoverStore(t.Context(), store, confirm)
		})
	})
	t.Run("RECOVER RIVERBED", func(t *testing.T) {
		testLostJournal(t, 1+catalog.SystemRanges, func(tc faultCluster, _ string, confirm bool) (api.Recovery, error) {
			return tc.RecoverRiverbed(t.Context(), confirm)
		})
	})
}

func testLostJournal(
	t *testing.T, lostRanges int,
	recoverIt func(tc faultCluster, store string, confirm bool) (api.Recovery, error),
) {
	tc := startIndexCluster(t)
	ctx := t.Context()
	hosts := tc.nodes.Hosts
	store := tc.newStore(t, "")
	must(store.Put(ctx, "a", "all have this"))(t)
	tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), func(c api.CopyStatus) bool { return c.TrimmedAt > 0 })
	require.NoError(t, hosts[0].Processes(harness.Index, harness.Storage).Stop())
	must(store.Put(ctx, "b", "the survivor lacks this"))(t)

	lost := slices.Concat(hosts[1].Processes(harness.Storage), hosts[2].Processes(harness.Storage))
	lost.Kill()
	require.NoError(t, errors.Join(hosts[1].Wipe(harness.Storage), hosts[2].Wipe(harness.Storage)))
	require.NoError(t, tc.nodes.Processes().Start())
	eventually(t, func() error {
		recovery, err := recoverIt(tc, store.Name(), false)
		return errors.Join(err, errUnless(len(recovery.Ranges) == lostRanges, "the lost ranges are %+v", recovery))
	})
	require.True(t, must(recoverIt(tc, store.Name(), true))(t).Recovered)
	require.EqualValues(t, 3, must(store.Put(ctx, "c", "after"))(t))
	require.EqualValues(t, 3, tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), nil)[0].Rows)
}

func TestRowsOutliveTheRecordsThatTheyCameFrom(t *testing.T) {
	t.Parallel()
	tc := startIndexCluster(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	index := feed + ".by"
	store := tc.textStore(feed + ".latest").Strict(time.Second)
	tc.wcl(t, "CREATE INDEX %s ON %s FIELDS KEY; DEFINE STATESTORE %s FROM FEED %[2]s", index, feed, store.Name())
	tc.put(t, feed, content("old", "1"))
	tc.awaitEqualCopies(t, api.KindStateStore, store.Name(), func(c api.CopyStatus) bool { return c.Rows == 1 })
	tc.awaitEqualCopies(t, api.KindIndex, index, func(c api.CopyStatus) bool { return c.Rows == 1 })
	expireAll := func() {
		tc.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1ms", feed)
		eventually(t, func() error {
			if page, err := tc.Fetch(ctx, api.Fetch{Feed: feed}); err != nil || len(page.Records) > 0 {
				return errors.Join(err, errors.New("the records are still there"))
			}
			return nil
		})
		tc.wcl(t, "DROP HISTORY POLICY ON FEED %s", feed)
	}
	expireAll()

	wiped := tc.nodes.Hosts[0]
	wiped.Processes(harness.Index).Kill()
	require.NoError(t, errors.Join(wiped.Wipe(harness.Index), tc.nodes.Start(ctx)))
	tc.put(t, feed, content("new", "2"))
	tc.awaitEqualCopies(t, api.KindIndex, index, func(c api.CopyStatus) bool { return c.Rows == 2 })
	require.Equal(t, "new=2 old=1", formatRows(t, store.All(ctx)))
	_, err := tc.RebuildIndex(ctx, index, false)
	require.ErrorIs(t, err, api.SourceLost)
	_, err = tc.RebuildStore(ctx, store.Name(), false)
	require.ErrorContains(t, err, "would lose rows")

	// One that no index node was there to refuse is given up.
	require.NoError(t, tc.nodes.Processes(harness.Index).Stop())
	require.NotNil(t, must(tc.RebuildIndex(ctx, index, false))(t).Stage.Building)
	_, err = tc.withoutRetries(t).Execute(ctx, "CREATE DOMAIN half; INSPECT COLLISIONS FOR INDEX "+index)
	require.ErrorIs(t, err, api.Unknown, "a script that is half applied must not be sent again under a new id")
	require.NoError(t, tc.nodes.Start(ctx))
	tc.awaitGeneration(t, index, 1)
	tc.put(t, feed, content("old", "3"))
	require.Equal(t, "new=2 old=3", formatRows(t, tc.textIndex(index).Query(ctx, client.Predicate{})))
	tc.awaitEqualCopies(t, api.KindIndex, index, func(c api.CopyStatus) bool { return c.Sequence == 3 })
	must(tc.RebuildIndex(ctx, index, false))(t) // no row is that old any more
	tc.awaitGeneration(t, index, 2)

	// A record that expires before any copy has read it is not passed over in silence.
	require.NoError(t, tc.nodes.Processes(harness.Index).Stop())
	tc.put(t, feed, content("unread", "4"))
	expireAll()
	tc.put(t, feed, content("last", "5"))
	require.NoError(t, tc.nodes.Start(ctx))
	eventually(t, func() error {
		if _, err := tc.SyncStore(ctx, store.Name()); !errors.Is(err, api.SourceLost) {
			return errors.Join(err, errors.New("the gap is not reported"))
		}
		return nil
	})
	stale := must(tc.Iterate(ctx, api.Iterate{StoreRead: api.StoreRead{Store: store.Name()}}))(t)
	require.True(t, stale.Behind)
	require.Len(t, stale.Rows, 2)
	must(tc.RebuildStore(ctx, store.Name(), true))(t)
	require.Equal(t, "last=5", formatRows(t, store.All(ctx)))
}
