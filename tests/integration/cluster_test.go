package integration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// testCluster is a running Riverbed and a client for it.
type testCluster struct {
	*client.Client
	endpoints []string
}

func connect(endpoints []string) (testCluster, error) {
	c, err := client.New(client.Config{Endpoints: endpoints})
	return testCluster{c, endpoints}, err
}

// tuneFunc changes the configuration of node n before it starts.
type tuneFunc func(n int, services *cluster.Services)

func startInProcess(dir string, tune tuneFunc) (testCluster, func() error, error) {
	port, hold, err := proctest.ReserveBlock()
	if err != nil {
		return testCluster{}, nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	warnings := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})
	cfg := cluster.Config{Dir: dir, Port: port, Tune: tune, Log: slog.New(warnings)}
	stop, err := cluster.Start(ctx, cfg)
	if err != nil {
		return testCluster{}, nil, err
	}
	tc, err := connect(cfg.Endpoints())
	return tc, func() error {
		defer hold.Close()
		tc.Close()
		return stop()
	}, err
}

// startCluster starts a Riverbed in this process for one test.
func startCluster(t *testing.T, tune tuneFunc) testCluster {
	t.Helper()
	tc, stop, err := startInProcess(t.TempDir(), tune)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stop()) })
	return tc
}

// sharedCluster starts a cluster on first use, and keeps it until all tests end. Each Feed starts with so many ranges.
func sharedCluster(ranges int) func(*testing.T) testCluster {
	start := sync.OnceValues(func() (testCluster, error) {
		tune := func(_ int, s *cluster.Services) { s.Control.RangesPerFeed = ranges }
		tc, stop, err := startInProcess(fmt.Sprint(scratch, "/ranges-", ranges), tune)
		if err == nil {
			cleanups <- stop
		}
		return tc, err
	})
	return func(t *testing.T) testCluster {
		t.Helper()
		tc, err := start()
		require.NoError(t, err)
		return tc
	}
}

// Tests that only add their own Feeds share these two Riverbeds.
var oneRange, manyRanges = sharedCluster(1), sharedCluster(5)

// onOneAndManyRanges runs a test on Feeds of one range and of several.
func onOneAndManyRanges(t *testing.T, test func(t *testing.T, tc testCluster)) {
	t.Run("one range", func(t *testing.T) { test(t, oneRange(t)) })
	t.Run("many ranges", func(t *testing.T) { test(t, manyRanges(t)) })
}

// names counts up, so that tests on a shared cluster choose different names.
var names atomic.Int64

// wcl runs a script that must succeed.
func (tc testCluster) wcl(t *testing.T, format string, args ...any) api.Execution {
	t.Helper()
	execution, err := tc.Execute(t.Context(), fmt.Sprintf(format, args...))
	require.NoError(t, err)
	return execution
}

// newFeed makes a Feed in a Domain of its own.
func (tc testCluster) newFeed(t *testing.T) string {
	t.Helper()
	domain := fmt.Sprint("d", names.Add(1))
	tc.wcl(t, "CREATE DOMAIN %[1]s; CREATE FEED %[1]s.events", domain)
	return domain + ".events"
}

// newWriter makes a Feed, and a Writer of the same name with session 1 open.
func (tc testCluster) newWriter(t *testing.T) string {
	t.Helper()
	feed := tc.newFeed(t)
	tc.wcl(t, "CREATE WRITER %[1]s TO %[1]s; OPEN WRITER SESSION %[1]s", feed)
	return feed
}

func (tc testCluster) newProducer(t *testing.T, cfg client.ProducerConfig) *client.Producer {
	t.Helper()
	p, err := tc.NewProducer(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

func content(key, payload string) api.Content {
	return api.Content{Key: []byte(key), Payload: []byte(payload)}
}

// put appends one record, and waits for its acknowledgement.
func (tc testCluster) put(t *testing.T, feed string, c api.Content) api.AppendResult {
	t.Helper()
	result, err := tc.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: c})
	require.NoError(t, err)
	return result
}

// putAll appends each word, under its first letter as the key.
func (tc testCluster) putAll(t *testing.T, feed, words string) (cursors []api.Cursor) {
	t.Helper()
	for word := range strings.FieldsSeq(words) {
		cursors = append(cursors, tc.put(t, feed, content(word[:1], word)).Cursor)
	}
	return cursors
}

// putNumbered appends n records under keys of their own, numbered from first.
func (tc testCluster) putNumbered(t *testing.T, feed string, first, n int) (texts []string) {
	t.Helper()
	for i := first; i < first+n; i++ {
		texts = append(texts, fmt.Sprint(i))
		tc.put(t, feed, content(fmt.Sprint("key-", i), fmt.Sprint(i)))
	}
	return texts
}

func (tc testCluster) fetchPage(t *testing.T, request api.Fetch) api.Page {
	t.Helper()
	page, err := tc.Fetch(t.Context(), request)
	require.NoError(t, err)
	return page
}

func (tc testCluster) readAll(t *testing.T, feed string) (records []api.Record) {
	t.Helper()
	for record, err := range tc.Records(t.Context(), api.StreamRead{Feed: feed}) {
		require.NoError(t, err)
		records = append(records, record)
	}
	return records
}

// payloads joins the records' payloads with spaces.
func payloads(records []api.Record) string {
	texts := make([]string, len(records))
	for i, record := range records {
		texts[i] = string(record.Payload)
	}
	return strings.Join(texts, " ")
}

func (tc testCluster) placement(t *testing.T, feed string) api.Placement {
	t.Helper()
	placement, err := tc.Placement(t.Context(), feed)
	require.NoError(t, err)
	return placement
}

// awaitReplicated waits until each range of a Feed has an owner and three equal, voting copies.
func (tc testCluster) awaitReplicated(t *testing.T, feed string) (placement api.Placement) {
	t.Helper()
	eventually(t, func() (err error) {
		placement, err = tc.Placement(t.Context(), feed)
		for _, r := range placement.RangeAssignments {
			lagging := func(c api.Copy) bool { return !c.Voter || c.Records != r.Copies[0].Records }
			if r.Owner == "" || slices.ContainsFunc(r.Copies, lagging) {
				err = errors.Join(err, fmt.Errorf("a range is not fully replicated: %+v", r))
			}
		}
		return err
	})
	return placement
}

func clientOf(t *testing.T, endpoints ...string) testCluster {
	t.Helper()
	c, err := client.New(client.Config{Endpoints: endpoints, APIKey: api.DevelopmentKey})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return testCluster{Client: c, endpoints: endpoints}
}

// withoutRetries is a client that does not retry.
func (tc testCluster) withoutRetries(t *testing.T) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{Endpoints: tc.endpoints, APIKey: api.DevelopmentKey, RetryFor: -1})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}
