package host

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
	"github.com/whitewater-go/whitewater/services/index/internal/rowstore"
)

func TestAnyCopyAnswersAMutationAsTheFirstDid(t *testing.T) {
	c := newCluster(t, manualStore)
	send := func(node string, m mutation.Mutation) (indexrpc.Mutated, error) {
		m.Call = uint64(node[0])
		call := indexrpc.RowCall{Rowset: c.row().ID}
		return c.hosts[node].mutate(t.Context(), indexrpc.Mutation{Call: call, Encoded: m.Encode()})
	}
	first := putOf("k")
	mutated, err := send("a", first)
	require.NoError(t, err)
	require.Equal(t, indexrpc.Mutated{Sequence: 1}, mutated)
	c.requireKeys("c", "k")

	mutated, err = send("b", first)
	require.NoError(t, err)
	require.Equal(t, indexrpc.Mutated{Sequence: 1, Deduplicated: true}, mutated)

	reused := putOf("other")
	reused.ID = first.ID
	_, err = send("c", reused)
	require.ErrorIs(t, err, api.StoreConflict)

	conditional := putOf("k")
	conditional.Ops[0].If = mutation.IfAbsent
	_, err = send("b", conditional)
	require.ErrorIs(t, err, api.ConditionFailed)

	c.await("the journal to be trimmed", func() bool { return c.replica("a").status().expired > 0 })
	c.disconnect("c")
	_, err = c.keys("c")
	require.ErrorIs(t, err, api.Unavailable, "only storage can say that a manual store's copy is current")
}

func TestACopyThatItsFeedHasLeftBehindTakesASnapshot(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("early")
	c.awaitCaughtUp("a", "b", "c")
	c.disconnect("c")
	missed := c.write("missed")
	c.await("a to save", func() bool { return c.replica("a").report().Synced.Stamp == missed })
	feed := c.row().Feed
	c.changeStorage(func() { c.expired[feed] = missed })

	c.reconnect()
	c.awaitCaughtUp("c")
	c.requireKeys("c", "early", "missed")
	require.NotEmpty(t, c.replica("c").report().Status.RefilledFrom)
}

func TestASnapshotThatIsCutShortOrAlteredIsRefused(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("needle")
	c.awaitCaughtUp("a")
	var snapshot bytes.Buffer
	require.NoError(t, c.replica("a").read(t.Context(), func(state *engine.State, _ status) error {
		return writeSnapshot(&snapshot, state)
	}))
	receive := func(data []byte) error {
		_, err := c.replica("b").receive(bytes.NewReader(data), rowstore.Label{Slot: rowstore.NewSlot(), Partial: true})
		return err
	}
	whole := snapshot.Bytes()
	require.NoError(t, receive(whole))
	require.ErrorContains(t, receive(whole[:len(whole)-1]), "broke off")
	require.ErrorIs(t, receive(bytes.ReplaceAll(whole, []byte("needle"), []byte("noodle"))), engine.ErrDamaged)
}

func TestAnEarlierStepOfASeriesIsADuplicateWhateverItHolds(t *testing.T) {
	mutated, err := outcomeOf(mutation.Mutation{Step: 4}, 1, engine.Receipt{Step: 5, Fingerprint: 2, Sequence: 9})
	require.NoError(t, err)
	require.Equal(t, indexrpc.Mutated{Sequence: 9, Deduplicated: true, LaterStep: 5}, mutated)
}

func TestANodeIsLostOnlyAfterUnbrokenSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registration := catalog.IndexRegistration{Name: "a", Addr: "a"}
		state := catalog.ApplyIndexReport(catalog.State{}, catalog.IndexReport{Register: &registration})
		poller := peerPoller{Host: &Host{Config: Config{ReplaceAfter: 2 * time.Minute}}}
		var lost []string
		for _, silent := range []bool{true, true, false, true, true, true} {
			lost = append(lost, poller.findLost(state, func(string) bool { return silent }))
			time.Sleep(time.Minute) // on synctest's clock
		}
		require.Equal(t, []string{"", "", "", "", "", "a"}, lost)
	})
}
