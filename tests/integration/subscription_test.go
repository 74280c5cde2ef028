package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// newSubscription makes a Feed, and a Subscription of the same name.
func (tc testCluster) newSubscription(t *testing.T, clauses string) string {
	feed := tc.newFeed(t)
	tc.wcl(t, "CREATE SUBSCRIPTION %[1]s FROM %[1]s %s", feed, clauses)
	return feed
}

func (tc testCluster) lease(t *testing.T, subscription string) *client.Lease {
	return must(must(tc.Join(t.Context(), subscription))(t).Claim(t.Context(), 0))(t)
}

// drain acknowledges and returns one page.
func (tc testCluster) drain(t *testing.T, subscription string) api.MemberPage {
	lease := tc.lease(t, subscription)
	page := must(lease.Fetch(t.Context(), 256, 0))(t)
	require.NoError(t, lease.Ack(t.Context(), page))
	return page
}

func TestAMembersCallsFollowTheProtocol(t *testing.T) {
	tc := manyRanges(t)
	name := tc.newSubscription(t, "")
	member := uuid.New()
	work := uuid.New()
	request := func() api.MemberRequest {
		return api.MemberRequest{Subscription: name, RequestID: uuid.New(), MemberID: member}
	}
	held := func() api.Held {
		return api.Held{MemberRequest: request(), MemberEpoch: 1, WorkID: work, LeaseEpoch: 1}
	}
	claim := func(epoch uint64, ticks int) response {
		body := api.MemberClaim{MemberRequest: request(), MemberEpoch: epoch, WorkID: work, LeaseTicks: &ticks}
		return post(t, tc, api.RouteMemberClaim, body)
	}
	fetch := func(limit int64) api.MemberPage {
		body := api.MemberFetch{Held: held(), Limit: &limit}
		return decodeOK[api.MemberPage](t, post(t, tc, api.RouteMemberFetch, body))
	}
	seek := api.SubscriptionSeek{Subscription: name, RequestID: uuid.New(), Position: "Beginning"}
	progress := func() api.SubscriptionProgress {
		url := tc.endpoints[0] + api.RouteSubscriptionProgress + "?name=" + name
		return decodeOK[api.SubscriptionProgress](t, httpGet(t, url))
	}
	post(t, tc, api.RouteSubscriptionSeek, seek).requireRefused(t, 409, api.Conflict)
	require.Nil(t, progress().Committed)

	join := request()
	for range 2 {
		require.EqualValues(t, 1, *decodeOK[api.MemberState](t, post(t, tc, api.RouteMemberJoin, join)).MemberEpoch)
	}
	claim(1, 0).requireRefused(t, 400, api.InvalidRequest)
	claim(2, 30).requireRefused(t, 409, api.StaleLease)
	state := decodeOK[api.MemberState](t, claim(1, 30))
	require.Equal(t, state.Tick+30, state.Lease.ExpiresAtTick)
	require.Equal(t, *state.Lease, must(tc.MemberCalls().State(t.Context(), name))(t).Leases[work])
	post(t, tc, api.RouteSubscriptionSeek, seek).requireRefused(t, 409, api.Conflict)
	empty := fetch(8)
	require.Nil(t, empty.Cursor)
	require.NotEmpty(t, empty.Positions)
	emptyAck := api.MemberAck{Held: held(), Positions: empty.Positions}
	decodeOK[api.MemberState](t, post(t, tc, api.RouteMemberAck, emptyAck))

	cursors := tc.putAll(t, name, "a b c a2")
	decodeOK[api.MemberState](t, claim(1, 30))
	page := fetch(2)
	require.Equal(t, "a b", payloads(page.Records))
	require.Equal(t, page.Records, fetch(2).Records)
	require.Equal(t, "a b c a2", payloads(fetch(8).Records))
	noPositions := api.MemberAck{Held: held(), Cursor: *page.Cursor}
	post(t, tc, api.RouteMemberAck, noPositions).requireRefused(t, 400, api.InvalidRequest)
	wrongPositions := api.MemberAck{Held: held(), Cursor: *page.Cursor, Positions: map[string]string{"x": "y"}}
	post(t, tc, api.RouteMemberAck, wrongPositions).requireRefused(t, 400, api.InvalidRequest)
	key := page.Records[0].Source.FeedID.String()
	ack := api.MemberAck{
		Held:       held(),
		Cursor:     *page.Cursor,
		Positions:  page.Positions,
		Quarantine: map[string][]api.Cursor{key: cursors[:1]},
	}
	for range 2 {
		require.Nil(t, decodeOK[api.MemberState](t, post(t, tc, api.RouteMemberAck, ack)).Lease)
	}
	report := progress()
	require.EqualValues(t, 2, report.Lag.RecordsBehind)
	require.Equal(t, cursors[1], *report.Committed.Cursor)
	require.Equal(t, cursors[:1], report.Committed.Quarantined[key])
	require.Len(t, report.Replicas, 3)
	require.Contains(t, report.Assignment.Replicas, report.Assignment.Owner)

	sought := decodeOK[api.Sought](t, post(t, tc, api.RouteSubscriptionSeek, seek))
	require.Equal(t, sought, decodeOK[api.Sought](t, post(t, tc, api.RouteSubscriptionSeek, seek)))
	seek.Position = api.StartNow
	post(t, tc, api.RouteSubscriptionSeek, seek).requireRefused(t, 409, api.RequestConflict)
	all := tc.drain(t, name).Records
	require.Equal(t, tc.readAll(t, name), all)
	tc.wcl(t, "SEEK SUBSCRIPTION %s TO TIMESTAMP %d", name, all[2].IngestTime)
	require.Equal(t, "c a2", payloads(tc.drain(t, name).Records))
	require.Len(t, must(tc.Quarantine(t.Context(), name))(t), 1)

	domain, _, _ := strings.Cut(name, ".")
	require.Equal(t, map[string]uint64{
		"subscriptions": 1, "requests": 19, "joins": 3, "claims": 4, "renews": 0,
		"releases": 0, "transfers": 0, "fetches": 6, "fetch_records": 10,
		"acks": 4, "ack_ranges": 3, "quarantined_records": 1, "released_quarantined_records": 0,
		"seeks": 2, "members_active": 3,
	}, must(tc.SubscriptionDemand(t.Context()))(t).Domains[domain])
}

