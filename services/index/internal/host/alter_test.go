package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// pass lets time go by in storage, with no record.
func (c *cluster) pass(length time.Duration) {
	c.changeStorage(func() { c.clock = c.clock.Add(length) })
	for node := range c.hosts {
		signal(c.replica(node).recheck)
	}
}

func (c *cluster) run(script string) {
	c.changeCatalog(func(state catalog.State) catalog.State {
		control := catalogtest.From(c.t, state)
		control.Run(script)
		return control.State()
	})
}

func (c *cluster) alter(how string) {
	c.run("ALTER STATESTORE shop.rows " + how)
	c.await("the alteration", func() bool {
		c.pass(time.Second)
		return !c.row().Alteration.Pending
	})
}

func TestEveryCopyIsAlteredAndExpiresAlikeThoughOneWasAway(t *testing.T) {
	for name, script := range map[string]string{"manual": manualStore, "sourced": sourcedStore} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, script)
			c.write("old")
			c.awaitCaughtUp("a", "b", "c")
			c.disconnect("c")
			c.pass(24 * time.Hour)
			c.write("new")
			c.alter("SET EXPIRE 23h")
			_, err := c.keys("c")
			require.Error(t, err, "it would serve a row that has expired")

			c.reconnect()
			c.awaitKeys("new")
			c.pass(24 * time.Hour)
			for node := range c.hosts {
				c.await(node+" to delete both", func() bool { return c.replica(node).status().state.Sequence == 4 })
				require.Empty(t, c.replica(node).report().Status.RefilledFrom)
			}
		})
	}
}

func TestACopyThatMissedTwoAlterationsMakesBoth(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("old")
	c.awaitCaughtUp("a", "b", "c")
	c.disconnect("c")
	c.pass(24 * time.Hour)
	c.write("new")
	c.alter("SET EXPIRE 23h")
	c.alter("SET EXPIRE NEVER")
	c.reconnect()
	c.awaitKeys("new")
	require.Empty(t, c.replica("c").report().Status.RefilledFrom)
}

func TestACopyThatHasPassedAnAlterationTakesAPeersRows(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("k")
	c.awaitCaughtUp("a", "b", "c")
	r := c.replica("c")
	require.NoError(t, r.save())
	c.disconnect("c")
	c.alter("SET EXPIRE 23h")
	c.write("later")
	c.awaitCaughtUp("a", "b")

	r.writing.Lock()
	r.publish(func(s *status) {
		head := s.state.Head
		head.Clock = c.row().Alteration.At + 1
		s.state = engine.New(r.def, head)
	})
	r.writing.Unlock()
	c.reconnect()
	c.await("the alteration", func() bool { return r.status().state.Reflects(1) })
	require.NotEmpty(t, r.report().Status.RefilledFrom)
	require.Zero(t, r.status().state.LateFor)
}

func TestRowsGoOnExpiringAfterTheirFeedIsDropped(t *testing.T) {
	c := newCluster(t, sourcedStore+" EXPIRE 1h")
	c.write("k")
	c.awaitCaughtUp("a", "b", "c")
	c.run("DROP FEED shop.in")
	c.pass(0)
	r := c.replica("a")
	c.await("the copy to find that", func() bool { return r.status().hasProblem(api.SourceLost) })
	require.EqualValues(t, 1, r.status().state.Rows)

	r.publish(func(s *status) { s.clock.reading = s.clock.reading.Add(2 * time.Hour) })
	signal(r.recheck)
	c.await("the delete", func() bool { return r.status().state.Sequence == 2 })
	require.True(t, r.status().hasProblem(api.SourceLost))
}

func TestACopyOfAnEarlierFormatServesNothingUntilItIsKeyedAgain(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("k")
	c.awaitCaughtUp("a")
	r := c.replica("a")
	require.NoError(t, r.save())
	c.disconnect("a")

	func() {
		r.writing.Lock() // which holds the upgrade up
		defer r.writing.Unlock()
		r.publish(func(s *status) {
			head := s.state.Head
			head.Format = 0
			s.state = engine.New(r.def, head)
		})
		for _, lenient := range []bool{false, true} {
			call := indexrpc.RowCall{Rowset: c.row().ID, Lenient: lenient}
			_, err := c.hosts["a"].read(t.Context(), indexrpc.RowQuery{Call: call})
			require.ErrorIs(t, err, api.StoreUnavailable)
			require.ErrorContains(t, err, "keyed again")
		}
		require.False(t, r.report().Built, "nor may a peer copy it")
	}()
	c.await("the upgrade, which needs no storage", func() bool { return r.status().ready() })
	c.requireKeys("a", "k")
}
