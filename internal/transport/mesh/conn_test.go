package mesh

import (
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

func serveOne(t *testing.T, handle http.HandlerFunc) (*Identity, string) {
	t.Helper()
	id, err := FromSecret("a secret that only this test knows")
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = id.Serve(t.Context(), listener, handle, slog.New(slog.DiscardHandler)) }()
	return id, listener.Addr().String()
}

func TestADialIsRefusedWithItsReason(t *testing.T) {
	id, addr := serveOne(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "not now", http.StatusGone) })
	_, err := id.Dial(t.Context(), addr, "/")
	require.EqualError(t, err, "410 Gone: not now")
}

func TestAnEndThatIsBusySendsHeartbeatsAndOneThatIsSilentIsGivenUp(t *testing.T) {
	t.Parallel()
	freeze := make(chan struct{})
	id, addr := serveOne(t, func(w http.ResponseWriter, r *http.Request) {
		Accept(w, r, func(conn *Conn) {
			<-freeze
			_ = conn.Send(wire.NewFrame(7, []byte("last")))
			conn.sending.Lock()
			<-r.Context().Done()
		})
	})
	conn, err := id.Dial(t.Context(), addr, "/")
	require.NoError(t, err)
	frames := NewFrames(conn, 16)
	kind, _, err := frames.Reader.Next()
	require.NoError(t, err)
	require.Equal(t, kindHeartbeat, kind)

	close(freeze)
	_, body, err := frames.Next()
	require.NoError(t, err)
	require.Equal(t, "last", string(body))
	_, _, err = frames.Next()
	require.ErrorIs(t, err, errSilent)
}
