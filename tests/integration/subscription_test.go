package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
func (b bed) newSubscription(t *testing.T, clauses string) string {
	feed := b.newFeed(t)
	b.wcl(t, "CREATE SUBSCRIPTION %[1]s FROM %[1]s %s", feed, clauses)
	return feed
}

func (b bed) lease(t *testing.T, subscription string) *client.Lease {
	return yields(yields(b.Join(t.Context(), subscription))(t).Claim(t.Context(), 0))(t)
}

// drain acknowledges and returns one page.
func (b bed) drain(t *testing.T, subscription string) api.MemberPage {
	lease := b.lease(t, subscription)
	page := yields(lease.Fetch(t.Context(), 256, 0))(t)
	require.NoError(t, lease.Ack(t.Context(), page))
	return page
}

func TestAMembersCallsFollowTheProtocol(t *testing.T) {
	b := manyRanges(t)
	name, member, work := b.newSubscription(t, ""), uuid.New(), uuid.New()
	request := func() api.MemberRequest {
		return api.MemberRequest{Subscription: name, RequestID: uuid.New(), MemberID: member}
	}
	held := func() api.Held {
		return api.Held{MemberRequest: request(), MemberEpoch: 1, WorkID: work, LeaseEpoch: 1}
	}
	claim := func(epoch uint64, ticks int) response {
		return post(t, b, api.RouteMemberClaim, api.MemberClaim{MemberRequest: request(), MemberEpoch: epoch, WorkID: work, LeaseTicks: &ticks})
	}
	fetch := func(limit int64) api.MemberPage {
		return answerOf[api.MemberPage](t, post(t, b, api.RouteMemberFetch, api.MemberFetch{Held: held(), Limit: &limit}))
	}
	seek := api.SubscriptionSeek{Subscription: name, RequestID: uuid.New(), Position: "Beginning"}
	progress := func() api.SubscriptionProgress {
		return answerOf[api.SubscriptionProgress](t, raw(t, http.MethodGet, b.endpoints[0]+api.RouteSubscriptionProgress+"?name="+name, nil))
	}
	post(t, b, api.RouteSubscriptionSeek, seek).refuses(t, 409, api.Conflict)
	require.Nil(t, progress().Committed)

	join := request()
	for range 2 {
		require.EqualValues(t, 1, *answerOf[api.MemberState](t, post(t, b, api.RouteMemberJoin, join)).MemberEpoch)
	}
	claim(1, 0).refuses(t, 400, api.InvalidRequest)
	claim(2, 30).refuses(t, 409, api.StaleLease)
	state := answerOf[api.MemberState](t, claim(1, 30))
	require.Equal(t, state.Tick+30, state.Lease.ExpiresAtTick)
	require.Equal(t, *state.Lease, yields(b.MemberCalls().State(t.Context(), name))(t).Leases[work])
	post(t, b, api.RouteSubscriptionSeek, seek).refuses(t, 409, api.Conflict)
	empty := fetch(8)
	require.Nil(t, empty.Cursor)
	require.NotEmpty(t, empty.Positions)
	answerOf[api.MemberState](t, post(t, b, api.RouteMemberAck, api.MemberAck{Held: held(), Positions: empty.Positions}))

	cursors := b.putAll(t, name, "a b c a2")
	answerOf[api.MemberState](t, claim(1, 30))
	page := fetch(2)
	require.Equal(t, "a b", payloads(page.Records))
	require.Equal(t, page.Records, fetch(2).Records)
	require.Equal(t, "a b c a2", payloads(fetch(8).Records))
	post(t, b, api.RouteMemberAck, api.MemberAck{Held: held(), Cursor: *page.Cursor}).refuses(t, 400, api.InvalidRequest)
	post(t, b, api.RouteMemberAck, api.MemberAck{Held: held(), Cursor: *page.Cursor, Positions: map[string]string{"x": "y"}}).refuses(t, 400, api.InvalidRequest)
	key := page.Records[0].Source.FeedID.String()
	ack := api.MemberAck{Held: held(), Cursor: *page.Cursor, Positions: page.Positions, Quarantine: map[string][]api.Cursor{key: cursors[:1]}}
	for range 2 {
		require.Nil(t, answerOf[api.MemberState](t, post(t, b, api.RouteMemberAck, ack)).Lease)
	}
	report := progress()
	require.EqualValues(t, 2, report.Lag.RecordsBehind)
	require.Equal(t, cursors[1], *report.Committed.Cursor)
	require.Equal(t, cursors[:1], report.Committed.Quarantined[key])
	require.Len(t, report.Replicas, 3)
	require.Contains(t, report.Assignment.Replicas, report.Assignment.Owner)

	sought := answerOf[api.Sought](t, post(t, b, api.RouteSubscriptionSeek, seek))
	require.Equal(t, sought, answerOf[api.Sought](t, post(t, b, api.RouteSubscriptionSeek, seek)))
	seek.Position = api.StartNow
	post(t, b, api.RouteSubscriptionSeek, seek).refuses(t, 409, api.RequestConflict)
	all := b.drain(t, name).Records
	require.Equal(t, b.all(t, name), all)
	b.wcl(t, "SEEK SUBSCRIPTION %s TO TIMESTAMP %d", name, all[2].IngestTime)
	require.Equal(t, "c a2", payloads(b.drain(t, name).Records))
	require.Len(t, yields(b.Quarantine(t.Context(), name))(t), 1)

	domain, _, _ := strings.Cut(name, ".")
	require.Equal(t, map[string]uint64{
		"subscriptions": 1, "requests": 19, "joins": 3, "claims": 4, "renews": 0, "releases": 0, "transfers": 0, "fetches": 6, "fetch_records": 10,
		"acks": 4, "ack_ranges": 3, "quarantined_records": 1, "released_quarantined_records": 0, "seeks": 2, "members_active": 3,
	}, yields(b.SubscriptionDemand(t.Context()))(t).Domains[domain])
}

