package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestIdleConnectionsNeitherUseUpFilesNorKeepClientsOut(t *testing.T) {
	const files = 256
	tc := startServiceCluster(t)
	feed := tc.newFeed(t)
	producer := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	require.NoError(t, sendNumbered(t.Context(), producer, 0, 1, false))
	must(producer.Flush(t.Context()))(t)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, tc.endpoints[0]+api.RouteFeedStream,
		strings.NewReader(fmt.Sprintf(`{"feed":%q,"follow":true}`, feed))))(t)
	request.Header.Set("Authorization", "Bearer "+api.DevelopmentKey)
	following, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer following.Body.Close()

	flood := func(p *proctest.Process, port int, says string) {
		require.NoError(t, unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: files, Max: files}, nil))
		for range files + 20 {
			conn := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)))(t)
			t.Cleanup(func() { _ = conn.Close() })
			must(io.WriteString(conn, says))(t)
		}
	}
	// To net/http this request is in progress, for as long as its body does not come.
	flood(tc.gateway, tc.port, "POST /nowhere HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
	flood(tc.gateway, tc.port, "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
	flood(tc.storage[0], tc.port+40, "")

	newcomer := must(connect(tc.endpoints))(t)
	defer newcomer.Close()
	newcomer.put(t, feed, content("k", "from a newcomer"))
	require.Len(t, newcomer.readAll(t, feed), 2)
	newcomer.wcl(t, "SEAL FEED %s", feed)
	require.Contains(t, string(must(io.ReadAll(following.Body))(t)), "from a newcomer", "a stream is not idle")
	for _, p := range []*proctest.Process{tc.gateway, tc.storage[0]} {
		require.NotContains(t, string(must(os.ReadFile(p.LogPath))(t)), "too many open files")
	}
}
