package journal

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func oneRecord(key string) batch.Batch {
	var b batch.Builder
	b.Add(batch.Record{Content: api.Content{Key: []byte(key), Payload: []byte("payload")}}, 0)
	return b.Finish()
}

func fullEntry() Entry {
	return storedtest.Fill(Entry{
		Outputs: [Outlets]batch.Batch{oneRecord("output"), oneRecord("quarantined"), oneRecord("rejected")},
		Changes: []Change{{Part: Panes, Key: []byte("key"), Value: []byte("value")}},
		Rows:    []Row{{[]byte("row"), []byte("payload"), true, []Named{{"name", []byte("tuple")}}}},
	})
}

func TestAnEntryOfFormat1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/entry-format1.hex")
	require.NoError(t, err)
	stored, err := hex.DecodeString(strings.ReplaceAll(string(text), "\n", ""))
	require.NoError(t, err)
	entry, err := Decode(stored)
	require.NoError(t, err)

	require.EqualValues(t, 48, entry.Number)
	require.Equal(t, [Outlets]order.Offset{65, 2}, entry.Written)
	require.Equal(t, [Outlets]batch.Batch{oneRecord("output"), oneRecord("quarantined")}, entry.Outputs)
	require.Len(t, entry.Changes, 3)
	revised := wire.Decode(entry.Changes[1].Value)
	require.EqualValues(t, 300, revised.Uvarint())
	row, _ := pane.ParseRow(entry.Changes[1].Key, revised.Rest())
	require.EqualValues(t, 7, row.Count)

	row, _ = pane.ParseRow(entry.Rows[0].Key, entry.Rows[0].Payload)
	require.Equal(t, api.TextValue("oslo"), row.Group.Value())
	require.Equal(t, PaneRow(row), entry.Rows[0])
	require.Equal(t, Row{Key: entry.Changes[2].Key, Delete: true}, entry.Rows[len(entry.Rows)-1])
}

func TestTheCountsOfFormat1ComeToAddUp(t *testing.T) {
	for name, c := range map[string]struct{ stored, want api.PipeCounts }{
		"a window": {
			api.PipeCounts{Consumed: 10, Written: 1, Filtered: 2, Late: 3, Unreadable: 1},
			api.PipeCounts{Consumed: 10, Written: 1, Filtered: 2, Late: 3, Unreadable: 1, Rejected: 4, Used: 4},
		},
		"misses that were dropped": {
			api.PipeCounts{Consumed: 10, Written: 6, Missed: 4},
			api.PipeCounts{Consumed: 10, Written: 6, Missed: 4, Used: 6},
		},
		"misses that were forwarded": {
			api.PipeCounts{Consumed: 10, Written: 9, Missed: 4, Refused: 1},
			api.PipeCounts{Consumed: 10, Written: 9, Unmatched: 4, Refused: 1, Rejected: 1, Used: 9},
		},
		"a record that was both late and refused": {
			api.PipeCounts{Consumed: 1, Late: 1, Refused: 1},
			api.PipeCounts{Consumed: 1, Late: 1, Rejected: 1},
		},
	} {
		classify(&c.stored)
		require.Equal(t, c.want, c.stored, name)
	}
}

func TestAnEntryKeepsItsEncoding(t *testing.T) {
	entry := fullEntry()
	storedtest.JSON(t, "checkpoint", entry.Checkpoint)
	storedtest.Binary(t, "entry", entry, entry.Encode(), Decode)
	storedtest.Bytes(t, "empty-entry", Entry{}.Encode())
}

func TestAnEntryThatIsCutShortOrOfALaterFormatIsRefused(t *testing.T) {
	encoded := fullEntry().Encode()
	for length := range encoded {
		_, err := Decode(encoded[:length])
		require.Error(t, err, "the first %d bytes", length)
	}
	encoded[0]++
	_, err := Decode(encoded)
	require.ErrorContains(t, err, "run the release that wrote it")
}
