package logstore

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk/disktest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// randomLog writes batches of a few records among entries that have none, and gives the records' stamps.
func randomLog(t *testing.T, random *rand.Rand) (s *Store, kept replica.Retained, stamps []order.Stamp) {
	s, err := Open(disktest.New(), true)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	var write replica.Write
	for index := range uint64(60) {
		e := entry.Entry{Kind: entry.Ceiling, Before: kept.Taken}
		if index == 30 || random.IntN(3) > 0 {
			e.Kind, e.Stamp = entry.WriterRecords, kept.Head.Last+1+order.Stamp(random.IntN(3))
			var builder batch.Builder
			for i := range 1 + random.IntN(6) {
				builder.Add(batch.Record{Content: api.Content{Key: []byte("k")}}, uint32(i))
				stamps = append(stamps, e.Stamp+order.Stamp(i))
			}
			e.Batch = builder.Finish()
			kept.Head = replica.Head{Index: index + 1, Last: stamps[len(stamps)-1]}
			kept.Taken = e.After()
		}
		raw := &raftpb.Entry{Index: new(index + 1), Term: new(uint64(1)), Data: e.Append(nil)}
		write.Entries = append(write.Entries, raw)
	}
	require.NoError(t, s.Commit([]replica.Write{write}))
	return s, kept, stamps
}

func TestAStretchHoldsTheFirstOrLastRecordsOfItsScan(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, kept, stamps := randomLog(t, random)
		for range 200 {
			after := order.Stamp(random.Int64N(int64(kept.Head.Last)))
			scan := storagerpc.Scan{
				Index: kept.Head.Index, Last: kept.Head.Last, Tail: random.IntN(2) == 0,
				After: order.EndOf(after), Through: after + 1 + order.Stamp(random.IntN(len(stamps))),
				Limit: 1 + random.IntN(50), Bytes: []int{1, 200, 1 << 20}[random.IntN(3)],
			}
			stretch, err := s.Stretch(nil, kept, scan)
			require.NoError(t, err)

			wanted := slices.DeleteFunc(slices.Clone(stamps), func(stamp order.Stamp) bool {
				return stamp <= after || stamp > scan.Through
			})
			held := slices.DeleteFunc(slices.Clone(wanted), func(stamp order.Stamp) bool {
				return scan.Tail == (stamp <= stretch.Edge)
			})
			about := []any{"seed %d: %+v gives %+v", seed, scan, stretch}
			require.Len(t, held, int(stretch.Records), about...)
			require.Equal(t, len(wanted) == 0, len(held) == 0, about...)
			require.LessOrEqual(t, len(held), scan.Limit, about...)
			switch scan.Bytes {
			case 1:
				require.LessOrEqual(t, len(held), 6, about...)
			case 1 << 20:
				require.Len(t, held, min(len(wanted), scan.Limit), about...)
			}
		}
	}
}
