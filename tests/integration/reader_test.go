package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// rawSession opens a Reader, and returns what makes its requests.
func (tc testCluster) rawSession(t *testing.T, reader string, capacity int) func() api.InSession {
	open := api.ReaderOpen{RequestID: uuid.New(), Reader: reader, Capacity: capacity}
	session := decodeOK[api.ReaderSession](t, post(t, tc, api.RouteReaderOpen, open))
	return func() api.InSession {
		return api.InSession{RequestID: uuid.New(), Reader: reader, SessionEpoch: session.SessionEpoch}
	}
}

func TestAReadersSessionFollowsTheProtocol(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		cursors := tc.putAll(t, feed, "a b c d e")
		tc.wcl(t, "CREATE READER %[1]s FROM %[1]s", feed)
		fetch := func(request api.ReaderFetch) api.ReaderPage {
			return decodeOK[api.ReaderPage](t, post(t, tc, api.RouteReaderFetch, request))
		}
		noCapacity := api.ReaderOpen{RequestID: uuid.New(), Reader: feed}
		post(t, tc, api.RouteReaderOpen, noCapacity).requireRefused(t, 400, api.InvalidRequest)

		old := tc.rawSession(t, feed, 2)
		first := api.ReaderFetch{InSession: old(), Limit: new(int64(99))}
		require.Equal(t, "a b", payloads(fetch(first).Records))
		first.Limit = new(int64(1))
		require.Equal(t, "a b", payloads(fetch(first).Records), "the same request gives the same page")
		second := fetch(api.ReaderFetch{InSession: old(), AckCursor: cursors[1]})
		require.Equal(t, "c d", payloads(second.Records))
		require.Equal(t, cursors[1], *second.Acknowledged)
		undelivered := api.ReaderAck{InSession: old(), Cursor: cursors[4]}
		post(t, tc, api.RouteReaderAck, undelivered).requireRefused(t, 400, api.InvalidCursor)
		earlier := api.ReaderAck{InSession: old(), Cursor: cursors[0]}
		back := decodeOK[api.ReaderSession](t, post(t, tc, api.RouteReaderAck, earlier))
		require.Equal(t, cursors[1], *back.Acknowledged)
		require.EqualValues(t, 3, *must(tc.DescribeReader(t.Context(), feed))(t).Lag)

		session := tc.rawSession(t, feed, 10)
		post(t, tc, api.RouteReaderFetch, old()).requireRefused(t, 409, api.StaleEpoch)
		require.Equal(t, "c d e", payloads(fetch(api.ReaderFetch{InSession: session()}).Records))
		empty := fetch(api.ReaderFetch{InSession: session(), AckCursor: cursors[4]})
		require.NotNil(t, empty.Records)
		require.Equal(t, cursors[4], *empty.Delivered)
		tc.wcl(t, "SEEK READER %s TO CURSOR %s", feed, cursors[2])
		require.Equal(t, "d e", payloads(fetch(api.ReaderFetch{InSession: session()}).Records))
		decodeOK[api.ReaderSession](t, post(t, tc, api.RouteReaderClose, session()))
		post(t, tc, api.RouteReaderFetch, session()).requireRefused(t, 409, api.StaleEpoch)

		domain, _, _ := strings.Cut(feed, ".")
		want := map[string]uint64{
			"readers":       1,
			"requests":      11,
			"opens":         2,
			"fetches":       6,
			"fetch_records": 9,
			"acks":          1,
			"closes":        1,
		}
		require.Equal(t, want,
			must(tc.ReaderDemand(t.Context()))(t).Domains[domain])
	})
}

func TestAReaderStartsWhereItWasToldWhenItWasCreated(t *testing.T) {
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	var cursors []api.Cursor
	for i, word := range []string{"a", "b", "c"} {
		record := api.Content{Key: []byte(word), Payload: []byte(word), EventTime: new(api.Nanos(i))}
		cursors = append(cursors, tc.put(t, feed, record).Cursor)
	}
	starts := map[string]string{
		"BEGINNING":                    "a b c d",
		"NOW":                          "d",
		"CURSOR " + string(cursors[0]): "b c d",
		"TIMESTAMP 2":                  "c d",
	}
	nameOf := func(start string) string { return feed + strings.ToLower(start[:3]) }
	for start := range starts {
		tc.wcl(t, "CREATE READER %s FROM %s START AT %s", nameOf(start), feed, start)
	}
	tc.putAll(t, feed, "d")
	for start, want := range starts {
		reader := must(tc.OpenReader(t.Context(), client.ReaderConfig{Name: nameOf(start)}))(t)
		require.Equal(t, want, payloads(must(reader.Fetch(t.Context(), 0))(t).Records), start)
	}
	_, err := tc.CreateReader(t.Context(), api.CreateReader{Name: nameOf("NOW"), Feed: feed})
	require.ErrorContains(t, err, "exists")
	_, err = tc.CreateReader(t.Context(), api.CreateReader{Name: nameOf("NOW"), Feed: tc.newFeed(t)})
	require.ErrorIs(t, err, api.NotAllowed)
	require.NotContains(t, err.Error(), "exist")
}

