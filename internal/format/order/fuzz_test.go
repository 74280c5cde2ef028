package order

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/fuzztest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A position has exactly one Cursor in each Feed, and any other text is refused.
func FuzzCursor(f *testing.F) {
	cursor := string(Position{Stamp: 42, Window: 7}.Cursor(feed))
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	require.NoError(f, err)
	f.Add(cursor, int64(42), uint8(7))
	f.Add(cursor+"\n", int64(0), uint8(0))
	f.Add(cursor[:20]+"\r\n"+cursor[22:], int64(math.MaxInt64), uint8(255))
	f.Add(string(raw[:cursorSumAt]), int64(math.MinInt64), uint8(1))
	f.Add("c41", int64(-1), uint8(255))

	f.Fuzz(func(t *testing.T, text string, stamp int64, window uint8) {
		checkText(t, api.Cursor(text))
		// A valid checksum lets the fuzzer reach the fields behind it.
		summed := binary.BigEndian.AppendUint32([]byte(text), Checksum([]byte(text)))
		checkText(t, api.Cursor(base64.RawURLEncoding.EncodeToString(summed)))
		checkPosition(t, Position{Stamp: Stamp(stamp), Window: Window(window)}, []byte(text))
	})
}

func checkText(t *testing.T, cursor api.Cursor) {
	var position Position
	var err error
	fuzztest.AllocatesInProportion(t, len(cursor), 1, func() { position, err = ParseCursor(cursor, feed) })
	switch {
	case err != nil:
		require.ErrorIs(t, err, api.InvalidCursor)
		require.Less(t, len(err.Error()), 1000, "a refusal quotes only a little of the text")
	case cursor == "":
		require.Zero(t, position)
	default:
		require.Equal(t, cursor, position.Cursor(feed), "two Cursors name one position")
		require.Equal(t, feed, FeedOf(cursor))
	}
}

// checkPosition takes a Feed's id and a typing mistake from the noise.
func checkPosition(t *testing.T, position Position, noise []byte) {
	var other uuid.UUID
	copy(other[:], noise)
	cursor := position.Cursor(other)
	parsed, err := ParseCursor(cursor, other)
	require.NoError(t, err)
	require.Equal(t, position, parsed)
	require.Equal(t, other, FeedOf(cursor))

	_, err = ParseCursor(cursor, feed)
	require.Equal(t, other == feed, err == nil, "a Cursor fits its own Feed only")

	many := NewCursors(other, int(position.Window))
	first := many.Of(position)
	for range sharedCursors + 1 {
		many.Of(position.Previous())
	}
	require.Equal(t, cursor, first, "a Cursor is not changed by those made after it")
	require.Equal(t, cursor, many.Of(position))

	typo := []byte(cursor)
	typo[int(other[0])%len(typo)] ^= other[1] | 1
	_, err = ParseCursor(api.Cursor(typo), other)
	require.ErrorIs(t, err, api.InvalidCursor)
}
