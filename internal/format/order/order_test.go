package order

import (
	"regexp"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var feed = uuid.MustParse("11111111-2222-3333-4444-555555555555")

// The values are the top bytes of XXH64's published test vectors.
func TestKeyWindowsNeverChange(t *testing.T) {
	require.Equal(t, Window(0xd2), WindowOf([]byte("a")))
	require.Equal(t, Window(0x44), WindowOf([]byte("abc")))
}

func TestDividedSpansHoldEveryWindowOnce(t *testing.T) {
	for n := 1; n <= Windows; n++ {
		next := 0
		for _, span := range Divide(n) {
			require.Equal(t, next, int(span.First))
			require.LessOrEqual(t, span.First, span.Last)
			next = int(span.Last) + 1
		}
		require.Equal(t, Windows, next)
	}
}

func TestACursorNamesItsPositionInItsOwnFeedOnly(t *testing.T) {
	position := Position{Stamp: 1_800_000_000_000_000_123, Window: 250}
	cursor := position.Cursor(feed)
	require.Regexp(t, regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{39}$`), string(cursor))

	parsed, err := ParseCursor(cursor, feed)
	require.NoError(t, err)
	require.Equal(t, position, parsed)

	_, err = ParseCursor(cursor, uuid.New())
	require.ErrorIs(t, err, api.InvalidCursor)
	require.ErrorContains(t, err, "another Feed")
}

func TestAMistypedCursorIsRefused(t *testing.T) {
	cursor := Position{Stamp: 42, Window: 7}.Cursor(feed)
	for i := range len(cursor) {
		typo := []byte(cursor)
		typo[i] = 'x'
		if cursor[i] == 'x' {
			typo[i] = 'y'
		}
		_, err := ParseCursor(api.Cursor(typo), feed)
		require.ErrorIs(t, err, api.InvalidCursor, "character %d", i)
	}
}
