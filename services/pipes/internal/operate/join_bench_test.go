package operate

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// BenchmarkJoin joins two histories that fill its memory, and then restores that from the journal.
func BenchmarkJoin(b *testing.B) {
	const pairs = 600_000
	const definition = `TIME JSON at JOIN FEED a.g ON JSON n = JSON n WITHIN 1s SELECT '[payload.n, row.n]'`
	var inputs []Input
	for n := range 2 * pairs {
		payload := fmt.Sprintf(`{"n":%d,"at":%d,"note":"%080d"}`, n/2, 1_577_836_800_000+n/2, n)
		feed := []uuid.UUID{firstFeed, secondFeed}[n%2]
		inputs = append(inputs, arriving(feed, today.Add(time.Duration(n)*100*time.Microsecond), payload))
	}
	var logged [][]journal.Change
	b.Run("join", func(b *testing.B) {
		for b.Loop() {
			chain, at := chainOf(b, definition), journal.Checkpoint{}
			logged = nil
			for left := inputs; len(left) > 0; {
				step := NewStep(at, Setting{Sources: []uuid.UUID{firstFeed}, Joined: secondFeed})
				chain.Apply(step, left, 0)
				entry := step.Finish()
				at, left, logged = entry.Checkpoint, left[entry.Inputs:], append(logged, entry.Changes)
			}
			require.EqualValues(b, pairs, at.Counts.Written)
		}
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			chain := chainOf(b, definition)
			for _, changes := range logged {
				require.NoError(b, chain.Restore(changes))
			}
		}
	})
}
