package journal

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func oneRecord(key string) batch.Batch {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: []byte(key), Payload: []byte("payload")}}, 0)
	return b.Finish()
}

func fullEntry(t *testing.T) Entry {
	amount, ok := pane.ParseAmount("-19.99")
	require.True(t, ok)
	group := pane.Group(pane.AppendGroup(nil, api.TextValue("oslo")))
	return storedtest.Fill(Entry{
		Outputs: [Outlets]batch.Batch{Output: oneRecord("output"), Quarantine: oneRecord("quarantined")},
		Changes: []Change{
			{Row: pane.Row{Group: group, Pane: 3, Count: 2, Amount: amount}, Effect: Put},
			{Row: pane.Row{Group: group, Pane: 2, Count: 7}, Revision: 300, Effect: None},
			{Row: pane.Row{Group: group, Pane: 1}, Revision: 1, Effect: Delete},
		},
	})
}

func TestAnEntryKeepsItsEncoding(t *testing.T) {
	entry := fullEntry(t)
	storedtest.JSON(t, "checkpoint", entry.Checkpoint)
	storedtest.Binary(t, "entry", entry, entry.Encode(), Decode)
	storedtest.Bytes(t, "empty-entry", Entry{}.Encode())
}

func TestAnEntryThatIsCutShortOrOfALaterFormatIsRefused(t *testing.T) {
	encoded := fullEntry(t).Encode()
	for length := range encoded {
		_, err := Decode(encoded[:length])
		require.Error(t, err, "the first %d bytes", length)
	}
	encoded[0]++
	_, err := Decode(encoded)
	require.ErrorContains(t, err, "run the release that wrote it")
}
