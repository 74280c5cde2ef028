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
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

func (r rigged) addStorage(t *testing.T, count int) {
	t.Helper()
	for range count {
		h, err := r.nodes.AddHost(rig.Storage)
		require.NoError(t, err)
		showLogsOnFailure(t, &h.Process(rig.Storage).Process)
	}
	require.NoError(t, r.nodes.Start(t.Context()))
}

// drainAndRemove stops nodes for good, once they say that it is safe.
func (r rigged) drainAndRemove(t *testing.T, hosts ...*rig.Host) {
	t.Helper()
	for _, h := range hosts {
		require.NoError(t, r.DrainStorageNode(t.Context(), h.Name))
	}
	for _, h := range hosts {
		eventually(t, func() error {
			drain, err := r.InspectDrain(t.Context(), h.Name)
			if err == nil && !drain.SafeToRemove {
				err = fmt.Errorf("not drained yet: %+v", drain)
			}
			return err
		})
		h.Processes(rig.Storage).Kill()
		require.NoError(t, r.RetireStorageNode(t.Context(), h.Name))
	}
}

// unevenness is how far the furthest of so many nodes is from an even share.
func unevenness(shares map[string]float64, nodes int) (worst float64) {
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
	r := riggedBed(t, rig.Config{})
	var feeds []string
	for n := range 96 {
		feeds = append(feeds, r.newFeed(t))
		for range 1 + n%3 {
			r.put(t, feeds[n], api.Content{Key: []byte("k"), Payload: bytes.Repeat([]byte("x"), 100_000)})
		}
	}
	l := r.startLoad(t, r.newWriter(t))
	r.addStorage(t, 3)
	var owners, stored float64
	eventually(t, func() error {
		owned, held := map[string]float64{}, map[string]float64{}
		for _, feed := range feeds {
			placement := r.whole(t, feed)
			owned[placement.Owner]++
			for _, c := range placement.Copies {
				held[c.Node] += float64(c.Records)
			}
		}
		if owners, stored = unevenness(owned, 6), unevenness(held, 6); max(owners, stored) > 0.25 {
			return fmt.Errorf("owners are %v, and records %v", owned, held)
		}
		return nil
	})
	t.Logf("at six nodes, owners are within %.0f%% of even, and bytes within %.0f%%", 100*owners, 100*stored)

	// The first three go, so that no copy is left of any that there was at the start.
	r.drainAndRemove(t, r.nodes.Hosts[:3]...)
	l.awaitProgress()
	l.check()
	require.NoError(t, l.failed)
	for n, feed := range feeds {
		require.Len(t, r.all(t, feed), 1+n%3)
	}
}

func TestARetryIsKnownAfterASplitAndAMoveAwayFromItsRecord(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{})
	feed := r.newWriter(t)
	request := api.WriterAppend{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: content("k", "once")}
	first, err := r.Append(t.Context(), request)
	require.NoError(t, err)
	r.wcl(t, "SPLIT FEED %s", feed)
	r.addStorage(t, 4)
	r.drainAndRemove(t, r.nodes.Hosts[:3]...)

	for _, statement := range []string{"DESCRIBE", "MERGE"} {
		r.wcl(t, "%s FEED %s", statement, feed)
		again, err := r.Append(t.Context(), request)
		require.NoError(t, err)
		require.True(t, again.Deduplicated)
		require.Equal(t, first.Cursor, again.Cursor)
	}
	r.put(t, feed, content("k", "next"))
	require.Equal(t, "next", payloads(r.page(t, api.Fetch{Feed: feed, After: first.Cursor}).Records))
}

func TestADeadNodesReplicasAreRebuiltElsewhere(t *testing.T) {
	t.Parallel()
	r := riggedBed(t, rig.Config{Flags: map[rig.Service][]string{rig.Control: {"--dead-after", "3s"}}})
	feed := r.newFeed(t)
	r.put(t, feed, content("k", "v"))
	r.addStorage(t, 1)
	dead := r.nodes.Host(r.whole(t, feed).Owner)
	dead.Processes(rig.Storage).Kill()
	require.NotContains(t, r.whole(t, feed).Replicas, dead.Name)
	require.Equal(t, "v", payloads(r.all(t, feed)))
}

func TestExpiryGivesTheDiskBackAndOvertakesALaggingReplica(t *testing.T) {
	t.Parallel()
	const limit, recordBytes = 8 << 20, 256 << 10
	r := riggedBed(t, rig.Config{SmallDisks: true})
	feed := r.newFeed(t)
	r.wcl(t, "SET HISTORY POLICY ON FEED %s MAX RETAINED BYTES %d", feed, limit)
	first := r.put(t, feed, content("k", "first"))
	r.whole(t, feed)
	lagging := r.nodes.Hosts[0]
	lagging.Processes(rig.Storage).Kill()
	var last api.AppendResult
	for n := range 10 * limit / recordBytes {
		if last = r.put(t, feed, api.Content{Key: fmt.Append(nil, n), Payload: make([]byte, recordBytes)}); n == 100 {
			r.wcl(t, "SPLIT FEED %s", feed)
		}
	}
	eventually(t, func() error {
		if used := r.nodes.Hosts[1].DiskUse(rig.Storage); used > 2*limit {
			return fmt.Errorf("%d bytes are in use", used)
		}
		return nil
	})

	require.NoError(t, r.nodes.Start(t.Context()))
	r.whole(t, feed)
	for _, h := range r.nodes.Hosts[1:] {
		h.Processes(rig.Storage).Kill()
		require.NoError(t, errors.Join(h.Wipe(rig.Storage), r.nodes.Start(t.Context())))
	}
	kept := r.all(t, feed)
	require.GreaterOrEqual(t, len(kept), limit/recordBytes-1)
	require.Equal(t, last.Cursor, kept[len(kept)-1].Cursor)
	_, err := r.Fetch(t.Context(), api.Fetch{Feed: feed, After: first.Cursor})
	require.ErrorIs(t, err, api.CursorExpired)
	require.Equal(t, kept[0].Cursor, r.page(t, api.Fetch{Feed: feed, After: api.AsError(err).Earliest, Limit: 1}).Records[0].Cursor)
}
