package host

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAnAnswerIsGivenOnlyWithRoomOnBothSides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bytes = 4 << 20
		b := newBudgets(100 << 20)
		ask := func(ctx context.Context, room int) error {
			size := func(n int) int { return n }
			_, err := gather(ctx, b, indexrpc.RowCall{Room: room}, size, func() (int, error) { return bytes, nil })
			return err
		}
		require.Equal(t, &rpc.RoomError{Bytes: bytes}, ask(t.Context(), bytes-1))

		sending, sent := context.WithCancel(t.Context())
		require.NoError(t, ask(sending, bytes))
		require.ErrorIs(t, ask(t.Context(), bytes), api.Overloaded)
		time.AfterFunc(time.Second, sent)
		require.NoError(t, ask(t.Context(), bytes))
	})
}
