package duplex

import (
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

func TestFramesSurviveAnyChunking(t *testing.T) {
	out := NewOutbox(1 << 10)
	require.NoError(t, out.Put(wire.NewFrame(1, []byte("he"), nil, []byte("llo"))))
	require.NoError(t, out.Put(wire.NewFrame(2)))

	frames := wire.NewReader(iotest.OneByteReader(out), 5)
	for want, text := range []string{"hello", ""} {
		kind, body, err := frames.Next()
		require.NoError(t, err)
		require.Equal(t, wire.Kind(want+1), kind)
		require.Equal(t, text, string(body))
	}
	require.NoError(t, out.Close())
	_, _, err := frames.Next()
	require.Equal(t, io.EOF, err)
	require.ErrorIs(t, out.Put(wire.NewFrame(1)), ErrOutboxClosed)
}

func TestAnOutboxIsBoundedButTakesAnyOneFrame(t *testing.T) {
	out := NewOutbox(8)
	require.NoError(t, out.Put(wire.NewFrame(1, make([]byte, 100))))
	require.ErrorIs(t, out.Put(wire.NewFrame(1)), ErrOutboxFull)
}
