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

var keepRelease = flag.String("keep-release", "", "a new file, such as testdata/releases/2.zip, in which to keep the data that this build stores")

// remembered is what a Riverbed's users knew when it stopped. It lies beside the nodes' directories.
type remembered struct {
	Secret    string
	RequestID uuid.UUID
	Orders    []api.Record
}

const rememberedFile = "remembered.json"

// The archives are the data directories of released builds, and must never be written again.
func TestEveryReleasesDataOpensWhole(t *testing.T) {
	t.Parallel()
	archives := yields(filepath.Glob("testdata/releases/*.zip"))(t)
	require.NotEmpty(t, archives)
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive := yields(zip.OpenReader(path))(t)
			defer func() { require.NoError(t, archive.Close()) }()
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, archive))
			resumeShop(t, dir)
		})
	}
}

func TestThisBuildsDataOpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stockShop(t, dir)
	if *keepRelease != "" {
		file := yields(os.OpenFile(*keepRelease, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600))(t)
		archive := zip.NewWriter(file)
		require.NoError(t, archive.AddFS(os.DirFS(dir)))
		require.NoError(t, archive.Close())
		require.NoError(t, file.Close())
	}
	resumeShop(t, dir)
}

func inDirectory(t *testing.T, dir string, use func(plumbing)) {
	b, stop, err := startInProcess(dir, func(_ int, s *cluster.Services) { s.Control.SnapshotEntries = 16 })
	require.NoError(t, err)
	defer func() { require.NoError(t, stop()) }()
	use(plumbing{b, t, "shop"})
}

func purchase(key string, total int) api.Content {
	return api.Content{Key: []byte(key), Payload: fmt.Appendf(nil, `{"city":"oslo","total":%d}`, total), EventTime: new(api.NanosOf(time.Unix(3600, 0)))}
}

// stockShop leaves something in every kind of stored state.
func stockShop(t *testing.T, dir string) {
	inDirectory(t, dir, func(p plumbing) {
		ctx, known := t.Context(), remembered{RequestID: uuid.New()}
		p.run(`CREATE DOMAIN @; CREATE FEED @.orders; CREATE FEED @.copies; CREATE FEED @.gone; DROP FEED @.gone;
			CREATE WRITER till TO @.orders; OPEN WRITER SESSION till; OPEN WRITER SESSION till;
			CREATE ROLE @.app; GRANT READ ON NAMESPACE @.* TO ROLE @.app;
			CREATE SUBSCRIPTION @.workers FROM @.orders;
			DEFINE STATESTORE @.stock COLUMNS sku STRING KEYS sku UNIQUE;
			CREATE INDEX @.orders.bytotal ON @.orders FIELDS JSON total;
			CREATE PIPE @.copy FROM FEED @.orders TO FEED @.copies;
			CREATE PIPE @.revenue FROM FEED @.orders WINDOW 1h BY JSON city SUM JSON total`)
		var err error
		known.Secret, _, err = p.IssueKey(ctx, "app", "shop.app", time.Time{})
		require.NoError(t, err)

		yields(p.Append(ctx, api.WriterAppend{RequestID: known.RequestID, Writer: "till", SessionEpoch: 2, Content: purchase("a", 1)}))(t)
		require.Len(t, p.drain(t, "shop.workers").Records, 1)
		reader := yields(p.OpenReader(ctx, client.ReaderConfig{Name: "shop.audit", Feed: "shop.orders"}))(t)
		require.NoError(t, reader.Ack(ctx, yields(reader.Fetch(ctx, 0))(t).Records[0].Cursor))

		p.run("SPLIT FEED @.orders")
		large := purchase("b", 2)
		large.Metadata = map[string][]byte{"note": []byte(strings.Repeat("large enough for a segment ", 400))}
		p.put(t, "shop.orders", large)
		loader := p.newProducer(t, client.ProducerConfig{Feed: "shop.orders", Name: "loader"})
		yields(loader.Send(ctx, client.Message{Key: []byte("c"), Payload: purchase("c", 4).Payload, EventTime: time.Unix(3600, 0), Offset: 7}))(t)
		yields(loader.Flush(ctx))(t)
		loader.Close()

		yields(p.textStore("shop.stock").Put(ctx, "first", `{"sku":"s1"}`))(t)
		p.catchUp("@.copy")
		p.catchUp("@.revenue")
		p.awaitGeneration(t, "shop.orders.bytotal", 1)
		eventually(t, func() error {
			if found, _ := filepath.Glob(dir + "/node-?/control/data/snapshots/*/state.bin"); len(found) < cluster.Nodes {
				return fmt.Errorf("only %d voters have a snapshot", len(found))
			}
			return nil
		})
		known.Orders = p.read("@.orders")
		require.Len(t, known.Orders, 3)
		require.NoError(t, os.WriteFile(filepath.Join(dir, rememberedFile), yields(json.Marshal(known))(t), 0o600))
	})
}

// resumeShop finds all that stockShop left, and goes on from it.
func resumeShop(t *testing.T, dir string) {
	ctx, known := t.Context(), decoded[remembered](t, yields(os.ReadFile(filepath.Join(dir, rememberedFile)))(t))
	inDirectory(t, dir, func(p plumbing) {
		app := yields(client.New(client.Config{Endpoints: p.endpoints, APIKey: known.Secret}))(t)
		defer app.Close()
		require.JSONEq(t, string(yields(json.Marshal(known.Orders))(t)), string(yields(json.Marshal(bed{Client: app}.all(t, "shop.orders")))(t)))
		p.refuses("DESCRIBE FEED @.gone", "not found")

		retry := api.WriterAppend{RequestID: known.RequestID, Writer: "till", SessionEpoch: 2, Content: purchase("a", 1)}
		again := yields(p.Append(ctx, retry))(t)
		require.True(t, again.Deduplicated)
		require.Equal(t, known.Orders[0].Cursor, again.Cursor)
		_, err := p.Append(ctx, api.WriterAppend{Writer: "till", SessionEpoch: 1, Content: purchase("a", 1)})
		require.ErrorIs(t, err, api.StaleEpoch)
		require.EqualValues(t, 7, p.newProducer(t, client.ProducerConfig{Feed: "shop.orders", Name: "loader"}).ResumeAfter())

		unread := payloads(known.Orders[1:])
		require.Equal(t, unread, payloads(p.drain(t, "shop.workers").Records))
		require.Equal(t, unread, payloads(yields(yields(p.OpenReader(ctx, client.ReaderConfig{Name: "shop.audit"}))(t).Fetch(ctx, 0))(t).Records))

		stock := p.textStore("shop.stock")
		require.JSONEq(t, `{"sku":"s1"}`, yields(stock.Get(ctx, "first"))(t))
		_, err = stock.Put(ctx, "second", `{"sku":"s1"}`)
		require.ErrorIs(t, err, api.UniqueCollision)

		p.put(t, "shop.orders", purchase("d", 8))
		require.Len(t, collect(t, p.textIndex("shop.orders.bytotal").Query(ctx, client.Prefix())), 4)
		p.catchUp("@.copy")
		require.Equal(t, payloads(p.read("@.orders")), payloads(p.read("@.copies")))
		p.catchUp("@.revenue")
		windows := collect(t, p.Pipe("shop.revenue").Windows(ctx))
		require.Len(t, windows, 1)
		require.Equal(t, "15", *windows[0].Sum)
	})
	require.Empty(t, yields(filepath.Glob(dir+"/node-?/*/damaged-*"))(t), "a node set its data aside")
}
