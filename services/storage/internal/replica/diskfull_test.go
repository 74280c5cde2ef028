package replica

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

func TestAFullFollowerStoresOnlyTheRecordsThatWouldBlockItsRange(t *testing.T) {
	var records batch.Builder
	records.Add(batch.Record{}, 0)
	data := entry.Entry{Kind: entry.SessionRecords, Batch: records.Finish()}.Append(nil)
	for name, c := range map[string]struct {
		others    Space
		committed uint64
		stores    bool
	}{
		"all are full":                 {others: SpaceExhausted, stores: true},
		"the others can commit it":     {others: SpaceLow},
		"the others have committed it": {others: SpaceExhausted, committed: 1},
	} {
		s, row := thirdFounder()
		s.Observe(row.Stores[0], Status{Live: true, Space: c.others})
		s.Observe(row.Stores[1], Status{Live: true, Space: c.others})
		s.Observe(s.Store, Status{Live: true, Space: SpaceExhausted})
		one := uint64(1)
		s.Receive(Message{Peer: row.Stores[0], Range: row.ID, Raft: &raftpb.Message{
			Type: raftpb.MsgApp.Enum(), From: &one, To: new(uint64(3)), Term: &one, Commit: &c.committed,
			Entries: []*raftpb.Entry{{Index: &one, Term: &one, Data: data}},
		}})
		stored := false
		for _, w := range s.Drain().Writes {
			stored = stored || len(w.Entries) > 0
		}
		require.Equal(t, c.stores, stored, name)
	}
}
