package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/services/control"
)

func TestAFeedSplitsAndMergesOnDemandUnnoticed(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	once := api.FeedAppend{RequestID: uuid.New(), Feed: feed, Content: content("k", "first")}
	first, err := tc.AppendToFeed(t.Context(), once)
	require.NoError(t, err)

	var want []string
	for _, step := range []struct {
		change func(context.Context, string) (api.Reshaped, error)
		ranges int
	}{{tc.SplitFeed, 2}, {tc.SplitFeed, 4}, {tc.MergeFeed, 2}, {tc.MergeFeed, 1}, {tc.MergeFeed, 1}} {
		want = append(want, tc.putNumbered(t, feed, len(want), 8)...)
		reshaped, err := step.change(t.Context(), feed)
		require.NoError(t, err)
		require.Equal(t, step.ranges, reshaped.Ranges)
		require.Len(t, tc.placement(t, feed).RangeMap, step.ranges)
	}
	later := tc.fetchPage(t, api.Fetch{Feed: feed, After: first.Cursor}).Records
	require.Equal(t, strings.Join(want, " "), payloads(later))
	again, err := tc.AppendToFeed(t.Context(), once)
	require.NoError(t, err)
	require.Equal(t, first.Cursor, again.Cursor)

	placement := decodeJSON[api.Placement](t, []byte(tc.wwctl(t, "", "feed", "placement", feed, "--json").ok(t)))
	require.EqualValues(t, 1+len(want), placement.RetainedRecords)
	require.Greater(t, placement.RetainedBytes, placement.Bytes)
	require.NotEmpty(t, placement.EndedRanges)
	require.Contains(t, placement.CommitProofs[0].HeldBy, placement.Owner)
	require.Contains(t, tc.wwctl(t, "", "feed", "split", feed).ok(t), "from 1 to 2")
	require.Contains(t, tc.wwctl(t, "", "feed", "merge", feed).ok(t), "from 2 to 1")

	tc.wcl(t, "SEAL FEED %s", feed)
	_, err = tc.SplitFeed(t.Context(), feed)
	require.ErrorIs(t, err, api.NotAllowed)
}

func TestARetriedScriptSplitsNothingTwice(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	feed := tc.newFeed(t)
	id := uuid.New()
	script := fmt.Sprintf("SPLIT FEED %[1]s; SPLIT FEED %[1]s; MERGE FEED %[1]s", feed)
	var spans [2][]api.RangeSpan
	for i := range spans {
		_, err := tc.ExecuteOnce(t.Context(), id, script)
		require.NoError(t, err)
		spans[i] = tc.placement(t, feed).RangeMap
	}
	require.Len(t, spans[0], 2)
	require.Equal(t, spans[0], spans[1])
	_, err := tc.ExecuteOnce(t.Context(), id, "MERGE FEED "+feed)
	require.ErrorIs(t, err, api.RequestConflict)
}

