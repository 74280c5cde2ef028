package wire

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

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
