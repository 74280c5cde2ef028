package progress

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// Release 1 wrote both files. Its log has a lease that ran out, a gap, a plain release, an ack of
// nothing, and a Reader's pages that follow one another unacknowledged. All of those now do more, or less.
func TestTheLogOfRelease1AddsUpToTheStateThatItHadThen(t *testing.T) {
	log, err := os.ReadFile("testdata/release1-log.jsonl")
	require.NoError(t, err)
	state, err := os.ReadFile("testdata/release1-state.json")
	require.NoError(t, err)
	var table Table
	for command := range bytes.Lines(log) {
		require.NoError(t, table.Apply(command))
	}
	require.JSONEq(t, string(state), string(table.Encode()))
}
