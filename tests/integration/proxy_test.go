package integration

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// nginxConfig is what a site needs around it to run in one directory. It changes nothing of how requests are proxied.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off; gzip on;
	client_body_temp_path body; proxy_temp_path proxy;
	fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
	%s
}`

// startNginx runs the site of docs/deploy.md before a Riverbed, with the given options of its listen directive.
func startNginx(t *testing.T, tc testCluster, options string) client.Config {
	binary, err := exec.LookPath("nginx")
	if err != nil {
		t.Skip("needs nginx: ", err)
	}
	port, hold, err := proctest.ReserveBlock()
	require.NoError(t, err)
	t.Cleanup(func() { _ = hold.Close() })
	dir, addr := t.TempDir(), fmt.Sprint("127.0.0.1:", port)
	cfg := client.Config{Endpoints: []string{addr}}
	renewCertificate(t, filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if options != "" {
		cfg.CAFile = filepath.Join(dir, "tls.crt")
	}

	site := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(readDocs(t, "deploy.md"))[1]
	local := map[string]string{"443 ssl": addr + " " + options, "/etc/whitewater": dir}
	for i, endpoint := range tc.endpoints {
		local[fmt.Sprintf("10.0.0.%d:7070", i+1)] = strings.TrimPrefix(endpoint, "http://")
	}
	for documented, here := range local {
		require.Contains(t, site, documented)
		site = strings.ReplaceAll(site, documented, here)
	}
	config := filepath.Join(dir, "nginx.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, site), 0o600))
	nginx := &proctest.Process{
		Argv: []string{binary, "-p", dir, "-c", config, "-e", "stderr"}, LogPath: filepath.Join(dir, "nginx.log"),
	}
	showLogsOnFailure(t, nginx)
	require.NoError(t, nginx.Start())
	t.Cleanup(nginx.Kill)
	return cfg
}

func TestTheClientWorksThroughNginx(t *testing.T) {
	for name, options := range map[string]string{"as documented": "ssl", "plain": "", "with HTTP/2": "ssl http2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := startNginx(t, manyRanges(t), options)
			tc := through(t, cfg)
			tc.useEveryKindOfCall(t)

			feed := tc.newFeed(t)
			tc.wwctl(t, "a\nb\n", "write", "--lines", "--feed", feed, "--ca-file", cfg.CAFile).ok(t)
			read := tc.wwctl(t, "", "read", "--payload-only", "--feed", feed, "--ca-file", cfg.CAFile)
			require.Equal(t, "a\nb\n", read.ok(t))
			_, err := tc.AppendToFeed(t.Context(),
				api.FeedAppend{Feed: feed, Content: content("k", strings.Repeat("x", 1<<20))})
			require.ErrorIs(t, err, api.TooLarge)
			require.ErrorContains(t, err, "client_max_body_size")
		})
	}
}

// startProxy takes HTTP/2, and passes it on in HTTP/1.1.
func startProxy(t *testing.T, to string, around func(http.Handler) http.Handler) client.Config {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(to))(t))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(around(proxy))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return client.Config{Endpoints: []string{server.URL}}
}

func TestTheClientWorksThroughAProxyThatSpeaksHTTP1ToTheGateway(t *testing.T) {
	t.Parallel()
	asItComes := func(proxy http.Handler) http.Handler { return proxy }
	through(t, startProxy(t, manyRanges(t).endpoints[0], asItComes)).useEveryKindOfCall(t)
}

func TestTheClientWorksThroughAProxyThatHoldsEveryBodyAndLosesAnswers(t *testing.T) {
	t.Parallel()
	var posts atomic.Int64
	holding := func(proxy http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			whole := httptest.NewRecorder()
			proxy.ServeHTTP(whole, r)
			if r.URL.Path == api.RouteProducerStream {
				switch posts.Add(1) % 3 {
				case 1:
					whole.Body.Reset()
					whole.Code = http.StatusBadGateway
				case 2:
					whole.Body.Truncate(whole.Body.Len() / 2)
				}
			}
			maps.Copy(w.Header(), whole.Header())
			w.WriteHeader(whole.Code)
			_, _ = whole.Body.WriteTo(w)
		})
	}
	through(t, startProxy(t, manyRanges(t).endpoints[0], holding)).useEveryKindOfCall(t)
	require.Greater(t, posts.Load(), int64(3))
}

func through(t *testing.T, cfg client.Config) testCluster {
	c := must(client.New(cfg))(t)
	t.Cleanup(c.Close)
	return testCluster{c, c.Endpoints()}
}

// useEveryKindOfCall moves more than a proxy takes in one body, by each way that there is.
func (tc testCluster) useEveryKindOfCall(t *testing.T) {
	const records = 600
	padding := strings.Repeat(".", 4<<10)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	feed := tc.newFeed(t)
	followed := make(chan api.Record, records+2)
	followerEnded := make(chan error, 1)
	go func() {
		defer close(followerEnded)
		for record, err := range tc.Records(ctx, api.StreamRead{Feed: feed, Follow: true}) {
			if err != nil {
				followerEnded <- err
				return
			}
			followed <- record
		}
	}()

	producer := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	for n := range int64(records) {
		m := numbered(n)
		m.Payload = append(m.Payload, padding...)
		must(producer.Send(ctx, m))(t)
	}
	must(producer.Flush(ctx))(t)
	written := tc.readAll(t, feed)
	require.Len(t, written, records)
	requireKeyOrder(t, written)

	for _, want := range written {
		require.Equal(t, want.Cursor, receive(t, followed).Cursor)
	}
	last := tc.put(t, feed, content("k", "a small record is not held back"))
	require.Equal(t, last.Cursor, receive(t, followed).Cursor)

	for _, cfg := range []client.ConsumerConfig{{Reader: feed + ".reader"}, {Subscription: feed + ".workers"}} {
		cfg.Feed = feed
		handled := map[api.Cursor]bool{}
		consuming, done := context.WithTimeout(ctx, longWait)
		consumer := must(tc.NewConsumer(ctx, cfg, func(_ context.Context, record api.Record) error {
			handled[record.Cursor] = true
			if len(handled) == records+1 {
				done()
			}
			return nil
		}))(t)
		consumer.Run(consuming)
		done()
		require.Len(t, handled, records+1)
	}

	tc.wcl(t, "SEAL FEED %s", feed)
	require.NoError(t, receive(t, followerEnded))
	require.Empty(t, followed)

	rows := tc.newStore(t, "").NewUpserter()
	defer rows.Close()
	for n := range records {
		require.NoError(t, rows.Upsert(fmt.Sprint(n), padding))
	}
	require.NoError(t, rows.Flush(ctx))
}
