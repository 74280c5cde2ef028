package integration

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// untilDone writes nothing once ctx has ended, though its connection may take a moment to close.
type untilDone struct {
	ctx context.Context
	to  io.Writer
}

func (w untilDone) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

// forwardBus gives an address that leads to a voter's bus until ctx ends.
func forwardBus(ctx context.Context, t *testing.T, to process.Voter) process.Voter {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	forward := func(from, to net.Conn) {
		context.AfterFunc(ctx, func() { _ = from.Close() })
		_, _ = io.Copy(untilDone{ctx, to}, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", to.BusAddr())
			if err != nil {
				_ = near.Close()
				continue
			}
			go forward(near, far)
			go forward(far, near)
		}
	}()
	via := to
	via.Port += listener.Addr().(*net.TCPAddr).Port - to.BusPort()
	return via
}

func TestARevocationReachesAGatewayThatHasLostControl(t *testing.T) {
	t.Parallel()
	linked, cut := context.WithCancel(t.Context())
	defer cut()
	tc := startCluster(t, func(n int, services *cluster.Services) {
		if n == 3 {
			services.Gateway.Voters = []process.Voter{forwardBus(linked, t, services.Gateway.Voters[0])}
		}
	})
	near, outpost := clientOf(t, tc.endpoints[0]), clientOf(t, tc.endpoints[2])
	feed := near.newFeed(t)
	good := near.withRights(t, "READ, WRITE ON NAMESPACE "+feed)
	former := near.withRights(t, "READ ON NAMESPACE "+feed)
	read := func(secret string) error {
		answer := httpGet(t, outpost.endpoints[0]+api.RouteFeedRecords+"?feed="+feed, "Authorization", "Bearer "+secret)
		return errUnless(answer.status == http.StatusOK, "status %d", answer.status)
	}
	require.NoError(t, read(former.secret))

	cut()
	// Any other gateway that is slow to confirm is rightly named too.
	require.Contains(t, must(near.RevokeKey(t.Context(), former.name))(t).Unheard, "node-3")
	eventually(t, func() error {
		err := read(former.secret)
		return errUnless(err != nil && err.Error() == "status 401", "the key is not refused yet: %v", err)
	})

	served := outpost.withSecret(t, good.secret)
	served.put(t, feed, content("k", "after"))
	require.Equal(t, "after", payloads(served.readAll(t, feed)))
}

func TestChangesOutsideTheCatalogAreAudited(t *testing.T) {
	tc := oneRange(t)
	d := tc.newDomain(t, "CREATE SUBSCRIPTION @.tally FROM @.in")
	d.run("SEEK SUBSCRIPTION @.tally TO BEGINNING; DISCARD ALL FOR SUBSCRIPTION @.tally")

	var told []string
	for _, e := range slices.Backward(must(tc.AuditEvents(t.Context(), 1000))(t)) {
		if e.Target != nil && *e.Target == d.name("@.tally") {
			told = append(told, fmt.Sprint(e.Action, " ", e.Actor.Kind, " ", e.Outcome.Status))
			require.Equal(t, e.Action == "release_quarantine", strings.Contains(*e.Detail, `"discard":true`))
		}
	}
	require.Equal(t, []string{
		"create_subscription bootstrap_key committed",
		"seek_subscription bootstrap_key started", "seek_subscription bootstrap_key committed",
		"release_quarantine bootstrap_key started", "release_quarantine bootstrap_key committed",
	}, told)
}
