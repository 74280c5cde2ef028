package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

// awaitStatus waits until `wwctl status` exits with a status and says all of the phrases.
func (tc testCluster) awaitStatus(t *testing.T, status int, phrases ...string) (said string) {
	t.Helper()
	eventually(t, func() error {
		r := tc.wwctl(t, "", "status", "--patience", "300ms", "--api-key", api.DevelopmentKey)
		said = strings.Join(strings.Fields(r.stdout), " ")
		missing := func(phrase string) bool { return !strings.Contains(said, phrase) }
		if r.status != status || slices.ContainsFunc(phrases, missing) {
			return fmt.Errorf("want status %d and %q, but got %d and\n%s%s",
				status, phrases, r.status, r.stdout, r.stderr)
		}
		t.Log("\n" + r.stdout)
		return nil
	})
	return said
}

func TestStatusNamesTheCause(t *testing.T) {
	t.Parallel()
	extra := []harness.Service{harness.Index, harness.Pipes}
	tc := startFaultCluster(t, harness.Config{SmallDisks: true, ExtraServices: extra})
	gateway := clientOf(t, tc.endpoints[0])
	hosts := tc.nodes.Hosts
	gateway.wcl(t, "CREATE DOMAIN shop; CREATE FEED shop.orders; CREATE FEED shop.copy; DEFINE STATESTORE shop.stock")
	order := gateway.put(t, "shop.orders", content("order-1", "paid"))
	gateway.awaitStatus(t, 0, "HEALTHY: 3 nodes are up, with 2 Feeds")

	t.Run("a stuck member", func(t *testing.T) {
		gateway.wcl(t, "CREATE SUBSCRIPTION shop.billing FROM shop.orders")
		gateway.awaitStatus(t, 0, "[note] Subscription shop.billing is", "Nobody is consuming it. 1 record waits")
		member := must(gateway.Join(t.Context(), "shop.billing"))(t)
		lease := must(member.Claim(t.Context(), 10*time.Minute))(t)
		page := must(lease.Fetch(t.Context(), 10, 0))(t)
		gateway.awaitStatus(t, 2, "DEGRADED: A member of Subscription shop.billing is stuck",
			fmt.Sprintf("Member %s has held 1 record", member.ID()))
		patient := must(gateway.Status(t.Context(), time.Hour))(t)
		require.Empty(t, patient.Findings)
		require.Equal(t, uint64(1), patient.Lag)

		for range 3 {
			require.NoError(t, lease.Fail(t.Context(), page, 0))
			lease = must(member.Claim(t.Context(), 10*time.Minute))(t)
			page = must(lease.Fetch(t.Context(), 10, 30*time.Second))(t)
		}
		gateway.awaitStatus(t, 2, "keeps failing", fmt.Sprintf("at Cursor %s has been delivered 3 times", order.Cursor))
		require.NoError(t, lease.Ack(t.Context(), page))
		require.NotContains(t, gateway.awaitStatus(t, 0), "shop.billing")
	})

	t.Run("a failing Pipe", func(t *testing.T) {
		gateway.wcl(t, "SEAL FEED shop.copy; CREATE PIPE shop.mirror FROM FEED shop.orders TO FEED shop.copy")
		gateway.awaitStatus(t, 2, "DEGRADED: Pipe shop.mirror is blocked",
			"shop.copy", "sealed", "1 record waits for it")
		gateway.wcl(t, "DROP PIPE shop.mirror")
		gateway.awaitStatus(t, 0)
	})

	t.Run("a full disk", func(t *testing.T) {
		needIsolation(t)
		require.NoError(t, hosts[0].FillDisk(400<<20))
		gateway.awaitStatus(t, 2, "DEGRADED: The storage disk of node-1 is full", "takes no appends below 512 MiB")

		require.NoError(t, hosts[1].FillDisk(400<<20))
		gateway.awaitStatus(t, 3, "The storage disk of node-2 is full", "for lack of disk space", "shop.orders")
		eventuallyFails(t, api.DiskFull, func() error { // as the status says
			record := api.FeedAppend{Feed: "shop.orders", Content: content("k", "v")}
			_, err := gateway.withoutRetries(t).AppendToFeed(t.Context(), record)
			return err
		})
		require.NoError(t, errors.Join(hosts[0].FreeDisk(), hosts[1].FreeDisk()))
		gateway.awaitStatus(t, 0)
	})

	t.Run("a dead node", func(t *testing.T) {
		hosts[2].Processes().Kill()
		said := gateway.awaitStatus(t, 2, "DEGRADED: Node node-3 is down.",
			"Its control, storage and index services do not answer", "There is no other node to rebuild them on")
		require.Equal(t, 1, strings.Count(said, "[degraded]"), "one cause is named once")
	})

	t.Run("no leader and no majority", func(t *testing.T) {
		hosts[1].Processes().Kill()
		gateway.awaitStatus(t, 3, "Control has no leader",
			"It needs 2 of its 3 voters, and node-2 and node-3 are silent",
			"no majority", "Feeds shop.copy and shop.orders")
		shown := gateway.wwctl(t, "", "-e", "SHOW STATUS", "--api-key", api.DevelopmentKey).ok(t)
		require.Contains(t, shown, "Start control on node-2 and node-3")
	})
}

func TestTopShowsRatesAndLag(t *testing.T) {
	t.Parallel()
	tc := startCluster(t, nil)
	feed := tc.newFeed(t)
	tc.wcl(t, "CREATE READER idle FROM %s", feed)
	tc.put(t, feed, content("k", "first"))
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for ctx.Err() == nil {
			// Errors are ignored: the rates show whether it worked.
			_, _ = tc.AppendToFeed(ctx, api.FeedAppend{Feed: feed, Content: content("k", "v")})
			_, _ = tc.Fetch(ctx, api.Fetch{Feed: feed, Limit: 1})
		}
	})

	var sample render.Sample
	eventually(t, func() error {
		sample = decodeJSON[render.Sample](t, []byte(tc.wwctl(t, "", "top", "--count", "1", "--json").ok(t)))
		if sample.Rates == nil || sample.Rates.AppendedRecords == 0 || sample.Rates.RecordsRead == 0 {
			return fmt.Errorf("no traffic in %+v", sample)
		}
		return nil
	})
	require.Equal(t, []api.FeedRate{{Feed: feed, Rate: sample.Rates.Rate}}, sample.Rates.Feeds)
	require.Equal(t, "idle", sample.Status.Consumers[0].Name)
	require.Positive(t, sample.Status.Consumers[0].WaitedMillis)
	require.Regexp(t, `(?s)Written .* records/s.*\nidle +reader +[1-9]`, tc.wwctl(t, "", "top", "--count", "1").ok(t))

	watcher := tc.withRights(t, "READ ON NAMESPACE *")
	require.Equal(t, 1, must(watcher.Status(t.Context(), 0))(t).Feeds)
	_, err := tc.withRights(t, "MANAGE ON NAMESPACE shop.*").Execute(t.Context(), "SHOW STATUS")
	require.ErrorIs(t, err, api.Unauthorized)
}
