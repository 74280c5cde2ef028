package mesh

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestALineCarriesCallsPastOneThatWaitsAndCancelsIt(t *testing.T) {
	identity, err := FromSecret("a secret that only this test knows")
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	const double, hold, refuse = rpc.Route[int, int]("/double"), rpc.Route[int, int]("/hold"), rpc.Route[int, rpc.Nothing]("/refuse")
	mux, held := NewMux(), make(chan context.Context)
	double.Serve(mux, func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	refuse.Serve(mux, func(context.Context, int) (rpc.Nothing, error) {
		return rpc.Nothing{}, api.Errorf(api.SourceLost, "no")
	})
	hold.Serve(mux, func(ctx context.Context, _ int) (int, error) {
		held <- ctx
		<-ctx.Done()
		return 0, ctx.Err()
	})
	serving, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { _ = identity.Serve(serving, listener, mux, slog.New(slog.DiscardHandler)) }()
	lines, addr := NewLines(t.Context(), identity), listener.Addr().String()

	failed := make(chan error)
	startHold := func(ctx context.Context) context.Context {
		go func() {
			_, err := hold.Call(ctx, lines, addr, 0)
			failed <- err
		}()
		return <-held
	}
	waiting, cancel := context.WithCancel(t.Context())
	handler := startHold(waiting)
	n, err := double.Call(t.Context(), lines, addr, 21)
	require.NoError(t, err)
	require.Equal(t, 42, n)
	_, err = refuse.Call(t.Context(), lines, addr, 0)
	require.ErrorIs(t, err, api.SourceLost)
	cancel()
	require.ErrorIs(t, <-failed, context.Canceled)
	<-handler.Done()

	startHold(t.Context())
	stop()
	silence, silent := errors.AsType[*rpc.UnreachableError](<-failed)
	require.True(t, silent && silence.Sent, "a call that was cut off may have taken effect")
}
