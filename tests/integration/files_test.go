package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/files/importer"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAFileIsImportedOnce(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		const rows = 1000
		// The rows are more than may be on their way at once.
		var csv strings.Builder
		csv.WriteString("id,filler\n")
		for id := range rows {
			fmt.Fprintf(&csv, "%d,%s\n", id, strings.Repeat("x", 10<<10))
		}
		feed := tc.newFeed(t)
		run := func(content string) importer.Outcome {
			result := tc.wwctl(t, content, "import", "-", "--feed", feed, "--key-field", "id", "--json")
			return decodeJSON[importer.Outcome](t, []byte(result.ok(t)))
		}
		require.Equal(t, importer.Outcome{Rows: rows, Written: rows}, run(csv.String()))
		require.Equal(t, importer.Outcome{Rows: rows, Earlier: rows}, run(csv.String()))
		for _, content := range []string{"id\n1\n2\n3\n", "id\n1\n2\n4\n"} {
			require.Equal(t, importer.Outcome{Rows: 3, Written: 3}, run(content))
			require.Equal(t, importer.Outcome{Rows: 3, Earlier: 3}, run(content))
		}
		require.Len(t, tc.readAll(t, feed), rows+6)
	})
}

func TestAnImportRunAgainOverwritesNoRow(t *testing.T) {
	tc := oneRange(t)
	store := tc.newStore(t, "COLUMNS id INTEGER, sku STRING, price DECIMAL PRIMARY KEY id KEYS sku UNIQUE").Name()
	rejects := filepath.Join(t.TempDir(), "bad.jsonl")
	run := func() string {
		const csv = "id;sku;price\n1;007;1,50\n2;007;2\n3;008;three\n4;009;4\n"
		result := tc.wwctl(t, csv, "import", "-", "--store", store, "--rejects", rejects)
		result.ok(t)
		return result.stderr
	}
	require.Contains(t, run(), "wrote 2 rows to "+store+", with 2 bad rows")
	tc.wwctl(t, "", "store", "put", store, "--payload", `{"id":4,"sku":"later"}`).ok(t)
	require.Contains(t, run(), "wrote nothing")
	require.Equal(t, "id,sku,price\n1,007,1.50\n4,later,\n",
		tc.wwctl(t, "", "export", "-", "--format", "csv", "--store", store).ok(t))
	bad, err := os.ReadFile(rejects)
	require.NoError(t, err)
	require.Regexp(t, `^\{"line":4,"column":"price",.*\n\{"line":3,.*\n$`, string(bad))
}

func TestAnExportIsFilteredAndWholeOrAbsent(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.wcl(t, "DEFINE STATESTORE %[1]s.latest FROM FEED %[1]s; CREATE INDEX %[1]s.byn ON %[1]s FIELDS JSON n", feed)
	for n := range 4 {
		tc.put(t, feed, api.Content{Key: fmt.Append(nil, "k", n), Payload: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	tc.awaitGeneration(t, feed+".byn", 1)
	since := tc.readAll(t, feed)[1].IngestTime.Time().Format(time.RFC3339Nano)
	for _, from := range []string{"--feed=" + feed, "--store=" + feed + ".latest", "--index=" + feed + ".byn"} {
		path := filepath.Join(t.TempDir(), "out.csv")
		require.Equal(t, 1, tc.wwctl(t, "", "export", path, from, "--where", "6 / payload.n > 1").status, from)
		left, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Empty(t, left)

		tc.wwctl(t, "", "export", path, from, "--since", since, "--where", "payload.n != 2").ok(t)
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, "n,_ww_key\n1,k1\n3,k3\n", string(got), from)
	}
}
