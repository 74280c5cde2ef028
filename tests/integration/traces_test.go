package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// private is in every key and payload, and must be in no span.
const private = "ada@example.com"

// The ways from an application's span to a commit.
var (
	committed = path("storage:append", "storage:commit")
	byRequest = path("app:work", routeSpans(api.RouteFeedAppend), committed)
	byStream  = path("app:work", "app:send", "gateway:stream batch", committed)
)

func routeSpans(route string) string { return path("app:POST "+route, "gateway:POST "+route) }

// tracedCluster is ten processes that each run one service, and an application, which all report to one collector.
type tracedCluster struct {
	serviceCluster
	*collector
	// app traces, and the cluster's own client does not.
	app    testCluster
	tracer trace.Tracer
}

func startTracedCluster(t *testing.T) (tc tracedCluster) {
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
	t.Setenv("WHITEWATER_LOG_FORMAT", "json")
	t.Setenv("WHITEWATER_GATEWAY_LOG_LEVEL", "debug")
	var providers tracing.Providers
	tc.collector, providers = newCollector(t)
	tc.serviceCluster = startServiceCluster(t)
	tc.start("pipes", "p0")
	for n := range 2 {
		name := fmt.Sprint("i", n)
		addr := fmt.Sprint("127.0.0.1:", tc.port+50+n)
		tc.start("index", name, "--data-dir", filepath.Join(tc.dir, name), "--bind-addr", addr)
	}
	eventually(t, func() error {
		members, err := tc.Members(t.Context())
		if err == nil && len(members) < 7 { // all but control's
			err = fmt.Errorf("only %d members have joined", len(members))
		}
		return err
	})
	provider := providers("app", "test")
	app, err := client.New(client.Config{Endpoints: tc.endpoints, TracerProvider: provider})
	require.NoError(t, err)
	t.Cleanup(app.Close)
	tc.app = testCluster{app, tc.endpoints}
	tc.tracer = provider.Tracer("test")
	return tc
}

// work does something under the root of a new trace.
func (tc tracedCluster) work(t *testing.T, do func(ctx context.Context) error) trace.TraceID {
	t.Helper()
	ctx, span := tc.tracer.Start(t.Context(), "work")
	defer span.End()
	require.NoError(t, do(ctx))
	return span.SpanContext().TraceID()
}

func privateRecord(feed string) api.FeedAppend {
	return api.FeedAppend{
		Feed:            feed,
		RequestID:       uuid.New(),
		WriterSessionID: uuid.New(),
		WriterEpoch:     1,
		Sequence:        1,
		Content:         content(private, private),
	}
}

func (tc tracedCluster) write(t *testing.T, feed string) trace.TraceID {
	return tc.work(t, func(ctx context.Context) error {
		_, err := tc.app.AppendToFeed(ctx, privateRecord(feed))
		return err
	})
}

// awaitBothCopies waits for both copies of a store. One that starts late takes a peer's rows, and applies nothing.
func (tc tracedCluster) awaitBothCopies(t *testing.T, store string) {
	t.Helper()
	eventually(t, func() error {
		copies, err := tc.Copies(t.Context(), api.KindStateStore, store)
		ready := len(copies) == 2 && copies[0].Ready && copies[1].Ready
		return errors.Join(err, errUnless(ready, "the copies are %+v", copies))
	})
}

// runHandler is what an instrumented handler does.
func (tc tracedCluster) runHandler(ctx context.Context) {
	_, span := tc.tracer.Start(ctx, "handler")
	span.End()
}

func TestEachTraceIsOneTreeAcrossProcesses(t *testing.T) {
	tc := startTracedCluster(t)
	t.Run("a request", tc.testRequest)
	t.Run("a stream", tc.testStream)
	t.Run("a client that does not trace", tc.testUntracedClient)
	t.Run("a caller's traceparent", tc.testTraceparent)
	t.Run("a command", tc.testCommand)
	t.Run("a mutation", tc.testMutation)
	t.Run("onward through a Pipe", tc.testPipe)
	t.Run("onward in a page", tc.testPage)
	t.Run("profiles", tc.testProfiles)
	require.True(t, tc.hasReceived("whitewater.records"))
	require.False(t, tc.hasReceived(private), "a span holds a user's key or payload")
}

