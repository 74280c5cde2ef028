//go:build unix

package integration

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// benchCluster is a Riverbed of separate processes on real disks, a Feed, and a client of one gateway.
type benchCluster struct {
	*client.Client
	nodes *harness.Cluster
	feed  string
}

func startBenchCluster(b *testing.B) benchCluster {
	require.NoError(b, build())
	nodes, err := harness.New(harness.Config{Binary: proctest.Binary(scratch, "whitewater"), Dir: b.TempDir()})
	require.NoError(b, err)
	b.Cleanup(nodes.Close)
	require.NoError(b, nodes.Start(b.Context()))
	bc := benchCluster{nodes: nodes, feed: "bench.events"}
	bc.use(b, 0)
	bc.run(b, "CREATE DOMAIN bench; CREATE FEED bench.events")
	return bc
}

func (bc *benchCluster) use(b *testing.B, gateway int) {
	var err error
	endpoints := bc.nodes.Endpoints()[gateway : gateway+1]
	bc.Client, err = client.New(client.Config{Endpoints: endpoints, APIKey: api.DevelopmentKey})
	require.NoError(b, err)
	b.Cleanup(bc.Close)
}

func (bc benchCluster) run(b *testing.B, format string, args ...any) {
	_, err := bc.Execute(b.Context(), fmt.Sprintf(format, args...))
	require.NoError(b, err)
}

func procFile(b *testing.B, p *harness.Process, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), name))
	if err != nil {
		b.Skip("needs Linux's /proc")
	}
	return string(text)
}

// memoryMiB adds up a field of each process's status, such as RssAnon.
func memoryMiB(b *testing.B, g harness.Group, field string) (total float64) {
	for _, p := range g {
		match := regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(procFile(b, p, "status"))
		kib, err := strconv.ParseFloat(match[1], 64)
		require.NoError(b, err)
		total += kib / 1024
	}
	return total
}

// cpuTime adds up what the processes have used so far.
func cpuTime(b *testing.B, g harness.Group) (total time.Duration) {
	const userField, tick = 13, 10 * time.Millisecond
	for _, p := range g {
		for _, field := range strings.Fields(procFile(b, p, "stat"))[userField : userField+2] {
			ticks, err := strconv.Atoi(field)
			require.NoError(b, err)
			total += time.Duration(ticks) * tick
		}
	}
	return total
}