func TestAHotKeyIsIsolatedReportedAndThenForgotten(t *testing.T) {
	t.Parallel()
	tc := startCluster(t, func(_ int, s *cluster.Services) {
		s.Control.Policy = control.DefaultPolicy()
		s.Control.Policy.SplitBytesPerSecond = 4 << 10
		s.Control.Policy.SplitAfter = 0
		s.Control.Policy.MergeAfter = 3 * time.Second
	})
	feed := tc.newWriter(t)
	hotRecord := content("celebrity", "x")
	p := tc.newProducer(t, client.ProducerConfig{Feed: feed})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sent := make(chan int)
	go func() {
		n := 0
		for pace := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-pace {
			message := client.Message{Key: hotRecord.Key, Payload: hotRecord.Payload}
			if _, err := p.Send(t.Context(), message); err == nil {
				n++
			}
		}
		select {
		case sent <- n:
		case <-t.Context().Done():
		}
	}()

	var hot []api.HotKey
	eventually(t, func() (err error) {
		hot, err = tc.HotKeys(t.Context(), feed)
		isolated := len(hot) == 1 && hot[0].IsolatingBoundary == nil
		return errors.Join(err, errUnless(isolated, "the hot keys are %+v", hot))
	})
	require.Equal(t, client.TokenOf(hotRecord.Key), hot[0].Token)
	require.Equal(t, hot[0].Token[:2], hot[0].RangeStart[:2])
	require.Greater(t, hot[0].ShareBasisPoints, 9000)
	require.Contains(t, tc.wwctl(t, "", "demand", "hot-keys").ok(t), string(hot[0].Token))
	others, err := tc.HotKeys(t.Context(), tc.newFeed(t))
	require.NoError(t, err)
	require.Empty(t, others)

	batches := 0
	eventually(t, func() error {
		batches++
		url := tc.endpoints[0] + api.RouteWriterBatch
		answer := httpPost(t, url, jsonOf(t, api.WriterBatch{Records: []api.WriterAppend{
			{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: content("nobody", "x")},
			{RequestID: uuid.New(), Writer: feed, SessionEpoch: 1, Content: hotRecord},
		}}))
		require.Equal(t, http.StatusOK, answer.status, "%s", answer.body)
		r := decodeJSON[api.BatchResult](t, answer.body)
		onlyHotKeyFlagged := !r.Results[0].Feedback.HotKey && r.Results[1].Feedback.HotKey
		return errUnless(onlyHotKeyFlagged && r.Feedback.RecommendedBatchCount == 8, "the answer is %+v", r)
	})

	split := len(tc.placement(t, feed).RangeMap)
	stop()
	total := <-sent + 2*batches
	_, err = p.Flush(t.Context())
	require.NoError(t, err)
	eventually(t, func() error {
		hot, err := tc.HotKeys(t.Context(), feed)
		ranges := len(tc.placement(t, feed).RangeMap)
		cooled := len(hot) == 0 && ranges < split
		return errors.Join(err, errUnless(cooled, "%d hot keys in %d ranges", len(hot), ranges))
	})
	require.Len(t, tc.readAll(t, feed), total)
}

func TestDemandIsSummedOverTheRiverbed(t *testing.T) {
	t.Parallel()
	tc := manyRanges(t)
	var feed, domain string
	use := func() {
		feed = tc.newFeed(t)
		domain, _, _ = strings.Cut(feed, ".")
		tc.wcl(t, "CREATE FEED %s.idle", domain)
		tc.putNumbered(t, feed, 0, 10)
		for _, endpoint := range tc.endpoints {
			require.Equal(t, http.StatusOK, httpGet(t, endpoint+api.RouteFeedRecords+"?limit=4&feed="+feed).status)
		}
	}
	var term uint64
	var answers []api.FeedDemand
	eventually(t, func() error {
		control, err := tc.ControlStatus(t.Context())
		if err != nil {
			return err
		}
		// Appends are counted afresh by each control leader, so an election takes a fresh Feed.
		if control.CurrentTerm > term {
			term = control.CurrentTerm
			use()
		}
		answers = nil
		for _, endpoint := range tc.endpoints {
			demand := decodeJSON[api.FeedDemand](t, httpGet(t, endpoint+api.RouteFeedDemand).body)
			if sum := demand.Domains[domain]; sum.AppendedRecords != 10 || sum.ReplicatedCommits == 0 ||
				sum.ReplicatedFrames < sum.ReplicatedCommits || sum.ReplicatedWireBytes <= sum.AppendedBytes {
				return fmt.Errorf("the Domain has %+v", sum)
			}
			answers = append(answers, demand)
		}
		return nil
	})
	for _, demand := range answers {
		isOurs := func(row api.FeedDemandRow) bool { return row.Feed == feed }
		row := demand.Feeds[slices.IndexFunc(demand.Feeds, isOurs)]
		counted := []uint64{row.AppendedRecords, row.ReadPages, row.RecordsRead}
		require.Equal(t, []uint64{10, 3, 12}, counted, demand.Scope)
		require.Positive(t, min(row.AppendedBytes, row.ReadBytes))
		require.Equal(t, api.FeedDomainDemand{Feeds: 2, FeedCounters: row.FeedCounters}, demand.Domains[domain])
	}
	require.Contains(t, tc.wwctl(t, "", "demand", "feeds").ok(t), feed)
}