func TestMembersGetDisjointKeysAndInheritThoseOfOneThatDied(t *testing.T) {
	onOneAndManyRanges(t, func(t *testing.T, tc testCluster) {
		name := tc.newSubscription(t, "")
		tc.putAll(t, name, "a1 b1 a2 b2")
		live := tc.lease(t, name)
		dead := must(must(tc.Join(t.Context(), name))(t).Claim(t.Context(), 2*time.Second))(t)
		abandoned := must(dead.Fetch(t.Context(), 64, 0))(t)
		require.Equal(t, "a1 a2", payloads(abandoned.Records))
		page := must(live.Fetch(t.Context(), 64, 0))(t)
		require.Equal(t, "b1 b2", payloads(page.Records))
		require.NoError(t, live.Ack(t.Context(), page))
		require.Equal(t, "a1 a2", tc.consume(t, client.ConsumerConfig{Subscription: name}, nil).take(2))
		require.ErrorIs(t, dead.Ack(t.Context(), abandoned), api.StaleLease)
	})
}

func TestAConsumerKeepsItsLeaseWhileItWorksAndGivesUpOneThatIsStuck(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	name := tc.newSubscription(t, "")
	tc.putAll(t, name, "a")
	began := make(chan time.Time, 1)
	// It stays stuck until the other has the record. Once free, it would have as good a claim to the retry.
	hanging, free := context.WithCancel(t.Context())
	defer free()
	cfg := client.ConsumerConfig{Subscription: name, Lease: 3 * time.Second, MaxHandleTime: 3500 * time.Millisecond}
	stuck := tc.consume(t, cfg, func(ctx context.Context, _ api.Record) error {
		began <- time.Now()
		<-ctx.Done()
		<-hanging.Done()
		return ctx.Err()
	})
	since := receive(t, began)
	require.Equal(t, "a", tc.consume(t, cfg, nil).take(1))
	require.Greater(t, time.Since(since), cfg.MaxHandleTime)
	free()
	require.ErrorContains(t, receive(t, stuck.failures), "MaxHandleTime")
}

