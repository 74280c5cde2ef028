package replica

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

func TestAnAppendAndItsRetryAreAnsweredOnlyOnceItIsCommitted(t *testing.T) {
	s, row := thirdFounder()
	tickWithFollowers(t, s, quorumTicks)
	owner, err := s.Owner(row.ID)
	require.NoError(t, err)

	var records batch.Builder
	records.Add(batch.Record{}, 0)
	a := storagerpc.Append{
		Origin: storagerpc.FromProducer, Producer: stream.NamedProducer(uuid.UUID{1}, "till"), Epoch: stream.FirstEpoch,
		Send: stream.Send{Follows: order.NoOffset, Acked: order.NoOffset, Batch: records.Finish()},
	}
	var receipts []stream.Receipt
	for range 2 {
		owner.Append(a, 100, func(receipt stream.Receipt, err error) {
			require.NoError(t, err)
			receipts = append(receipts, receipt)
		})
	}
	require.Empty(t, receipts)

	tickWithFollowers(t, s, 1)
	require.Len(t, receipts, 2)
	require.EqualValues(t, 100, receipts[0].First)
	require.Empty(t, receipts[0].Duplicates)
	require.Len(t, receipts[1].Duplicates, 1)
}
