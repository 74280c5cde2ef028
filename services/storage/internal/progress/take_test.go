package progress

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func attachCall(epoch uint64) storagerpc.SubscriptionCall {
	caller := storagerpc.Taker{Pipe: pipeID, Epoch: epoch}
	return storagerpc.SubscriptionCall{Taker: caller, Begin: &[]storagerpc.Place{}}
}

// takeOf asks for the records of all windows between two stamps.
func takeOf(number uint64, after, through order.Stamp) *storagerpc.Take {
	span := storagerpc.RecordSpan{Feed: feedID, Windows: order.EveryWindow(), After: after, Through: through}
	return &storagerpc.Take{Number: number, Spans: []storagerpc.RecordSpan{span}}
}

func TestATakeOutlivesItsWorkerWhoseSuccessorShutsItOut(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	attach := func(epoch uint64) (storagerpc.Taker, error) {
		answer, err := w.try(storagerpc.OpAttach, attachCall(epoch))
		if err != nil {
			return storagerpc.Taker{}, err
		}
		return answer.Subscription.Taker, nil
	}
	take := func(
		taker storagerpc.Taker, number uint64, after, through order.Stamp,
	) (*storagerpc.SubscriptionView, error) {
		taker.Take = takeOf(number, after, through)
		answer, err := w.try(storagerpc.OpTake, storagerpc.SubscriptionCall{Taker: taker})
		return answer.Subscription, err
	}
	first, err := attach(1)
	require.NoError(t, err)
	taken, err := take(first, 1, 0, 10)
	require.NoError(t, err)
	again, err := take(first, 1, 0, 20)
	require.NoError(t, err)
	require.Equal(t, taken, again, "a retry takes nothing more")

	w.failOver()
	second, err := attach(2)
	require.NoError(t, err)
	require.Equal(t, taken.Taker.Take, second.Take)
	_, err = take(first, 2, 10, 20)
	require.ErrorIs(t, err, api.StaleEpoch)
	_, err = attach(1)
	require.ErrorIs(t, err, api.StaleEpoch)

	skipping, err := take(second, 2, 15, 20)
	require.NoError(t, err)
	require.Zero(t, skipping.Taker.Take.Spans[0].Windows.Len(), "a Take cannot pass records that it has not read")
	require.EqualValues(t, 10, skipping.Feeds[feedID].Start(order.EveryWindow()))
}
