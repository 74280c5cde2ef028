//go:build unix

package integration

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

func (tc faultCluster) addStorage(t *testing.T, count int) {
	t.Helper()
	for range count {
		h, err := tc.nodes.AddHost(harness.Storage)
		require.NoError(t, err)
		showLogsOnFailure(t, &h.Process(harness.Storage).Process)
	}
	require.NoError(t, tc.nodes.Start(t.Context()))
}

// drainAndRemove stops nodes for good, once they say that it is safe.
func (tc faultCluster) drainAndRemove(t *testing.T, hosts ...*harness.Host) {
	t.Helper()
	for _, h := range hosts {
		require.NoError(t, tc.DrainStorageNode(t.Context(), h.Name))
	}
	for _, h := range hosts {
		eventually(t, func() error {
			drain, err := tc.InspectDrain(t.Context(), h.Name)
			if err == nil && !drain.SafeToRemove {
				err = fmt.Errorf("not drained yet: %+v", drain)
			}
			return err
		})
		h.Processes(harness.Storage).Kill()
		require.NoError(t, tc.RetireStorageNode(t.Context(), h.Name))
	}
}

// imbalance is how far the furthest of so many nodes is from an even share.
func imbalance(shares map[string]float64, nodes int) (worst float64) {
	var total float64
	for _, share := range shares {
		total += share
	}
	for _, share := range shares {
		worst = max(worst, math.Abs(share*float64(nodes)/total-1))
	}
	return max(worst, float64(nodes-len(shares)))
}

func TestARiverbedGrowsToSixAndDrainsToThreeUnderLoad(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	var feeds []string
	for n := range 96 {
		feeds = append(feeds, tc.newFeed(t))
		for range 1 + n%3 {
			tc.put(t, feeds[n], api.Content{Key: []byte("k"), Payload: bytes.Repeat([]byte("x"), 100_000)})
		}
	}
	l := tc.startLoad(t, tc.newWriter(t))
	tc.addStorage(t, 3)
	var owners, stored float64
	eventually(t, func() error {
		owned := map[string]float64{}
		held := map[string]float64{}
		for _, feed := range feeds {
			placement := tc.awaitReplicated(t, feed)
			owned[placement.Owner]++
			for _, c := range placement.Copies {
				held[c.Node] += float64(c.Records)
			}
		}
		owners = imbalance(owned, 6)
		stored = imbalance(held, 6)
		if max(owners, stored) > 0.25 {
			return fmt.Errorf("owners are %v, and records %v", owned, held)
		}
		return nil
	})
	t.Logf("at six nodes, owners are within %.0f%% of even, and bytes within %.0f%%", 100*owners, 100*stored)

	// The first three go, so that no copy is left of any that there was at the start.
	tc.drainAndRemove(t, tc.nodes.Hosts[:3]...)
	l.awaitProgress()
	l.check()
	require.NoError(t, l.failed)
	for n, feed := range feeds {
		require.Len(t, tc.readAll(t, feed), 1+n%3)
	}
}

func TestARetryIsKnownAfterASplitAndAMoveAwayFromItsRecord(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	feed := tc.newWriter(t)
	request := api.WriterAppend{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: content("k", "once")}
	first, err := tc.Append(t.Context(), request)
	require.NoError(t, err)
	tc.wcl(t, "SPLIT FEED %s", feed)
	tc.addStorage(t, 4)
	tc.drainAndRemove(t, tc.nodes.Hosts[:3]...)

	for _, statement := range []string{"DESCRIBE", "MERGE"} {
		tc.wcl(t, "%s FEED %s", statement, feed)
		again, err := tc.Append(t.Context(), request)
		require.NoError(t, err)
		require.True(t, again.Deduplicated)
		require.Equal(t, first.Cursor, again.Cursor)
	}
	tc.put(t, feed, content("k", "next"))
	require.Equal(t, "next", payloads(tc.fetchPage(t, api.Fetch{Feed: feed, After: first.Cursor}).Records))
}

func TestADeadNodesReplicasAreRebuiltElsewhere(t *testing.T) {
	t.Parallel()
	flags := map[harness.Service][]string{harness.Control: {"--dead-after", "3s"}}
	tc := startFaultCluster(t, harness.Config{Flags: flags})
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", "v"))
	tc.addStorage(t, 1)
	dead := tc.nodes.Host(tc.awaitReplicated(t, feed).Owner)
	dead.Processes(harness.Storage).Kill()
	require.NotContains(t, tc.awaitReplicated(t, feed).Replicas, dead.Name)
	require.Equal(t, "v", payloads(tc.readAll(t, feed)))
}

func TestExpiryGivesTheDiskBackAndOvertakesALaggingReplica(t *testing.T) {
	t.Parallel()
	const limit, recordBytes = 8 << 20, 256 << 10
	tc := startFaultCluster(t, harness.Config{SmallDisks: true})
	feed := tc.newFeed(t)
	tc.wcl(t, "SET HISTORY POLICY ON FEED %s MAX RETAINED BYTES %d", feed, limit)
	first := tc.put(t, feed, content("k", "first"))
	tc.awaitReplicated(t, feed)
	lagging := tc.nodes.Hosts[0]
	lagging.Processes(harness.Storage).Kill()
	var last api.AppendResult
	for n := range 10 * limit / recordBytes {
		last = tc.put(t, feed, api.Content{Key: fmt.Append(nil, n), Payload: make([]byte, recordBytes)})
		if n == 100 {
			tc.wcl(t, "SPLIT FEED %s", feed)
		}
	}
	eventually(t, func() error {
		if used := tc.nodes.Hosts[1].DiskUse(harness.Storage); used > 2*limit {
			return fmt.Errorf("%d bytes are in use", used)
		}
		return nil
	})

	require.NoError(t, tc.nodes.Start(t.Context()))
	tc.awaitReplicated(t, feed)
	for _, h := range tc.nodes.Hosts[1:] {
		h.Processes(harness.Storage).Kill()
		require.NoError(t, errors.Join(h.Wipe(harness.Storage), tc.nodes.Start(t.Context())))
	}
	kept := tc.readAll(t, feed)
	require.GreaterOrEqual(t, len(kept), limit/recordBytes-1)
	require.Equal(t, last.Cursor, kept[len(kept)-1].Cursor)
	_, err := tc.Fetch(t.Context(), api.Fetch{Feed: feed, After: first.Cursor})
	require.ErrorIs(t, err, api.CursorExpired)
	resume := api.Fetch{Feed: feed, After: api.AsError(err).Earliest, Limit: 1}
	require.Equal(t, kept[0].Cursor, tc.fetchPage(t, resume).Records[0].Cursor)
}
