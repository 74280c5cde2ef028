package progress

import (
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (w *world) read(
	op storagerpc.Op, request uuid.UUID, digest uint64, args storagerpc.ReaderCall,
) (storagerpc.ProgressAnswer, error) {
	call := storagerpc.ProgressCall{Resource: resourceID, Op: op, Request: request, Digest: digest, Reader: &args}
	answer, _, err := w.proposer.Serve(call, w.now)
	return answer, err
}

func TestAnOpenThatIsSentAgainFencesNobody(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	first, second := w.id(), w.id()
	for _, open := range []struct {
		request uuid.UUID
		epoch   uint64
	}{{first, 1}, {second, 2}, {first, 1}, {second, 2}} {
		answer, err := w.read(storagerpc.OpOpen, open.request, 1, storagerpc.ReaderCall{Capacity: 1})
		require.NoError(t, err)
		require.Equal(t, open.epoch, answer.Epoch)
		w.failOver()
	}
	_, err := w.read(storagerpc.OpOpen, first, 2, storagerpc.ReaderCall{Capacity: 2})
	require.ErrorIs(t, err, api.RequestConflict)
}

// The client acknowledges each page that it gets, as SDKs do, while gateways lose pages and die.
func TestNoLostPageIsEverAcknowledgedOver(t *testing.T) {
	for seed := range uint64(20) {
		w, random := newWorld(t, api.RetryBudget{}), rand.New(rand.NewPCG(seed, 0))
		var state storagerpc.ReaderState
		do := func(op storagerpc.Op, request uuid.UUID, call storagerpc.ReaderCall) {
			call.Epoch = state.Epoch
			answer, err := w.read(op, request, 0, call)
			require.NoError(t, err, "seed %d", seed)
			require.False(t, state.Acked.After(answer.Reader.Acked), "seed %d: the acknowledged position fell", seed)
			state = *answer.Reader
		}
		do(storagerpc.OpOpen, w.id(), storagerpc.ReaderCall{})
		var got order.Position
		for range 200 {
			request, from := w.id(), state.Delivered
			to := order.Position{Stamp: from.Stamp + 1 + order.Stamp(random.IntN(3))}
			do(storagerpc.OpDeliver, request, storagerpc.ReaderCall{From: from, To: to})
			if state.Page.Request != request {
				do(storagerpc.OpUnsent, state.Page.Request, storagerpc.ReaderCall{})
				continue
			}
			switch random.IntN(6) {
			case 0:
				w.failOver() // and the gateway has died
			case 1:
				do(storagerpc.OpUnsent, request, storagerpc.ReaderCall{})
			case 2:
				do(storagerpc.OpOpen, w.id(), storagerpc.ReaderCall{})
			default:
				require.False(t, from.After(got), "seed %d: a page was skipped", seed)
				got = order.Later(got, to)
				do(storagerpc.OpSent, request, storagerpc.ReaderCall{})
				do(storagerpc.OpAck, w.id(), storagerpc.ReaderCall{To: to})
				do(storagerpc.OpAck, w.id(), storagerpc.ReaderCall{To: from})
			}
		}
		require.Equal(t, got, state.Acked)
		beyond := storagerpc.ReaderCall{Epoch: state.Epoch, To: order.EndOf(state.MaxDelivered.Stamp)}
		_, err := w.read(storagerpc.OpAck, w.id(), 0, beyond)
		require.ErrorIs(t, err, api.InvalidCursor)
	}
}
