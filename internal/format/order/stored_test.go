package order

import (
	"testing"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestPositionsAndWindowsKeepTheirEncoding(t *testing.T) {
	storedtest.JSON(t, "position", storedtest.Fill(Position{}))
	storedtest.JSON(t, "span", storedtest.Fill(Span{}))
	storedtest.JSON(t, "windowset", storedtest.Fill(WindowSet{}))
}

// Users keep Cursors in their own databases.
func TestACursorKeepsItsEncoding(t *testing.T) {
	position := Position{Stamp: 1_800_000_000_000_000_123, Window: 250}
	storedtest.Binary(t, "cursor", position, []byte(position.Cursor(feed)), func(text []byte) (Position, error) {
		return ParseCursor(api.Cursor(text), feed)
	})
}
