package integration

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

var keepRelease = flag.String("keep-release", "",
	"a new file, such as testdata/releases/2.zip, in which to keep the data that this build stores")

// clientState is what a Riverbed's users knew when it stopped. It lies beside the nodes' directories.
type clientState struct {
	Secret    string
	RequestID uuid.UUID
	Orders    []api.Record
}

const clientStateFile = "remembered.json"

// The archives are the data directories of released builds, and must never be written again.
func TestEveryReleasesDataOpensWhole(t *testing.T) {
	t.Parallel()
	archives := must(filepath.Glob("testdata/releases/*.zip"))(t)
	require.NotEmpty(t, archives)
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive := must(zip.OpenReader(path))(t)
			defer func() { require.NoError(t, archive.Close()) }()
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, archive))
			verifyShop(t, dir)
		})
	}
}

func TestThisBuildsDataOpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	populateShop(t, dir)
	if *keepRelease != "" {
		file := must(os.OpenFile(*keepRelease, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600))(t)
		archive := zip.NewWriter(file)
		require.NoError(t, archive.AddFS(os.DirFS(dir)))
		require.NoError(t, archive.Close())
		require.NoError(t, file.Close())
	}
	verifyShop(t, dir)
}

func withClusterIn(t *testing.T, dir string, use func(testDomain)) {
	tc, stop, err := startInProcess(dir, func(_ int, s *cluster.Services) { s.Control.SnapshotEntries = 16 })
	require.NoError(t, err)
	defer func() { require.NoError(t, stop()) }()
	use(testDomain{tc, t, "shop"})
}

func purchase(key string, total int) api.Content {
	return api.Content{
		Key:       []byte(key),
		Payload:   fmt.Appendf(nil, `{"city":"oslo","total":%d}`, total),
		EventTime: new(api.NanosOf(time.Unix(3600, 0))),
	}
}

// populateShop leaves something in every kind of stored state.
func populateShop(t *testing.T, dir string) {
	withClusterIn(t, dir, func(d testDomain) {
		ctx := t.Context()
		known := clientState{RequestID: uuid.New()}
		d.run(`CREATE DOMAIN @; CREATE FEED @.orders; CREATE FEED @.copies; CREATE FEED @.gone; DROP FEED @.gone;
			CREATE WRITER till TO @.orders; OPEN WRITER SESSION till; OPEN WRITER SESSION till;
			CREATE ROLE @.app; GRANT READ ON NAMESPACE @.* TO ROLE @.app;
			CREATE SUBSCRIPTION @.workers FROM @.orders;
			DEFINE STATESTORE @.stock COLUMNS sku STRING KEYS sku UNIQUE;
			CREATE INDEX @.orders.bytotal ON @.orders FIELDS JSON total;
			CREATE PIPE @.copy FROM FEED @.orders TO FEED @.copies;
			CREATE PIPE @.revenue FROM FEED @.orders WINDOW 1h BY JSON city SUM JSON total`)
		var err error
		known.Secret, _, err = d.IssueKey(ctx, "app", "shop.app", time.Time{})
		require.NoError(t, err)

		first := api.WriterAppend{
			RequestID: known.RequestID, Writer: "till", SessionEpoch: 2, Content: purchase("a", 1),
		}
		must(d.Append(ctx, first))(t)
		require.Len(t, d.drain(t, "shop.workers").Records, 1)
		reader := must(d.OpenReader(ctx, client.ReaderConfig{Name: "shop.audit", Feed: "shop.orders"}))(t)
		require.NoError(t, reader.Ack(ctx, must(reader.Fetch(ctx, 0))(t).Records[0].Cursor))

		d.run("SPLIT FEED @.orders")
		large := purchase("b", 2)
		large.Metadata = map[string][]byte{"note": []byte(strings.Repeat("large enough for a segment ", 400))}
		d.put(t, "shop.orders", large)
		loader := d.newProducer(t, client.ProducerConfig{Feed: "shop.orders", Name: "loader"})
		must(loader.Send(ctx, client.Message{
			Key:       []byte("c"),
			Payload:   purchase("c", 4).Payload,
			EventTime: time.Unix(3600, 0),
			Offset:    7,
		}))(t)
		must(loader.Flush(ctx))(t)
		loader.Close()

		must(d.textStore("shop.stock").Put(ctx, "first", `{"sku":"s1"}`))(t)
		d.catchUp("@.copy")
		d.catchUp("@.revenue")
		d.awaitGeneration(t, "shop.orders.bytotal", 1)
		eventually(t, func() error {
			found, _ := filepath.Glob(dir + "/node-?/control/data/snapshots/*/state.bin")
			if len(found) < cluster.Nodes {
				return fmt.Errorf("only %d voters have a snapshot", len(found))
			}
			return nil
		})
		known.Orders = d.read("@.orders")
		require.Len(t, known.Orders, 3)
		require.NoError(t, os.WriteFile(filepath.Join(dir, clientStateFile), must(json.Marshal(known))(t), 0o600))
	})
}

