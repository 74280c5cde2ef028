package progress

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

var pipeID = uuid.UUID{7}

// pipeWorld has the records 1 to 6 of one key, of which a Pipe has taken 1 and 2, and then 3 and 4.
func pipeWorld(t *testing.T) *world {
	w := newWorld(t, api.RetryBudget{})
	w.write(1, 1, 1, 1, 1, 1)
	w.do(storagerpc.OpAttach, attachCall(1))
	for number := range order.Stamp(2) {
		w.asPipe(takeOf(uint64(number+1), 2*number, 2*number+2), 1)
	}
	return w
}

func (w *world) asPipe(take *storagerpc.Take, unwritten uint64) {
	caller := storagerpc.Taker{Pipe: pipeID, Session: 1, Take: take, Unwritten: unwritten}
	w.do(storagerpc.OpTake, storagerpc.SubscriptionCall{Taker: caller})
}

func (w *world) drop(id uuid.UUID) {
	require.NoError(w, w.proposer.Sweep(func(other uuid.UUID) bool { return other == id }))
}

func TestADroppedPipeGivesBackJustWhatItHasNotWritten(t *testing.T) {
	for unwritten, want := range map[uint64][]order.Stamp{1: {1, 2, 3, 4, 5, 6}, 2: {3, 4, 5, 6}, 3: {5, 6}} {
		w := pipeWorld(t)
		w.asPipe(nil, unwritten)
		w.failOver()
		w.drop(pipeID)
		w.failOver()
		require.Equal(t, want, w.fetch(w.claim(w.join()), 10).stamps())
		require.Empty(t, w.replica.resources[resourceID].Subscription.Pipes)
		dropped := storagerpc.Taker{Pipe: pipeID, Session: 1}
		w.refused(api.StaleEpoch, storagerpc.OpTake, storagerpc.SubscriptionCall{Taker: dropped})
	}
}

func TestAPageFromBeforeAPipesDropCannotPassWhatThatGaveBack(t *testing.T) {
	w := pipeWorld(t)
	page := w.fetch(w.claim(w.join()), 10)
	w.drop(pipeID)
	w.refused(api.StaleLease, storagerpc.OpAck, page.ack(2))
	require.Equal(t, []order.Stamp{1, 2, 3, 4, 5, 6}, w.fetch(page, 10).stamps())
}

func TestDroppingAPipeGivesNoKeyASecondHolder(t *testing.T) {
	w := pipeWorld(t)
	working := w.fetch(w.claim(w.join()), 10)
	w.drop(pipeID)
	w.failOver()
	second := w.claim(w.join())
	require.Empty(t, w.fetch(second, 10).stamps())
	w.do(storagerpc.OpRelease, working.SubscriptionCall)
	require.Equal(t, []order.Stamp{1, 2, 3, 4, 5, 6}, w.fetch(second, 10).stamps())
	require.Empty(t, w.replica.resources[resourceID].Subscription.Feeds[feedID].Failures, "the page did not fail")
}

func TestDroppingAPipeUndoesNoSeek(t *testing.T) {
	w := pipeWorld(t)
	to := []storagerpc.Place{{Feed: feedID, Position: order.EndOf(5)}}
	w.do(storagerpc.OpSeek, storagerpc.SubscriptionCall{Places: to})
	w.drop(pipeID)
	require.Equal(t, []order.Stamp{6}, w.fetch(w.claim(w.join()), 10).stamps())
}

func TestNothingIsKeptOfWhatWasDropped(t *testing.T) {
	w := pipeWorld(t)
	w.drop(feedID)
	require.Empty(t, w.replica.resources[resourceID].Subscription.Feeds)
	w.drop(resourceID)
	require.Empty(t, w.replica.resources)
	require.Empty(t, w.proposer.drafts)
}
