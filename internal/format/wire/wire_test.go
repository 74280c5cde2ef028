package wire

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestFramesSurviveAnyChunking(t *testing.T) {
	out := NewOutbox(1 << 10)
	require.NoError(t, out.Put(NewFrame(1, []byte("he"), nil, []byte("llo"))))
	require.NoError(t, out.Put(NewFrame(2)))

	frames := NewReader(iotest.OneByteReader(out), 5)
	for want, text := range []string{"hello", ""} {
		kind, body, err := frames.Next()
		require.NoError(t, err)
		require.Equal(t, Kind(want+1), kind)
		require.Equal(t, text, string(body))
	}
	require.NoError(t, out.Close())
	_, _, err := frames.Next()
	require.Equal(t, io.EOF, err)
	require.ErrorIs(t, out.Put(NewFrame(1)), ErrOutboxClosed)
}

func TestAnOutboxIsBoundedButTakesAnyOneFrame(t *testing.T) {
	out := NewOutbox(8)
	require.NoError(t, out.Put(NewFrame(1, make([]byte, 100))))
	require.ErrorIs(t, out.Put(NewFrame(1)), ErrOutboxFull)
}

func TestACutFrameIsNotACleanEnd(t *testing.T) {
	whole := bytes.Join(NewFrame(1, []byte("hello")), nil)
	for cut := 1; cut < len(whole); cut++ {
		_, _, err := NewReader(bytes.NewReader(whole[:cut]), 5).Next()
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
	_, _, err := NewReader(bytes.NewReader(whole), 4).Next()
	require.ErrorIs(t, err, ErrFrameTooLarge)
}

func TestACountCannotOutrunItsBytes(t *testing.T) {
	d := Decode(Encoder{}.Count(1 << 40).U64(1))
	require.Zero(t, d.Count(1))
	require.ErrorIs(t, d.Finish(), ErrShort)
}