func TestAPageThatCouldNotBeWrittenIsDeliveredAgain(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.put(t, feed, content("k", strings.Repeat("x", 12<<20))) // more than a connection's buffers take
	tc.putAll(t, feed, "b")
	tc.wcl(t, "CREATE READER %[1]s FROM %[1]s", feed)
	session := tc.rawSession(t, feed, 1)

	request := must(http.NewRequest(http.MethodPost, tc.endpoints[0]+api.RouteReaderFetch, jsonOf(t, session())))(t)
	request.Header.Set("Authorization", "Bearer "+api.DevelopmentKey)
	conn := must(net.Dial("tcp", request.URL.Host))(t)
	require.NoError(t, request.Write(conn))
	must(conn.Read(make([]byte, 1)))(t)
	require.NoError(t, conn.Close())

	page := decodeOK[api.ReaderPage](t, post(t, tc, api.RouteReaderFetch, session()))
	require.Equal(t, "k", string(page.Records[0].Key))
}

// lossyTransport drops every other answer to a fetch, after the gateway has written all of it.
type lossyTransport struct{ fetches int }

func (l *lossyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && request.URL.Path == api.RouteReaderFetch {
		l.fetches++
		if l.fetches%2 == 1 {
			_ = answer.Body.Close()
			return nil, errors.New("lost")
		}
	}
	return answer, err
}

func TestTheClientNeverSkipsAPageThatWasLostOnItsWay(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.putAll(t, feed, "a b c")
	c := must(client.New(client.Config{Endpoints: tc.endpoints, Transport: &lossyTransport{}, RetryFor: -1}))(t)
	reader := must(c.OpenReader(t.Context(), client.ReaderConfig{Name: feed, Feed: feed, Capacity: 1}))(t)
	var got []api.Record
	for range 6 {
		page, _ := reader.Fetch(t.Context(), 0)
		got = append(got, page.Records...)
	}
	require.Equal(t, tc.readAll(t, feed), got)
}

// testConsumer is a Consumer that a test takes records and failures from.
type testConsumer struct {
	*testing.T
	handled  chan string
	failures chan error
	stop     func()
}

func (tc testCluster) consume(t *testing.T, cfg client.ConsumerConfig, handle client.Handler[api.Record]) testConsumer {
	r := testConsumer{T: t, handled: make(chan string, 1024), failures: make(chan error, 1024)}
	cfg.OnError = func(err error) { r.failures <- err }
	consumer := must(tc.NewConsumer(t.Context(), cfg, func(ctx context.Context, record api.Record) (err error) {
		if handle != nil {
			err = handle(ctx, record)
		}
		if err == nil {
			r.handled <- string(record.Payload)
		}
		return err
	}))(t)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() { defer close(stopped); consumer.Run(ctx) }()
	r.stop = func() {
		cancel()
		select {
		case <-stopped:
		case <-time.After(time.Minute):
			t.Error("the Consumer has not stopped")
		}
	}
	t.Cleanup(r.stop)
	return r
}

func (r testConsumer) take(n int) string {
	r.Helper()
	words := make([]string, n)
	for i := range words {
		words[i] = receive(r.T, r.handled)
	}
	return strings.Join(words, " ")
}

func TestAnOldSessionIsFencedFromARecreatedWriterOrReader(t *testing.T) {
	tc := oneRange(t)
	ctx := t.Context()
	feed := tc.newFeed(t)
	open := func() (*client.Writer, *client.Reader) {
		writer := must(tc.OpenWriter(ctx, feed, feed))(t)
		reader := must(tc.OpenReader(ctx, client.ReaderConfig{Name: feed, Feed: feed}))(t)
		return writer, reader
	}
	oldWriter, oldReader := open()
	written := must(oldWriter.Append(ctx, content("k", "a")))(t)
	require.Len(t, must(oldReader.Fetch(ctx, 0))(t).Records, 1)
	tc.wcl(t, "DROP WRITER %[1]s; DROP READER %[1]s", feed)
	writer, reader := open()

	_, err := oldWriter.Append(ctx, content("k", "stale"))
	require.ErrorIs(t, err, api.StaleEpoch)
	require.ErrorIs(t, oldReader.Ack(ctx, written.Cursor), api.StaleEpoch)
	must(writer.Append(ctx, content("k", "b")))(t)
	require.Equal(t, "a b", payloads(must(reader.Fetch(ctx, 0))(t).Records))
}

