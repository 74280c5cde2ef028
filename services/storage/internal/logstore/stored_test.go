package logstore

import (
	"bytes"
	"math"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func TestTheNodesKeepTheirEncoding(t *testing.T) {
	storedtest.JSON(t, "nodes", storedtest.Fill([]catalog.Node{}))
}

// Each golden file has the keys and values of one kind of row. The JSON inside them, and the checkpoint, are pinned
// field by field where they are declared.
func TestEachKindOfRowKeepsItsKeyAndValue(t *testing.T) {
	s := newIDStore(t)
	require.NoError(t, s.markEarlierDepartures(t.Context(), func(task func() error) { require.NoError(t, task()) }))

	kept := replica.Descriptor{Range: catalog.Range{Meta: catalog.Meta{ID: uuid.UUID{1}, Parent: s.feed}}, ID: 2}
	gone := replica.Descriptor{Range: catalog.Range{Meta: catalog.Meta{ID: uuid.UUID{3}}}, ID: 4, Gone: true}
	bounds := replica.Bounds{Term: 5, Vote: 6, Commit: 1, Last: 2}
	terms := []replica.TermStart{{Index: 1, Term: 4, Tag: 7}, {Index: 2, Term: 5, Tag: 8}}
	request := dedup.Request{ID: uuid.UUID{9}, Fingerprint: 10, Position: order.Position{Stamp: 11, Window: 12}}
	history := replica.StoreHistory{
		Lineage: replica.Lineage{Since: 13},
		Version: catalog.StoreVersion{Run: 14, Writes: 15},
		Seen:    map[catalog.StoreID]catalog.StoreVersion{{16}: {Run: 17, Writes: 18}},
	}
	var large batch.Builder
	content := api.Content{Key: []byte("key"), Payload: bytes.Repeat([]byte{1}, kv.InlineBytes)}
	large.Add(batch.Record{Content: content}, 0)
	records := entry.Entry{Kind: entry.ProducerRecords, Stamp: 19, Batch: large.Finish()}
	entries := []*raftpb.Entry{
		{Index: new(uint64(1)), Term: new(uint64(4)), Type: raftpb.EntryConfChangeV2.Enum(), Data: []byte("small")},
		{Index: new(uint64(2)), Term: new(uint64(5)), Type: raftpb.EntryNormal.Enum(), Data: records.Append(nil)},
	}
	state := replica.NewState([]catalog.StoreID{{20}})

	require.NoError(t, s.SaveNodes([]catalog.Node{{Meta: catalog.Meta{Name: "node"}}}))
	require.NoError(t, s.Commit([]replica.Write{
		{
			Range: kept.Range.ID, Feed: s.feed, Log: kept.Log(), Descriptor: &kept,
			Entries: entries, Bounds: bounds, Terms: terms, Requests: []dedup.Request{request},
			Checkpoint: state.Encode(), Cut: &entry.Cut{Index: 21, Through: 22},
		},
		{Range: gone.Range.ID, Feed: s.feed, Log: gone.Log(), Descriptor: &gone},
		{Version: history.Version, Lineage: &history.Lineage, Seen: history.Seen},
	}))

	for name, prefix := range map[string]byte{
		"descriptor": descriptorRow, "bounds": boundsRow, "terms": termsRow, "checkpoint": checkpointRow,
		"entry": entryRow, "usage": usageRow, "request": requestRow, "garbage": garbageRow,
		"version": versionRow, "lineage": lineageRow, "seen": seenRow, "nodes": nodesRow,
		"cut": cutRow, "expired": expiredRow, "departed": departedRow, "departures-marked": departuresMarkedRow,
	} {
		var rows wire.Encoder
		require.NoError(t, s.db.Walk([]byte{prefix}, func(key, value []byte) error {
			rows = rows.Blob(key).Blob(value)
			return nil
		}))
		require.NotEmpty(t, rows, name)
		storedtest.Bytes(t, name+"-rows", rows)
	}

	// The store now holds just what the golden files do, so this reads them back.
	saved, err := s.Load()
	require.NoError(t, err)
	require.Len(t, saved, 2)
	require.Equal(t, kept, saved[0].Descriptor)
	require.Equal(t, bounds, saved[0].Bounds)
	require.Equal(t, terms, saved[0].Terms)
	require.Equal(t, state.Stores, saved[0].State.Stores)
	require.Equal(t, gone, saved[1].Descriptor)
	loadedEntries, err := s.Entries(kept.Log(), 1, 2, math.MaxInt)
	require.NoError(t, err)
	require.Equal(t, entries, loadedEntries)
	loadedRequest, _, err := s.Request(s.feed, request.ID)
	require.NoError(t, err)
	require.Equal(t, request, loadedRequest)
	loadedHistory, err := s.History()
	require.NoError(t, err)
	require.Equal(t, history, loadedHistory)
}

func TestTheFirstReleasesTermsHaveNoTags(t *testing.T) {
	terms, err := decodeTerms(wire.Encoder{}.Count(1).Uvarint(3).Uvarint(4))
	require.NoError(t, err)
	require.Equal(t, []replica.TermStart{{Index: 3, Term: 4}}, terms)
}