func (tc tracedCluster) testRequest(t *testing.T) {
	tc.requireTrace(t, tc.write(t, tc.newFeed(t)), outline{byRequest: 1, path(byRequest, "storage:sync"): 3})
}

func (tc tracedCluster) testStream(t *testing.T) {
	p := tc.app.newProducer(t, client.ProducerConfig{Feed: tc.newFeed(t)})
	var senders []trace.TraceID
	for range 100 {
		senders = append(senders, tc.work(t, func(ctx context.Context) error {
			_, err := p.Send(ctx, client.Message{Key: []byte(private), Payload: []byte(private)})
			return err
		}))
	}
	_, err := p.Flush(t.Context())
	require.NoError(t, err)

	// Each sender's trace either holds its batch, or has a link from the one that does.
	var batches map[trace.TraceID]trace.TraceID
	eventually(t, func() error {
		batches = map[trace.TraceID]trace.TraceID{}
		for _, send := range tc.find("app:send") {
			batches[send.trace()] = send.trace()
			for _, link := range send.Links {
				batches[trace.TraceID(link.TraceId)] = send.trace()
			}
		}
		if len(batches) != len(senders) {
			return fmt.Errorf("batches name %d of %d senders", len(batches), len(senders))
		}
		return nil
	})
	for _, sender := range senders {
		tc.requireTrace(t, batches[sender], outline{byStream: 1, path(byStream, "storage:sync"): 3})
	}
}

func (tc tracedCluster) testUntracedClient(t *testing.T) {
	feed := tc.newFeed(t)
	tc.put(t, feed, content(private, private))
	p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	_, err := p.Send(t.Context(), client.Message{Key: []byte(private)})
	require.NoError(t, err)
	_, err = p.Flush(t.Context())
	require.NoError(t, err)

	records := tc.readAll(t, feed)
	require.Len(t, records, 2)
	for i, root := range []string{"gateway:POST " + api.RouteFeedAppend, "gateway:stream batch"} {
		id := trace.SpanContextFromContext(tracing.Under(t.Context(), records[i].Traceparent)).TraceID()
		tc.requireTrace(t, id, outline{path(root, committed, "storage:sync"): 3})
	}
}

func (tc tracedCluster) testTraceparent(t *testing.T) {
	feed := tc.newFeed(t)
	post := func(parent string) {
		url := tc.endpoints[0] + api.RouteFeedAppend
		answer := httpPost(t, url, jsonOf(t, privateRecord(feed)), "traceparent", parent)
		require.Equal(t, http.StatusOK, answer.status)
	}
	const declined = "0af7651916cd43dd8448eb211c80319c"
	post("00-" + declined + "-b7ad6b7169203331-00")
	post("nonsense")
	id := tc.work(t, func(ctx context.Context) error { post(string(tracing.Of(ctx))); return nil })
	tc.requireTrace(t, id, outline{path("app:work", "gateway:POST "+api.RouteFeedAppend, committed, "storage:sync"): 3})

	records := tc.readAll(t, feed)
	require.Empty(t, records[0].Traceparent)
	require.NotEmpty(t, records[1].Traceparent)
	require.Contains(t, records[2].Traceparent, id.String())
	for _, span := range tc.snapshot() {
		require.NotEqual(t, declined, span.trace().String(), span.label)
	}
}

func (tc tracedCluster) testCommand(t *testing.T) {
	id := tc.work(t, func(ctx context.Context) error {
		_, err := tc.app.Execute(ctx, "CREATE DOMAIN traced")
		return err
	})
	executed := path("app:work", routeSpans(api.RouteWCL), "control:execute")
	tc.requireTrace(t, id, outline{
		path(executed, "control:commit", "control:sync"): 3,
		path(executed, "control:push"):                   1,
	})
}