func TestMembersGetDisjointKeysAndInheritThoseOfOneThatDied(t *testing.T) {
	onBoth(t, func(t *testing.T, b bed) {
		name := b.newSubscription(t, "")
		b.putAll(t, name, "a1 b1 a2 b2")
		live := b.lease(t, name)
		dead := yields(yields(b.Join(t.Context(), name))(t).Claim(t.Context(), 2*time.Second))(t)
		abandoned := yields(dead.Fetch(t.Context(), 64, 0))(t)
		require.Equal(t, "a1 a2", payloads(abandoned.Records))
		page := yields(live.Fetch(t.Context(), 64, 0))(t)
		require.Equal(t, "b1 b2", payloads(page.Records))
		require.NoError(t, live.Ack(t.Context(), page))
		require.Equal(t, "a1 a2", b.consume(t, client.ConsumerConfig{Subscription: name}, nil).take(2))
		require.ErrorIs(t, dead.Ack(t.Context(), abandoned), api.StaleLease)
	})
}

func TestAConsumerKeepsItsLeaseWhileItWorksAndGivesUpOneThatIsStuck(t *testing.T) {
	t.Parallel()
	b := oneRange(t)
	name := b.newSubscription(t, "")
	b.putAll(t, name, "a")
	began := make(chan time.Time, 1)
	// It stays stuck until the other has the record. Once free, it would have as good a claim to the retry.
	hanging, free := context.WithCancel(t.Context())
	defer free()
	cfg := client.ConsumerConfig{Subscription: name, Lease: 3 * time.Second, MaxHandleTime: 3500 * time.Millisecond}
	stuck := b.consume(t, cfg, func(ctx context.Context, _ api.Record) error {
		began <- time.Now()
		<-ctx.Done()
		<-hanging.Done()
		return ctx.Err()
	})
	since := next(t, began)
	require.Equal(t, "a", b.consume(t, cfg, nil).take(1))
	require.Greater(t, time.Since(since), cfg.MaxHandleTime)
	free()
	require.ErrorContains(t, next(t, stuck.failures), "MaxHandleTime")
}

