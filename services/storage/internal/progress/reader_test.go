package progress

import (
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (w *world) read(op rpc.Op, request uuid.UUID, digest uint64, call rpc.ReaderCall) (rpc.ProgressAnswer, error) {
	answer, _, err := w.desk.Serve(rpc.ProgressCall{Resource: resourceID, Op: op, Request: request, Digest: digest, Reader: &call}, w.now)
	return answer, err
}

func TestAnOpenThatIsSentAgainFencesNobody(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	first, second := w.id(), w.id()
	for _, open := range []struct {
		request uuid.UUID
		epoch   uint64
	}{{first, 1}, {second, 2}, {first, 1}, {second, 2}} {
		answer, err := w.read(rpc.OpOpen, open.request, 1, rpc.ReaderCall{Capacity: 1})
		require.NoError(t, err)
		require.Equal(t, open.epoch, answer.Epoch)
		w.failOver()
	}
	_, err := w.read(rpc.OpOpen, first, 2, rpc.ReaderCall{Capacity: 2})
	require.ErrorIs(t, err, api.RequestConflict)
}

// The client acknowledges each page that it gets, as SDKs do, while gateways lose pages and die.
func TestNoLostPageIsEverAcknowledgedOver(t *testing.T) {
	for seed := range uint64(20) {
		w, random := newWorld(t, api.RetryBudget{}), rand.New(rand.NewPCG(seed, 0))
		var state rpc.ReaderState
		do := func(op rpc.Op, request uuid.UUID, call rpc.ReaderCall) {
			call.Epoch = state.Epoch
			answer, err := w.read(op, request, 0, call)
			require.NoError(t, err, "seed %d", seed)
			require.False(t, state.Acked.After(answer.Reader.Acked), "seed %d: the acknowledged position fell", seed)
			state = *answer.Reader
		}
		do(rpc.OpOpen, w.id(), rpc.ReaderCall{})
		var got order.Position
		for range 200 {
			request, from := w.id(), state.Delivered
			to := order.Position{Stamp: from.Stamp + 1 + order.Stamp(random.IntN(3))}
			if do(rpc.OpDeliver, request, rpc.ReaderCall{From: from, To: to}); state.Page.Request != request {
				do(rpc.OpUnsent, state.Page.Request, rpc.ReaderCall{})
				continue
			}
			switch random.IntN(6) {
			case 0:
				w.failOver() // and the gateway has died
			case 1:
				do(rpc.OpUnsent, request, rpc.ReaderCall{})
			case 2:
				do(rpc.OpOpen, w.id(), rpc.ReaderCall{})
			default:
				require.False(t, from.After(got), "seed %d: a page was skipped", seed)
				got = order.Later(got, to)
				do(rpc.OpSent, request, rpc.ReaderCall{})
				do(rpc.OpAck, w.id(), rpc.ReaderCall{To: to})
				do(rpc.OpAck, w.id(), rpc.ReaderCall{To: from})
			}
		}
		require.Equal(t, got, state.Acked)
		_, err := w.read(rpc.OpAck, w.id(), 0, rpc.ReaderCall{Epoch: state.Epoch, To: order.EndOf(state.Reached.Stamp)})
		require.ErrorIs(t, err, api.InvalidCursor)
	}
}
