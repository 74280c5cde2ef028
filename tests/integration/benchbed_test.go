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
	"github.com/whitewater-go/whitewater/tests/integration/rig"
)

// benchBed is a Riverbed of separate processes on real disks, a Feed, and a client of one gateway.
type benchBed struct {
	*client.Client
	nodes *rig.Riverbed
	feed  string
}

func newBenchBed(b *testing.B) benchBed {
	require.NoError(b, build())
	nodes, err := rig.New(rig.Config{Binary: proctest.Binary(scratch, "whitewater"), Dir: b.TempDir()})
	require.NoError(b, err)
	b.Cleanup(nodes.Close)
	require.NoError(b, nodes.Start(b.Context()))
	g := benchBed{nodes: nodes, feed: "bench.events"}
	g.use(b, 0)
	g.run(b, "CREATE DOMAIN bench; CREATE FEED bench.events")
	return g
}

func (g *benchBed) use(b *testing.B, gateway int) {
	var err error
	g.Client, err = client.New(client.Config{Endpoints: g.nodes.Endpoints()[gateway : gateway+1], APIKey: api.DevelopmentKey})
	require.NoError(b, err)
	b.Cleanup(g.Close)
}

func (g benchBed) run(b *testing.B, format string, args ...any) {
	_, err := g.Execute(b.Context(), fmt.Sprintf(format, args...))
	require.NoError(b, err)
}

func procFile(b *testing.B, p *rig.Process, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), name))
	if err != nil {
		b.Skip("needs Linux's /proc")
	}
	return string(text)
}

// memoryMiB adds up a field of each process's status, such as RssAnon.
func memoryMiB(b *testing.B, g rig.Group, field string) (total float64) {
	for _, p := range g {
		kib, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(procFile(b, p, "status"))[1], 64)
		require.NoError(b, err)
		total += kib / 1024
	}
	return total
}

// cpuTime adds up what the processes have used so far.
func cpuTime(b *testing.B, g rig.Group) (total time.Duration) {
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