func TestARecordThatHangsItsHandlerUsesUpTheRetryBudget(t *testing.T) {
	t.Parallel()
	b := oneRange(t)
	name := b.newSubscription(t, "MAX DELIVERY ATTEMPTS 1")
	b.putAll(t, name, "a1 a2")
	r := b.consume(t, client.ConsumerConfig{Subscription: name, Lease: 3 * time.Second, MaxHandleTime: 500 * time.Millisecond}, func(ctx context.Context, record api.Record) error {
		if string(record.Payload) == "a1" {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	require.Equal(t, "a2", r.take(1))
	require.Len(t, yields(b.Quarantine(t.Context(), name))(t), 1)
}

func TestAStoppingConsumerAcknowledgesACallHoweverLongThatTakes(t *testing.T) {
	t.Parallel()
	b := oneRange(t)
	name := b.newSubscription(t, "")
	b.putAll(t, name, "a")
	entered, finish := make(chan struct{}), make(chan struct{})
	var stopping sync.WaitGroup
	for _, cfg := range []client.ConsumerConfig{{Reader: name, Feed: name}, {Subscription: name, Lease: 3 * time.Second}} {
		r := b.consume(t, cfg, func(context.Context, api.Record) error {
			entered <- struct{}{}
			select {
			case <-finish:
			case <-t.Context().Done():
			}
			return nil
		})
		next(t, entered)
		stopping.Go(r.stop)
	}
	domain, _, _ := strings.Cut(name, ".")
	eventually(t, func() error {
		// One a second, for longer than a stop gives its last calls.
		if renews := yields(b.SubscriptionDemand(t.Context()))(t).Domains[domain]["renews"]; renews < 7 {
			return fmt.Errorf("the lease was renewed %d times", renews)
		}
		return nil
	})
	close(finish)
	stopping.Wait()
	require.NotNil(t, yields(b.DescribeReader(t.Context(), name))(t).Acknowledged)
	require.Empty(t, b.drain(t, name).Records)
}

func TestAPoisonRecordIsSetAsideAloneAndCanBeDeliveredAgain(t *testing.T) {
	for then, want := range map[string][2]string{"QUARANTINE": {"a1 b1 a3", "a2"}, "HOLD": {"a1 b1", "a2 a3"}, "SKIP": {"a1 b1 a3", ""}} {
		t.Run(then, func(t *testing.T) {
			b := manyRanges(t)
			name := b.newSubscription(t, "MAX DELIVERY ATTEMPTS 2 THEN "+then)
			b.putAll(t, name, "a1 a2 b1 a3")
			var tries atomic.Int64
			r := b.consume(t, client.ConsumerConfig{Subscription: name}, func(_ context.Context, record api.Record) error {
				if string(record.Payload) == "a2" && tries.Add(1) <= 2 {
					return errors.New("poison")
				}
				return nil
			})
			require.IsType(t, &client.HandlerError{}, next(t, r.failures))
			require.IsType(t, &client.HandlerError{}, next(t, r.failures))
			require.IsType(t, &client.ExhaustedError{}, next(t, r.failures))
			b.putAll(t, name, "c1")
			require.ElementsMatch(t, strings.Fields(want[0]+" c1"), strings.Fields(r.take(len(strings.Fields(want[0]))+1)))
			require.Contains(t, b.wwctl(t, "", "quarantine", "list", name).ok(t), strings.ToLower(then))
			require.Equal(t, "a2\n", b.wwctl(t, "", "quarantine", "read", name, "--payload-only").ok(t))
			require.Empty(t, r.handled)
			b.wwctl(t, "", "quarantine", "redeliver", name, "--all").ok(t)
			require.Equal(t, want[1], r.take(len(strings.Fields(want[1]))))
			b.putAll(t, name, "a4")
			require.Equal(t, "a4", r.take(1))
			r.stop()
			row := yields(b.DescribeSubscription(t.Context(), name))(t)
			require.Zero(t, row.Quarantined)
			require.Zero(t, *row.Lag)
		})
	}
}

func TestASubscriptionToADomainDeliversItsLaterFeedsToo(t *testing.T) {
	b := manyRanges(t)
	first, elsewhere := b.newFeed(t), b.newFeed(t)
	domain, _, _ := strings.Cut(first, ".")
	name := domain + ".all"
	b.putAll(t, first, "old")
	b.wcl(t, "CREATE SUBSCRIPTION %s FROM DOMAIN %s START AT NOW; CREATE FEED %[2]s.second", name, domain)
	b.putAll(t, domain+".second", "early")
	require.Equal(t, "early", payloads(b.drain(t, name).Records))
	b.putAll(t, first, "a")
	b.putAll(t, domain+".second", "b")
	require.ElementsMatch(t, []api.Record{b.all(t, first)[1], b.all(t, domain+".second")[1]}, b.drain(t, name).Records)

	b.putAll(t, first, "left")
	b.wcl(t, "RENAME FEED %s TO %s.moved", first, elsewhere)
	b.putAll(t, elsewhere+".moved", "gone")
	r := b.consume(t, client.ConsumerConfig{Subscription: name}, nil)
	require.Equal(t, "left", r.take(1))
	b.wcl(t, "CREATE FEED %s.third", domain)
	b.putAll(t, domain+".third", "new")
	require.Equal(t, "new", r.take(1))
	r.stop()
	row := yields(b.DescribeSubscription(t.Context(), name))(t)
	require.Zero(t, *row.Lag)
	require.Len(t, row.MemberFeeds, 3)
	require.Equal(t, "draining", row.MemberFeeds[2].State)
	require.ErrorContains(t, b.Drop(t.Context(), api.KindFeed, domain+".third"), "still has Subscriptions")
	_, err := b.Execute(t.Context(), fmt.Sprintf("SEEK SUBSCRIPTION %s TO NOW ON FEED %s", name, elsewhere))
	require.ErrorIs(t, err, api.Conflict)

	_, err = b.withRights(t, "READ ON NAMESPACE "+domain+".third").Join(t.Context(), name)
	require.ErrorIs(t, err, api.Unauthorized)
	key := b.withRights(t, "READ ON NAMESPACE "+domain+".*")
	yields(key.Join(t.Context(), name))(t)
	b.wcl(t, "DENY READ ON NAMESPACE %s.third TO ROLE %s", domain, key.name)
	_, err = key.Join(t.Context(), name)
	require.ErrorIs(t, err, api.Unauthorized)
}

func TestConsumersGoOnThroughASplitAndAMerge(t *testing.T) {
	t.Parallel()
	b := oneRange(t)
	name := b.newSubscription(t, "")
	reader, member := b.consume(t, client.ConsumerConfig{Reader: name, Feed: name}, nil), b.consume(t, client.ConsumerConfig{Subscription: name}, nil)
	b.wcl(t, "CREATE SUBSCRIPTION %[1]s.late FROM %[1]s", name)
	for i, statement := range []string{"DESCRIBE", "SPLIT", "MERGE"} {
		b.wcl(t, "%s FEED %s", statement, name)
		words := fmt.Sprintf("a%[1]d b%[1]d c%[1]d d%[1]d", i)
		b.putAll(t, name, words)
		require.Equal(t, words, reader.take(4))
		require.Equal(t, words, member.take(4))
	}
	require.EqualValues(t, 12, *yields(b.DescribeSubscription(t.Context(), name+".late"))(t).Lag)
	require.Equal(t, b.all(t, name), b.drain(t, name+".late").Records)
}

func TestWhatExpiryOvertakesGoesOnFromTheEarliestRecordAndSaysSo(t *testing.T) {
	t.Parallel()
	b := manyRanges(t)
	name := b.newSubscription(t, "")
	b.wcl(t, "CREATE READER %[1]s FROM %[1]s", name)
	b.drain(t, name)
	b.putAll(t, name, "a b c")
	lost := b.all(t, name)[2].IngestTime
	b.wcl(t, "SET HISTORY POLICY ON FEED %s EXPIRE AFTER 1ms", name)
	eventually(t, func() error {
		if row, err := b.DescribeReader(t.Context(), name); err != nil || row.Gap == nil || row.Gap.Through != lost {
			return errors.Join(err, errors.New("not all has expired"))
		}
		return nil
	})
	b.wcl(t, "DROP HISTORY POLICY ON FEED %[1]s; CREATE READER %[1]s.new FROM %[1]s", name)
	b.putAll(t, name, "d")
	for _, cfg := range []client.ConsumerConfig{{Reader: name}, {Subscription: name}} {
		r := b.consume(t, cfg, nil)
		require.Equal(t, "d", r.take(1))
		var gap *client.GapError
		require.ErrorAs(t, next(t, r.failures), &gap)
		require.Equal(t, lost, gap.Through)
	}
	require.Equal(t, lost, yields(b.DescribeSubscription(t.Context(), name))(t).Gap.Through)
	require.Nil(t, yields(b.DescribeReader(t.Context(), name+".new"))(t).Gap)
}

func TestWwctlConsumesEachRecordOnceAcrossRuns(t *testing.T) {
	b := oneRange(t)
	feed := b.newFeed(t)
	b.putAll(t, feed, "a b c")
	for _, kind := range []string{"reader", "subscription"} {
		consume := []string{"consume", "--" + kind, feed, "--payload-only"}
		require.Contains(t, b.wwctl(t, "", consume...).stderr, "not found")
		require.Equal(t, "a\nb\n", b.wwctl(t, "", append(consume, "--feed", feed, "--limit", "2")...).ok(t))
		require.Regexp(t, `lag\W+1\b`, b.wwctl(t, "", "-e", "DESCRIBE "+kind+" "+feed).ok(t))
		require.Equal(t, "c\n", b.wwctl(t, "", append(consume, "--limit", "1")...).ok(t))
		require.Empty(t, b.wwctl(t, "", append(consume, "--idle", "50ms")...).ok(t))
	}
}
