package host

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// loseRecord has the Feed lose a record that only the given nodes have applied.
func (c *cluster) loseRecord(key string, appliedBy ...string) {
	for node := range c.hosts {
		if !slices.Contains(appliedBy, node) {
			c.disconnect(node)
		}
	}
	c.write(key)
	c.awaitCaughtUp(appliedBy...)
	for _, node := range appliedBy {
		c.disconnect(node)
	}
	feed := c.row().Feed
	c.changeStorage(func() { c.records[feed] = c.records[feed][:len(c.records[feed])-1] })
	c.reconnect()
	c.awaitCaughtUp("a", "b", "c")
}

// awaitKeys has the nodes compare their copies until all serve the same rows.
func (c *cluster) awaitKeys(want ...string) {
	c.t.Helper()
	c.await("the copies to agree", func() bool {
		agree := true
		for node, h := range c.hosts {
			h.compareCopies()
			keys, err := c.keys(node)
			agree = agree && err == nil && slices.Equal(keys, want)
		}
		return agree
	})
}

func TestACopyThatAloneAppliedLostRecordsIsRefilled(t *testing.T) {
	for name, script := range map[string]string{"manual": manualStore, "sourced": sourcedStore} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, script)
			c.write("kept")
			c.awaitCaughtUp("a", "b", "c")
			c.loseRecord("lost", "a")
			c.awaitKeys("kept")

			c.write("later")
			c.awaitCaughtUp("a", "b", "c")
			c.requireKeys("a", "kept", "later")
			require.Equal(t, c.replica("b").status().state.Digest, c.replica("a").status().state.Digest)
		})
	}
}

func TestACopyThatAloneMissedLostRecordsIsRefilled(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("kept")
	c.awaitCaughtUp("a", "b", "c")
	c.loseRecord("lost", "a", "b")
	c.write("later")
	c.awaitKeys("kept", "later", "lost")
}

func TestADivergedCopyServesNothingUntilItIsRefilled(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("kept")
	c.awaitCaughtUp("a", "b", "c")
	c.disconnect("a") // which holds up the refill
	r := c.replica("a")
	r.markDiverged("shop.rows", r.status().saved.Slot, []string{"b", "c"})

	_, err := c.keys("a")
	require.ErrorIs(t, err, api.StoreUnavailable)
	require.Contains(t, r.report().Status.Problem, "its rows differ from those on b and c")
	require.ErrorContains(t, c.replica("b").refillFrom("a"), "no such copy")

	c.reconnect()
	c.awaitCaughtUp("a")
	c.requireKeys("a", "kept")
	require.Equal(t, "b", r.report().Status.RefilledFrom)
}

func TestADivergedCopyTakesNoSnapshotThatItsFeedHasLeftBehind(t *testing.T) {
	c := newCluster(t, sourcedStore)
	c.write("early")
	c.awaitCaughtUp("a", "b", "c")
	c.disconnect("b")
	missed := c.write("missed")
	c.awaitCaughtUp("a")
	c.disconnect("a")
	r := c.replica("a")
	r.noteExpired(missed)
	r.markDiverged("shop.rows", r.status().saved.Slot, []string{"b"})
	require.ErrorContains(t, r.refillFrom("b"), "no longer holds")
	require.EqualValues(t, 2, r.status().state.Rows)
}

func TestOnlyAMajorityOrAFullVoteOutvotesACopy(t *testing.T) {
	at := func(through order.Stamp, hash uint64) indexrpc.Digest {
		return indexrpc.Digest{Through: through, Hash: hash}
	}
	type digests = []indexrpc.Digest
	x, y, z := digests{at(5, 1)}, digests{at(5, 2)}, digests{at(5, 3)}
	atEnd := digests{{Through: 5, AtEnd: true, Hash: 2}}
	lateX, lateY := digests{{Through: 5, LateFor: 1, Hash: 1}}, digests{{Through: 5, LateFor: 1, Hash: 2}}
	for name, c := range map[string]struct {
		a, b, self digests
		want       []string
	}{
		"all agree":                  {x, x, x, nil},
		"both others differ from it": {x, x, y, []string{"a", "b"}},
		"it is in the majority":      {x, y, y, nil},
		"one differs, one is silent": {x, nil, y, nil},
		"all three differ":           {x, y, z, []string{"a"}},
		"they share no point":        {x, x, digests{at(6, 2)}, nil},
		"only it is at the end":      {x, x, atEnd, nil},
		"it is ahead of the others":  {x, x, digests{at(5, 2), at(6, 2)}, []string{"a", "b"}},
		"both others were late":      {lateX, lateX, y, nil},
		"only one was on time":       {lateY, x, lateY, []string{"b"}},
		"it was late, one is silent": {x, nil, lateY, []string{"a"}},
		"it was late to no effect":   {x, x, lateX, nil},
		"all were late":              {lateX, lateX, lateY, []string{"a", "b"}},
		"it agreed earlier": {
			digests{at(4, 9), at(5, 1)}, digests{at(4, 9), at(5, 1)}, digests{at(4, 9), at(5, 2)}, []string{"a", "b"},
		},
	} {
		all := map[string]digests{"a": c.a, "b": c.b, "self": c.self}
		require.Equal(t, c.want, outvoters("self", []string{"a", "b", "self"}, all), name)
	}
	require.Empty(t, outvoters("self", []string{"self"}, map[string]digests{"self": x}))
	require.Empty(t, outvoters("self", nil, map[string]digests{"self": x}), "the store has been dropped")
}

func TestABusyCopyNotesADigestAtEachPeriodsLastRecord(t *testing.T) {
	var log digestLog
	var head engine.Head
	log.noteEnd(head, 0)
	for stamp := digestPeriod / 2; stamp <= 20*digestPeriod; stamp += digestPeriod / 2 {
		log.beforeRecord(&head, stamp)
		head.Position.Stamp = stamp
		head.Sequence++
	}
	require.Zero(t, log.atEnd)
	require.Len(t, log.periodic, keptDigests)
	require.Equal(t, indexrpc.Digest{Through: 39 * digestPeriod / 2, Sequence: 39}, log.periodic[keptDigests-1])
}
