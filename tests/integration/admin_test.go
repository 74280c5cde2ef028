package integration

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestAChangeIsSeenByTheNextCallOnAnotherGateway(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	for i := range 1000 {
		renamed := fmt.Sprint(feed, i)
		previous := feed
		if i > 0 {
			previous = fmt.Sprint(feed, i-1)
		}
		script := api.Script{Script: fmt.Sprintf("RENAME FEED %s TO %s", previous, renamed)}
		require.Equal(t, http.StatusOK, httpPost(t, tc.endpoints[i%3]+api.RouteWCL, jsonOf(t, script)).status)
		// A gateway that lags would still serve the old name, and would see no cause to refresh.
		other := tc.endpoints[(i+1)%3] + api.RouteFeedRecords + "?feed="
		require.Equal(t, http.StatusBadRequest, httpGet(t, other+previous).status, "change %d", i)
		require.Equal(t, http.StatusOK, httpGet(t, other+renamed).status, "change %d", i)
	}
}

func TestARequestIdRepeatsItsResultsAndFitsNoOtherBody(t *testing.T) {
	tc := oneRange(t)
	writer := tc.newWriter(t)
	id := uuid.New()
	script := fmt.Sprintf("OPEN WRITER SESSION %[1]s; OPEN WRITER SESSION %[1]s", writer)
	first, err := tc.ExecuteOnce(t.Context(), id, script)
	require.NoError(t, err)
	again, err := tc.ExecuteOnce(t.Context(), id, script)
	require.NoError(t, err)
	require.Equal(t, first, again)

	longer := api.Script{RequestID: id, Script: script + "; DROP WRITER " + writer}
	require.Equal(t, http.StatusConflict, httpPost(t, tc.endpoints[0]+api.RouteWCL, jsonOf(t, longer)).status)
	described, err := tc.DescribeWriter(t.Context(), writer)
	require.NoError(t, err)
	require.EqualValues(t, 3, described.SessionEpoch)
}

func TestAuditEventsSayWhoDidWhatAndWhoWasDenied(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	app := tc.withRights(t, "WRITE ON NAMESPACE "+feed)
	app.wcl(t, "CREATE WRITER %[1]s TO %[1]s", feed)
	_, err := app.Execute(t.Context(), "DROP FEED "+feed)
	require.ErrorIs(t, err, api.Unauthorized)

	var events []api.AuditEvent
	for after, last := "", uint64(0); len(events) < 3; {
		result := tc.wcl(t, "SHOW AUDIT EVENTS LIMIT 2 %s", after).Results[0]
		for _, e := range decodeJSON[[]api.AuditEvent](t, result.Data) {
			require.True(t, last == 0 || e.Seq == last-1, "%d follows %d", e.Seq, last)
			last = e.Seq
			if e.Target != nil && *e.Target == feed {
				events = append(events, e)
			}
		}
		after = "AFTER " + result.Next
	}
	var told []string
	for _, e := range events {
		told = append(told, fmt.Sprint(e.Action, " ", e.Actor.Kind, " ", e.Actor.Name, " ", e.Outcome.Status))
	}
	want := []string{
		"drop api_key " + app.name + " refused",
		"create_writer api_key " + app.name + " committed",
		"create_feed bootstrap_key  committed",
	}
	require.Equal(t, want, told)
}

// startClusterWithFeeds runs in processes of its own, so that it shares no heap with another.
func startClusterWithFeeds(b *testing.B, feeds int) testCluster {
	require.NoError(b, build())
	processes, err := proctest.NewCluster(proctest.Binary(scratch, "whitewater"), b.TempDir())
	require.NoError(b, err)
	b.Cleanup(processes.Close)
	require.NoError(b, processes.Start(b.Context()))
	riverbed, err := connect(processes.Endpoints)
	require.NoError(b, err)
	b.Cleanup(riverbed.Close)
	_, err = riverbed.CreateDomain(b.Context(), api.CreateDomain{Name: "d"})
	require.NoError(b, err)
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range feeds {
		creating.Go(func() error {
			_, err := riverbed.CreateFeed(b.Context(), api.CreateFeed{Name: fmt.Sprint("d.f", i)})
			return err
		})
	}
	require.NoError(b, creating.Wait())
	return riverbed
}

// BenchmarkOneMoreCommand takes turns on a catalog of 100 Feeds and one of 10,000.
func BenchmarkOneMoreCommand(b *testing.B) {
	beds := []testCluster{startClusterWithFeeds(b, 100), startClusterWithFeeds(b, 10_000)}
	steps := []api.Command{
		api.CreateFeed{Name: "d.more"},
		api.Describe{Kind: api.KindFeed, Name: "d.more"},
		api.Drop{Kind: api.KindFeed, Name: "d.more"},
	}
	var took [3][2][]time.Duration
	for b.Loop() {
		for size, riverbed := range beds {
			for step, command := range steps {
				began := time.Now()
				_, err := client.RunOne[api.Feed](b.Context(), riverbed.Client, command)
				require.NoError(b, err)
				took[step][size] = append(took[step][size], time.Since(began))
			}
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	for step, command := range steps {
		b.ReportMetric(median(took[step][0]), command.Tag()+"-ms@100")
		b.ReportMetric(median(took[step][1])/median(took[step][0]), command.Tag()+"-ratio")
	}
}