func TestARecordThatHangsItsHandlerUsesUpTheRetryBudget(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	name := tc.newSubscription(t, "MAX DELIVERY ATTEMPTS 1")
	tc.putAll(t, name, "a1 a2")
	cfg := client.ConsumerConfig{Subscription: name, Lease: 3 * time.Second, MaxHandleTime: 500 * time.Millisecond}
	r := tc.consume(t, cfg, func(ctx context.Context, record api.Record) error {
		if string(record.Payload) == "a1" {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	require.Equal(t, "a2", r.take(1))
	require.Len(t, must(tc.Quarantine(t.Context(), name))(t), 1)
}

func TestAStoppingConsumerAcknowledgesACallHoweverLongThatTakes(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	name := tc.newSubscription(t, "")
	tc.putAll(t, name, "a")
	entered := make(chan struct{})
	finish := make(chan struct{})
	var stopping sync.WaitGroup
	configs := []client.ConsumerConfig{
		{Reader: name, Feed: name},
		{Subscription: name, Lease: 3 * time.Second},
	}
	for _, cfg := range configs {
		r := tc.consume(t, cfg, func(context.Context, api.Record) error {
			entered <- struct{}{}
			select {
			case <-finish:
			case <-t.Context().Done():
			}
			return nil
		})
		receive(t, entered)
		stopping.Go(r.stop)
	}
	domain, _, _ := strings.Cut(name, ".")
	eventually(t, func() error {
		// One a second, for longer than a stop gives its last calls.
		if renews := must(tc.SubscriptionDemand(t.Context()))(t).Domains[domain]["renews"]; renews < 7 {
			return fmt.Errorf("the lease was renewed %d times", renews)
		}
		return nil
	})
	close(finish)
	stopping.Wait()
	require.NotNil(t, must(tc.DescribeReader(t.Context(), name))(t).Acknowledged)
	require.Empty(t, tc.drain(t, name).Records)
}

func TestAPoisonRecordIsSetAsideAloneAndCanBeDeliveredAgain(t *testing.T) {
	for then, want := range map[string][2]string{
		"QUARANTINE": {"a1 b1 a3", "a2"},
		"HOLD":       {"a1 b1", "a2 a3"},
		"SKIP":       {"a1 b1 a3", ""},
	} {
		t.Run(then, func(t *testing.T) {
			tc := manyRanges(t)
			name := tc.newSubscription(t, "MAX DELIVERY ATTEMPTS 2 THEN "+then)
			tc.putAll(t, name, "a1 a2 b1 a3")
			var tries atomic.Int64
			cfg := client.ConsumerConfig{Subscription: name}
			r := tc.consume(t, cfg, func(_ context.Context, record api.Record) error {
				if string(record.Payload) == "a2" && tries.Add(1) <= 2 {
					return errors.New("poison")
				}
				return nil
			})
			require.IsType(t, &client.HandlerError{}, receive(t, r.failures))
			require.IsType(t, &client.HandlerError{}, receive(t, r.failures))
			require.IsType(t, &client.ExhaustedError{}, receive(t, r.failures))
			tc.putAll(t, name, "c1")
			delivered := strings.Fields(want[0] + " c1")
			require.ElementsMatch(t, delivered, strings.Fields(r.take(len(delivered))))
			require.Contains(t, tc.wwctl(t, "", "quarantine", "list", name).ok(t), strings.ToLower(then))
			require.Equal(t, "a2\n", tc.wwctl(t, "", "quarantine", "read", name, "--payload-only").ok(t))
			require.Empty(t, r.handled)
			tc.wwctl(t, "", "quarantine", "redeliver", name, "--all").ok(t)
			require.Equal(t, want[1], r.take(len(strings.Fields(want[1]))))
			tc.putAll(t, name, "a4")
			require.Equal(t, "a4", r.take(1))
			r.stop()
			row := must(tc.DescribeSubscription(t.Context(), name))(t)
			require.Zero(t, row.Quarantined)
			require.Zero(t, *row.Lag)
		})
	}
}

func TestASubscriptionToADomainDeliversItsLaterFeedsToo(t *testing.T) {
	tc := manyRanges(t)
	first := tc.newFeed(t)
	elsewhere := tc.newFeed(t)
	domain, _, _ := strings.Cut(first, ".")
	name := domain + ".all"
	tc.putAll(t, first, "old")
	tc.wcl(t, "CREATE SUBSCRIPTION %s FROM DOMAIN %s START AT NOW; CREATE FEED %[2]s.second", name, domain)
	tc.putAll(t, domain+".second", "early")
	require.Equal(t, "early", payloads(tc.drain(t, name).Records))
	tc.putAll(t, first, "a")
	tc.putAll(t, domain+".second", "b")
	newest := []api.Record{tc.readAll(t, first)[1], tc.readAll(t, domain+".second")[1]}
	require.ElementsMatch(t, newest, tc.drain(t, name).Records)

	tc.putAll(t, first, "left")
	tc.wcl(t, "RENAME FEED %s TO %s.moved", first, elsewhere)
	tc.putAll(t, elsewhere+".moved", "gone")
	r := tc.consume(t, client.ConsumerConfig{Subscription: name}, nil)
	require.Equal(t, "left", r.take(1))
	tc.wcl(t, "CREATE FEED %s.third", domain)
	tc.putAll(t, domain+".third", "new")
	require.Equal(t, "new", r.take(1))
	r.stop()
	row := must(tc.DescribeSubscription(t.Context(), name))(t)
	require.Zero(t, *row.Lag)
	require.Len(t, row.MemberFeeds, 3)
	require.Equal(t, "draining", row.MemberFeeds[2].State)
	require.ErrorContains(t, tc.Drop(t.Context(), api.KindFeed, domain+".third"), "still has Subscriptions")
	_, err := tc.Execute(t.Context(), fmt.Sprintf("SEEK SUBSCRIPTION %s TO NOW ON FEED %s", name, elsewhere))
	require.ErrorIs(t, err, api.Conflict)

	_, err = tc.withRights(t, "READ ON NAMESPACE "+domain+".third").Join(t.Context(), name)
	require.ErrorIs(t, err, api.Unauthorized)
	key := tc.withRights(t, "READ ON NAMESPACE "+domain+".*")
	must(key.Join(t.Context(), name))(t)
	tc.wcl(t, "DENY READ ON NAMESPACE %s.third TO ROLE %s", domain, key.name)
	_, err = key.Join(t.Context(), name)
	require.ErrorIs(t, err, api.Unauthorized)
}

func TestConsumersGoOnThroughASplitAndAMerge(t *testing.T) {
	t.Parallel()
	tc := oneRange(t)
	name := tc.newSubscription(t, "")
	reader := tc.consume(t, client.ConsumerConfig{Reader: name, Feed: name}, nil)
	member := tc.consume(t, client.ConsumerConfig{Subscription: name}, nil)
	tc.wcl(t, "CREATE SUBSCRIPTION %[1]s.late FROM %[1]s", name)
	for i, statement := range []string{"DESCRIBE", "SPLIT", "MERGE"} {
		tc.wcl(t, "%s FEED %s", statement, name)
		words := fmt.Sprintf("a%[1]d b%[1]d c%[1]d d%[1]d", i)
		tc.putAll(t, name, words)
		require.Equal(t, words, reader.take(4))
		require.Equal(t, words, member.take(4))
	}
	require.EqualValues(t, 12, *must(tc.DescribeSubscription(t.Context(), name+".late"))(t).Lag)
	require.Equal(t, tc.readAll(t, name), tc.drain(t, name+".late").Records)
}

func TestWhatExpiryOvertakesGoesOnFromTheEarliestRecordAndSaysSo(t *testing.T) {
	t.Parallel()
	tc := manyRanges(t)
	name := tc.newSubscription(t, "")
	tc.wcl(t, "CREATE READER %[1]s FROM %[1]s", name)
	tc.drain(t, name)
	tc.putAll(t, name, "a b c")
	lost := tc.readAll(t, name)[2].IngestTime
	tc.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1ms", name)
	eventually(t, func() error {
		if row, err := tc.DescribeReader(t.Context(), name); err != nil || row.Gap == nil || row.Gap.Through != lost {
			return errors.Join(err, errors.New("not all has expired"))
		}
		return nil
	})
	tc.wcl(t, "DROP HISTORY POLICY ON FEED %[1]s; CREATE READER %[1]s.new FROM %[1]s", name)
	tc.putAll(t, name, "d")
	for _, cfg := range []client.ConsumerConfig{{Reader: name}, {Subscription: name}} {
		r := tc.consume(t, cfg, nil)
		require.Equal(t, "d", r.take(1))
		var gap *client.GapError
		require.ErrorAs(t, receive(t, r.failures), &gap)
		require.Equal(t, lost, gap.Through)
	}
	require.Equal(t, lost, must(tc.DescribeSubscription(t.Context(), name))(t).Gap.Through)
	require.Nil(t, must(tc.DescribeReader(t.Context(), name+".new"))(t).Gap)
}

func TestWwctlConsumesEachRecordOnceAcrossRuns(t *testing.T) {
	tc := oneRange(t)
	feed := tc.newFeed(t)
	tc.putAll(t, feed, "a b c")
	for _, kind := range []string{"reader", "subscription"} {
		consume := []string{"consume", "--" + kind, feed, "--payload-only"}
		require.Contains(t, tc.wwctl(t, "", consume...).stderr, "not found")
		require.Equal(t, "a\nb\n", tc.wwctl(t, "", append(consume, "--feed", feed, "--limit", "2")...).ok(t))
		require.Regexp(t, `lag\W+1\b`, tc.wwctl(t, "", "-e", "DESCRIBE "+kind+" "+feed).ok(t))
		require.Equal(t, "c\n", tc.wwctl(t, "", append(consume, "--limit", "1")...).ok(t))
		require.Empty(t, tc.wwctl(t, "", append(consume, "--idle", "50ms")...).ok(t))
	}
}
