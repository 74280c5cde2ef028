package catalog

import (
	"testing"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Control's snapshot holds a Delta of every row. Control's own golden files pin the rest of what it stores.
func TestEveryRowKeepsItsEncoding(t *testing.T) {
	// A Start stores only the value that its kind uses, so each of these has another.
	rows := storedtest.Fill(Delta{})
	rows.Readers[0].Start = api.AfterCursor("cursor")
	rows.Subscriptions[0].Start = api.Start{Kind: api.StartTimestamp, Time: 17}
	storedtest.JSON(t, "rows", rows)
}