func (tc tracedCluster) testMutation(t *testing.T) {
	name := tc.newFeed(t) + "rows"
	tc.wcl(t, "DEFINE STATESTORE %s", name)
	tc.awaitBothCopies(t, name)
	store := client.NewStore(tc.app.Client, name, codec.String(), codec.String())
	put := func(ctx context.Context) error {
		_, err := store.Put(ctx, private, private, client.IfAbsent())
		return err
	}
	journaled := path("app:work", routeSpans(api.RouteStoreMutate), "index:mutate rows", committed)
	tc.requireTrace(t, tc.work(t, put), outline{path(journaled, "storage:sync"): 3, path(journaled, "index:apply"): 2})

	refused := tc.work(t, func(ctx context.Context) error {
		require.ErrorIs(t, put(ctx), api.ConditionFailed)
		return nil
	})
	eventually(t, func() error {
		for _, span := range tc.find("gateway:POST " + api.RouteStoreMutate) {
			failed := span.Status.GetCode() == otlp.Status_STATUS_CODE_ERROR
			if span.trace() == refused && failed && span.Status.Message == string(api.ConditionFailed) {
				return nil
			}
		}
		return errors.New("no span has the refusal's code")
	})
	log, err := os.ReadFile(tc.gateway.LogPath)
	require.NoError(t, err)
	var logged []string
	for text := range strings.Lines(string(log)) {
		if line := decodeJSON[map[string]any](t, []byte(text)); line["trace_id"] == refused.String() {
			logged = append(logged, fmt.Sprint(line["msg"], ": ", line["code"]))
		}
	}
	require.Equal(t, []string{"refused a request: " + string(api.ConditionFailed)}, logged)
}

func (tc tracedCluster) testPipe(t *testing.T) {
	in := tc.newFeed(t)
	out := tc.newFeed(t)
	// Both are waiting when the Pipe begins, so it takes them as one batch.
	first := tc.write(t, in)
	second := tc.write(t, in)
	tc.wcl(t, "DEFINE STATESTORE %[1]slatest FROM FEED %[1]s", out)
	tc.awaitBothCopies(t, out+"latest")
	tc.wcl(t, "CREATE PIPE %[1]spipe FROM FEED %[1]s TO FEED %[2]s", in, out)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cfg := client.ConsumerConfig{Subscription: out + "work", Feed: out}
	consumer, err := tc.app.NewConsumer(ctx, cfg, func(ctx context.Context, _ api.Record) error {
		tc.runHandler(ctx)
		stop()
		return nil
	})
	require.NoError(t, err)
	consumer.Run(ctx)

	decided := path(byRequest, "pipes:decide")
	output := path(decided, "pipes:carry out", committed)
	tc.requireTrace(t, first, outline{
		path(decided, committed, "storage:sync"):   3,
		path(output, "storage:sync"):               3,
		path(output, "index:apply"):                2,
		path(output, "gateway:deliver"):            1,
		path(output, "app:process", "app:handler"): 1,
	})
	tc.requireTrace(t, second, outline{byRequest: 1})
	tc.requireLink(t, first, "pipes:decide", second, "storage:commit")
}

func (tc tracedCluster) testPage(t *testing.T) {
	feed := tc.newFeed(t)
	untraced := func() {
		unsampled := "00-" + strings.Repeat("1", 32) + "-b7ad6b7169203331-00"
		url := tc.endpoints[0] + api.RouteFeedAppend
		httpPost(t, url, jsonOf(t, privateRecord(feed)), "traceparent", unsampled)
	}
	untraced()
	first := tc.write(t, feed)
	untraced()
	second := tc.write(t, feed)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var page []api.Record
	cfg := client.ConsumerConfig{Reader: feed + "reader", Feed: feed}
	require.NoError(t, tc.app.Subscribe(ctx, cfg, func(ctx context.Context, records []api.Record) error {
		page = records
		tc.runHandler(ctx)
		stop()
		return nil
	}))
	require.Len(t, page, 4)
	for i, record := range tc.readAll(t, feed) {
		require.Equal(t, i%2 == 1, record.Traceparent != "")
		require.Equal(t, record.Traceparent, page[i].Traceparent)
	}
	tc.requireTrace(t, first, outline{path(byRequest, "app:process", "app:handler"): 1})
	tc.requireLink(t, first, "app:process", second, "storage:commit")
}

func (tc tracedCluster) testProfiles(t *testing.T) {
	nodes := map[string]string{"gateway": "g0", "control": "c1", "storage": "s2", "index": "i1", "pipes": "p0"}
	for service, node := range nodes {
		request := api.ProfileRequest{Service: service, Node: node, Kind: api.ProfileGoroutine}
		profile, err := tc.Profile(t.Context(), request)
		require.NoError(t, err)
		for other := range nodes {
			runs := strings.Contains(gunzip(t, profile), "services/"+other+".Run")
			require.Equal(t, other == service, runs, "%s in the profile of %s", other, service)
		}
	}
}