func TestAConsumerOnAReaderRetriesFollowsASeekAndResumes(t *testing.T) {
	tc := manyRanges(t)
	feed := tc.newFeed(t)
	_, err := tc.NewConsumer(t.Context(), client.ConsumerConfig{Reader: feed}, nil)
	require.ErrorIs(t, err, api.NotFound)
	cfg := client.ConsumerConfig{Reader: feed, Feed: feed}
	tries := 0
	broken := errors.New("broken")
	r := tc.consume(t, cfg, func(_ context.Context, record api.Record) error {
		if string(record.Payload) == "b" {
			tries++
			if tries == 1 {
				return broken
			}
		}
		return nil
	})
	cursors := tc.putAll(t, feed, "a b c")
	require.Equal(t, "a b c", r.take(3))
	require.ErrorIs(t, receive(t, r.failures), broken)
	tc.wcl(t, "SEEK READER %s TO CURSOR %s", feed, cursors[1])
	require.Equal(t, "c", r.take(1))
	r.stop()
	row := must(tc.DescribeReader(t.Context(), feed))(t)
	require.False(t, row.SessionActive)
	require.Zero(t, *row.Lag)
	tc.putAll(t, feed, "d")
	require.Equal(t, "d", tc.consume(t, cfg, nil).take(1))
}

func TestTypedFeedsLoadAndSubscribe(t *testing.T) {
	tc := oneRange(t)
	feed := client.NewFeed(tc.Client, tc.newFeed(t), codec.String(), codec.JSON[int]())
	for i := range 3 {
		must(feed.Append(t.Context(), "k", i+1))(t)
	}
	require.Len(t, must(feed.Load(t.Context()))(t), 3)
	for _, cfg := range []client.ConsumerConfig{{Reader: feed.Name()}, {Subscription: feed.Name()}} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		sum := 0
		cfg.OnError = func(error) {}
		require.NoError(t, feed.Subscribe(ctx, cfg, func(_ context.Context, page []client.Record[string, int]) error {
			calls++
			if calls == 1 {
				return errors.New("not yet")
			}
			for _, record := range page {
				sum += record.Value
			}
			cancel()
			return nil
		}))
		cancel()
		require.Equal(t, 6, sum)
	}
	require.Zero(t, *must(tc.DescribeSubscription(t.Context(), feed.Name()))(t).Lag)
}

func TestSearchAndLookupFindSingleRecords(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		feed := tc.newFeed(t)
		p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
		for i := range api.MaxSearchScanned + 1 {
			must(p.Send(t.Context(), client.Message{Key: fmt.Append(nil, i), EventTime: time.Unix(1, 0)}))(t)
		}
		must(p.Flush(t.Context()))(t)
		for i, word := range []string{"x", "y", "z"} {
			tc.put(t, feed, api.Content{
				Key:       []byte("k>>"),
				Payload:   []byte(word),
				EventTime: new(api.Nanos(i)),
				Metadata:  map[string][]byte{"m": []byte(word)},
			})
		}
		url := tc.endpoints[0] + api.RouteRecordSearch + "?feed=" + feed
		found := decodeOK[api.Found](t, httpGet(t, url+"&metadata_key=m"))
		stopped := api.SearchInfo{Scanned: api.MaxSearchScanned, NextAfter: found.NextAfter}
		require.Equal(t, api.Found{Records: []api.Record{}, SearchInfo: stopped}, found)
		found = decodeOK[api.Found](t, httpGet(t, url+"&key_base64=az4+&after="+string(*found.NextAfter)))
		require.Equal(t, api.SearchInfo{Scanned: 4, Exhausted: true}, found.SearchInfo)
		for _, query := range []string{
			"",
			"&metadata_key=",
			"&metadata_value_base64=eA==",
			"&from_event_time_ns=2&to_event_time_ns=1",
			"&key_base64=!",
			"&to_event_time_ns=soon",
		} {
			httpGet(t, url+query).requireRefused(t, 400, api.InvalidRequest)
		}
		for want, search := range map[string]api.Search{
			"x y z": {Key: []byte("k>>"), Limit: 1},
			"y z":   {From: new(api.Nanos(1)), To: new(api.Nanos(2))},
			"y":     {MetadataKey: "m", MetadataValue: []byte("y")},
		} {
			var records []api.Record
			search.Feed = feed
			for record, err := range tc.Search(t.Context(), search) {
				require.NoError(t, err)
				require.Equal(t, record, must(tc.LookupRecord(t.Context(), feed, record.Cursor))(t))
				records = append(records, record)
			}
			require.Equal(t, want, payloads(records))
		}
	})
}
