// Package integration tests whole Riverbeds through their public surface: some in
// this process, and some as real processes that can be killed.
package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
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

// scratch holds what outlives a single test, and cleanups undo it.
var (
	scratch  string
	cleanups = make(chan func() error, 16)
)

func TestMain(m *testing.M) {
	var err error
	scratch, err = os.MkdirTemp("", "whitewater-test-")
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	close(cleanups)
	for cleanup := range cleanups {
		if err := cleanup(); err != nil {
			log.Print("stopping a shared Riverbed: ", err)
			status = 1
		}
	}
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

// testCluster is a running Riverbed and a client for it.
type testCluster struct {
	*client.Client
	endpoints []string
}

func connect(endpoints []string) (testCluster, error) {
	c, err := client.New(client.Config{Endpoints: endpoints})
	return testCluster{c, endpoints}, err
}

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
	return tc, func() error { defer hold.Close(); tc.Close(); return stop() }, err
}

// startCluster starts a Riverbed in this process for one test.
func startCluster(t *testing.T, tune tuneFunc) testCluster {
	t.Helper()
	tc, stop, err := startInProcess(t.TempDir(), tune)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stop()) })
	return tc
}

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

var names atomic.Int64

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

func (tc testCluster) put(t *testing.T, feed string, c api.Content) api.AppendResult {
	t.Helper()
	result, err := tc.AppendToFeed(t.Context(), api.FeedAppend{Feed: feed, Content: c})
	require.NoError(t, err)
	return result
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

func payloads(records []api.Record) string {
	texts := make([]string, len(records))
	for i, record := range records {
		texts[i] = string(record.Payload)
	}
	return strings.Join(texts, " ")
}

type response struct {
	status int
	media  string
	body   []byte
}

// rawRequest sends one HTTP/1.1 request, as the published SDKs do. Headers come in pairs.
func rawRequest(t *testing.T, method, url string, body io.Reader, headers ...string) response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+api.DevelopmentKey)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	return response{answer.StatusCode, answer.Header.Get("Content-Type"), text}
}

func httpGet(t *testing.T, url string, headers ...string) response {
	t.Helper()
	return rawRequest(t, http.MethodGet, url, nil, headers...)
}

func httpPost(t *testing.T, url string, body io.Reader, headers ...string) response {
	t.Helper()
	return rawRequest(t, http.MethodPost, url, body, headers...)
}

func jsonOf[Value any](t *testing.T, value Value) *bytes.Reader {
	t.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return bytes.NewReader(encoded)
}

func decodeJSON[Value any](t *testing.T, data []byte) (value Value) {
	t.Helper()
	require.NoError(t, json.Unmarshal(data, &value), "%.200s", data)
	return value
}

// eventually waits for a condition, far longer than it should take.
func eventually(t *testing.T, condition func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	require.NoError(t, proctest.Until(ctx, condition))
}
