package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const double = rpc.Route[int, int]("/double")

// member serves mux, and double, until ctx ends.
func member(ctx context.Context, t *testing.T, mux Mux) (id *Identity, addr string) {
	t.Helper()
	id, err := FromSecret("a secret that only this test knows")
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	double.Serve(mux, func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	go func() { _ = id.Serve(ctx, listener, mux, slog.New(slog.DiscardHandler)) }()
	return id, listener.Addr().String()
}

func requireUnreachable(t *testing.T, err error, sent bool) {
	t.Helper()
	silence, ok := errors.AsType[*rpc.UnreachableError](err)
	require.True(t, ok, "%v", err)
	require.Equal(t, sent, silence.Sent, "%v", err)
}

func TestCallsPassOneThatWaitsAndCancellingItReachesItsHandler(t *testing.T) {
	const (
		hold   = rpc.Route[int, int]("/hold")
		refuse = rpc.Route[int, int]("/refuse")
	)
	mux := NewMux()
	held := make(chan context.Context)
	refuse.Serve(mux, func(context.Context, int) (int, error) { return 0, api.Errorf(api.SourceLost, "no") })
	hold.Serve(mux, func(ctx context.Context, _ int) (int, error) {
		held <- ctx
		<-t.Context().Done()
		return 0, nil
	})
	serving, stop := context.WithCancel(t.Context())
	defer stop()
	id, addr := member(serving, t, mux)
	client := NewClient(t.Context(), id)

	failed := make(chan error)
	startHold := func(ctx context.Context) context.Context {
		go func() {
			_, err := hold.Call(ctx, client, addr, 0)
			failed <- err
		}()
		return <-held
	}
	waiting, cancel := context.WithCancel(t.Context())
	handler := startHold(waiting)
	n, err := double.Call(t.Context(), client, addr, 21)
	require.NoError(t, err)
	require.Equal(t, 42, n)
	_, err = refuse.Call(t.Context(), client, addr, 0)
	require.ErrorIs(t, err, api.SourceLost)
	cancel()
	require.ErrorIs(t, <-failed, context.Canceled)
	<-handler.Done()

	startHold(t.Context())
	stop()
	requireUnreachable(t, <-failed, true)
}

// Until the server's settings arrive, net/http allows only 100 streams.
func TestANewConnectionTakesMoreCallsThanItFirstAllows(t *testing.T) {
	const calls = 500
	const meet = rpc.Route[int, int]("/meet")
	var arriving sync.WaitGroup
	arriving.Add(calls)
	mux := NewMux()
	meet.Serve(mux, func(_ context.Context, n int) (int, error) {
		arriving.Done()
		arriving.Wait()
		return n, nil
	})
	id, addr := member(t.Context(), t, mux)
	client := NewClient(t.Context(), id)
	results := make(chan error, calls)
	for range calls {
		go func() {
			_, err := meet.Call(t.Context(), client, addr, 0)
			results <- err
		}()
	}
	for range calls {
		require.NoError(t, <-results)
	}
}

func TestACallThatCannotHaveArrivedSaysSo(t *testing.T) {
	id, addr := member(t.Context(), t, NewMux())
	client := NewClient(t.Context(), id)
	_, err := client.Call(t.Context(), addr, "/unknown", nil)
	requireUnreachable(t, err, false)

	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, err = double.Call(t.Context(), client, frozen.Addr().String(), 1)
	requireUnreachable(t, err, false)

	require.NoError(t, frozen.Close())
	_, err = double.Call(t.Context(), client, frozen.Addr().String(), 1)
	requireUnreachable(t, err, false)
}

func TestAConnectionIsReplacedBeforeItRunsOutOfStreamIDs(t *testing.T) {
	mux := NewMux()
	mux.HandleFunc("/whence", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RemoteAddr) })
	id, addr := member(t.Context(), t, mux)
	client := NewClient(t.Context(), id)
	client.maxCalls = 3
	callsFrom := map[string]int{}
	for range 6 {
		from, err := client.Call(t.Context(), addr, "/whence", nil)
		require.NoError(t, err)
		callsFrom[string(from)]++
	}
	require.Len(t, callsFrom, 2)
}

func TestAStockClientIsServedOverHTTP2AndNotOverHTTP1(t *testing.T) {
	id, addr := member(t.Context(), t, NewMux())
	post := func(transport *http.Transport) (*http.Response, error) {
		return (&http.Client{Transport: transport}).Post("https://"+addr+string(double), "", strings.NewReader("21"))
	}
	response, err := post(stock(id))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, "h2", response.TLS.NegotiatedProtocol)
	require.JSONEq(t, `{"value":42}`, string(body))

	for _, offered := range []*tls.Config{id.TLS(), id.TLS("http/1.1")} {
		_, err = post(&http.Transport{TLSClientConfig: offered}) //nolint:bodyclose // there is no response
		require.ErrorContains(t, err, "tls:")
	}
}
