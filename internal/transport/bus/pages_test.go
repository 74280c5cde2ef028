package bus

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestALargeReplyComesInPagesOrSaysThatItIsTooLarge(t *testing.T) {
	const messageBytes = 2048
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, MaxPayload: messageBytes})
	require.NoError(t, err)
	broker.Start()
	defer broker.Shutdown()
	require.True(t, broker.ReadyForConnections(time.Minute))
	conn, err := nats.Connect("", nats.InProcessServer(broker))
	require.NoError(t, err)
	bus := &Conn{conn}
	defer bus.Close()

	type order struct {
		Text  string
		Times int
	}
	const repeat rpc.Subject[order, string] = "repeat"
	require.NoError(t, repeat.Serve(t.Context(), bus, func(_ context.Context, o order) (string, error) {
		return strings.Repeat(o.Text, o.Times), nil
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, times := range []int{0, 144, 145, 300, 9000} {
		got, err := repeat.Call(ctx, bus, order{"1234567", times})
		require.NoError(t, err)
		require.Equal(t, strings.Repeat("1234567", times), got)
	}

	_, err = AskControl(ctx, bus, repeat, order{"x", maxPages * messageBytes})
	require.ErrorContains(t, err, "the answer to repeat is too large")
	_, err = AskControl(ctx, bus, repeat, order{strings.Repeat("x", messageBytes), 1})
	require.ErrorIs(t, err, api.TooLarge)
}