// verifyShop finds all that populateShop left, and goes on from it.
func verifyShop(t *testing.T, dir string) {
	ctx := t.Context()
	known := decodeJSON[clientState](t, must(os.ReadFile(filepath.Join(dir, clientStateFile)))(t))
	withClusterIn(t, dir, func(d testDomain) {
		app := must(client.New(client.Config{Endpoints: d.endpoints, APIKey: known.Secret}))(t)
		defer app.Close()
		stored := testCluster{Client: app}.readAll(t, "shop.orders")
		require.JSONEq(t, string(must(json.Marshal(known.Orders))(t)), string(must(json.Marshal(stored))(t)))
		d.requireRefused("DESCRIBE FEED @.gone", "not found")

		retry := api.WriterAppend{
			RequestID: known.RequestID, Writer: "till", SessionEpoch: 2, Content: purchase("a", 1),
		}
		again := must(d.Append(ctx, retry))(t)
		require.True(t, again.Deduplicated)
		require.Equal(t, known.Orders[0].Cursor, again.Cursor)
		_, err := d.Append(ctx, api.WriterAppend{Writer: "till", SessionEpoch: 1, Content: purchase("a", 1)})
		require.ErrorIs(t, err, api.StaleEpoch)
		loader := d.newProducer(t, client.ProducerConfig{Feed: "shop.orders", Name: "loader"})
		require.EqualValues(t, 7, loader.ResumeAfter())

		unread := payloads(known.Orders[1:])
		require.Equal(t, unread, payloads(d.drain(t, "shop.workers").Records))
		reader := must(d.OpenReader(ctx, client.ReaderConfig{Name: "shop.audit"}))(t)
		require.Equal(t, unread, payloads(must(reader.Fetch(ctx, 0))(t).Records))

		stock := d.textStore("shop.stock")
		require.JSONEq(t, `{"sku":"s1"}`, must(stock.Get(ctx, "first"))(t))
		_, err = stock.Put(ctx, "second", `{"sku":"s1"}`)
		require.ErrorIs(t, err, api.UniqueCollision)

		d.put(t, "shop.orders", purchase("d", 8))
		require.Len(t, collect(t, d.textIndex("shop.orders.bytotal").Query(ctx, client.Prefix())), 4)
		d.catchUp("@.copy")
		require.Equal(t, payloads(d.read("@.orders")), payloads(d.read("@.copies")))
		d.catchUp("@.revenue")
		windows := collect(t, d.Pipe("shop.revenue").Windows(ctx))
		require.Len(t, windows, 1)
		require.Equal(t, "15", *windows[0].Sum)
	})
	require.Empty(t, must(filepath.Glob(dir+"/node-?/*/damaged-*"))(t), "a node set its data aside")
}
