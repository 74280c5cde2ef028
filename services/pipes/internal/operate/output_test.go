package operate

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

func tombstoneOf(payload string) Input {
	marks := map[string][]byte{api.Tombstone: []byte("1")}
	return inputOf(1, api.Content{Key: []byte("k"), Payload: []byte(payload), Metadata: marks})
}

// outputsOf has a line for each output: its key, its payload, and whether it deletes.
func outputsOf(entry journal.Entry) (lines []string) {
	for i := range entry.Outputs[journal.Output].Len() {
		out := entry.Outputs[journal.Output].Content(i)
		line := fmt.Sprintf("%s=%s", out.Key, out.Payload)
		if out.Metadata[api.Tombstone] != nil {
			line += " deletes"
		}
		lines = append(lines, line)
	}
	return lines
}

func firstTime(entry journal.Entry, outlet journal.Outlet) api.Nanos {
	return batch.Stamped{Batch: entry.Outputs[outlet]}.EventTime(0)
}

func TestATombstonePassesWhateverTheClausesSay(t *testing.T) {
	for _, clauses := range []string{
		`WHERE 'false'`, `WHERE 'payload.n > 1'`, `SELECT 'payload.missing'`, `EACH 'payload.lines'`, `EACH '[]'`,
		`TIME JSON at`, `DELETE WHEN 'false'`, `METADATA '{"a": payload.missing}'`,
		`METADATA '{"whitewater.tombstone": "false"}'`,
		`ENRICH STATESTORE a.s BY JSON id MISS DROP`, `ENRICH STATESTORE a.s BY KEY MISS QUARANTINE a.bad`,
	} {
		for _, payload := range []string{"", `{"n":1,"id":1}`} {
			chain, inputs := chainOf(t, clauses), []Input{tombstoneOf(payload)}
			lookups := chain.Plan(inputs)
			for i := range lookups {
				lookups[i].Answered = true
			}
			entry := apply(t, chain, Setting{}, inputs...)
			require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Written: 1}, entry.Counts, clauses)
			out := entry.Outputs[journal.Output].Content(0)
			require.Equal(t, []string{"k", "true"}, []string{string(out.Key), string(out.Metadata[api.Tombstone])})
		}
	}
}

func TestATombstoneShowsNoMoreThanSelectWould(t *testing.T) {
	inputs := []Input{tombstoneOf(`{"id":1,"card":"secret"}`), tombstoneOf("secret")}
	entry := apply(t, chainOf(t, `SELECT '{"id": payload.id}'`), Setting{}, inputs...)
	require.Equal(t, []string{`k={"id":1} deletes`, "k= deletes"}, outputsOf(entry))
}

func TestATombstoneWhoseNewKeyIsUnknownIsRejected(t *testing.T) {
	entry := apply(t, chainOf(t, `KEY 'payload.id'`), Setting{}, tombstoneOf(`{"id":7}`), tombstoneOf(""))
	require.Equal(t, []string{`7={"id":7} deletes`}, outputsOf(entry))
	require.Contains(t, entry.Counts.LastSkip, "has deleted nothing")
}

func TestEachElementIsAnOutputAndARecordIsUsedWholeOrNotAtAll(t *testing.T) {
	chain := chainOf(t, `TIME JSON at ZONE 'Europe/Oslo' EACH 'payload.lines' KEY 'key + "/" + item.sku' `+
		`SELECT 'item.n' METADATA '{"sku": item.sku}' DELETE WHEN 'item.n == 0'`)
	entry := apply(t, chain, Setting{}, inputsOf(
		`{"at":"2020-01-01 13:00:00","lines":[{"sku":"a","n":2},{"sku":"b","n":0}]}`,
		`{"at":"2020-01-01","lines":[{"sku":"c","n":1},{"n":1}]}`,
		`{"at":"2020-01-01","lines":[]}`,
		`{"lines":[{"sku":"d","n":1}]}`,
	)...)

	require.Equal(t, []string{"k/a=2", "k/b=0 deletes"}, outputsOf(entry))
	first := entry.Outputs[journal.Output].Content(0)
	require.Equal(t, map[string][]byte{"sku": []byte("a")}, first.Metadata)
	require.Equal(t, api.NanosOf(time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)), firstTime(entry, journal.Output))
	c := entry.Counts
	require.Equal(t, []uint64{1, 1, 2}, []uint64{c.Used, c.Filtered, c.Rejected})
	require.EqualValues(t, 7, firstTime(entry, journal.Rejects), "a reject keeps its own time")
}

func BenchmarkChain(b *testing.B) {
	var records batch.Builder
	for n := range maxStepItems {
		payload := fmt.Appendf(nil, `{"group":%3d,"total":19.99,"note":"%063d"}`, n%1000, n)
		records.Add(batch.Record{Content: api.Content{Key: fmt.Append(nil, n%1000), Payload: payload}}, uint32(n))
	}
	inputs := (&Run{Stamped: batch.Stamped{First: 1, Batch: records.Finish()}}).Inputs()
	for name, clauses := range map[string]string{"forward": "", "enrich": "ENRICH STATESTORE a.s BY JSON group"} {
		b.Run(name, func(b *testing.B) {
			chain := chainOf(b, clauses)
			b.ReportAllocs()
			for b.Loop() {
				lookups := chain.Plan(inputs)
				for i := range lookups {
					lookups[i] = Lookup{Answered: true, Found: true, Payload: []byte("row")}
				}
				require.Equal(b, len(inputs), apply(b, chain, Setting{}, inputs...).Inputs)
			}
		})
	}
}
