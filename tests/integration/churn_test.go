//go:build unix

package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/tests/integration/harness"
)

const (
	churnMembers = 12
	churnKeys    = 200
	churnLease   = 2 * time.Second
)

// deliveryLog is what has been handled. A key's records are numbered from 1.
type deliveryLog struct {
	*testing.T
	mu             sync.Mutex
	handled, acked map[string]int
	// deliveries counts, for each key, the records of it that members have been given.
	deliveries map[string]int
}

func newDeliveryLog(t *testing.T) *deliveryLog {
	return &deliveryLog{T: t, handled: map[string]int{}, acked: map[string]int{}, deliveries: map[string]int{}}
}

func numberOf(record api.Record) int {
	n, _ := strconv.Atoi(string(record.Payload))
	return n
}

// deliver checks a page against what had been acknowledged before it was asked for.
func (l *deliveryLog) deliver(records []api.Record, acked map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range records {
		l.deliveries[string(record.Key)]++
		key := string(record.Key)
		n := numberOf(record)
		assert.LessOrEqual(l, n, l.handled[key]+1, "a record of key %s was skipped or overtaken", key)
		assert.Greater(l, n, acked[key], "a record of key %s came again after its ack", key)
		l.handled[key] = max(l.handled[key], n)
	}
}

func (l *deliveryLog) ack(records []api.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range records {
		l.acked[string(record.Key)] = max(l.acked[string(record.Key)], numberOf(record))
	}
}

func (l *deliveryLog) deliveriesOf(key []byte) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.deliveries[string(key)]
}

func (l *deliveryLog) snapshot() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acked)
}

// flakyMember is one member after another. Each works until it dies with a page in hand,
// and now and then freezes for longer than its lease.
type flakyMember struct {
	testCluster
	*deliveryLog
	subscription    string
	deaths, freezes *atomic.Int64
}

// freeze outlasts a lease, and then acknowledges its page.
func (c flakyMember) freeze(ctx context.Context, lease *client.Lease, page api.MemberPage) {
	key := page.Records[0].Key
	before := c.deliveriesOf(key)
	if !process.Sleep(ctx, churnLease+time.Second) {
		return
	}
	c.freezes.Add(1)
	replaced := c.deliveriesOf(key) > before
	if lease.Ack(ctx, page) == nil {
		assert.False(c, replaced, "a member whose records had gone to another was not fenced")
		c.ack(page.Records)
	}
}

func (c flakyMember) live(ctx context.Context, random *rand.Rand) {
	member, err := c.Join(ctx, c.subscription)
	for err == nil {
		var lease *client.Lease
		lease, err = member.Claim(ctx, churnLease)
		if err != nil {
			return
		}
		acked := c.snapshot()
		page, err := lease.Fetch(ctx, 16, time.Second)
		if err != nil {
			continue
		}
		c.deliver(page.Records, acked)
		switch fate := random.IntN(40); {
		case len(page.Records) > 0 && fate == 0:
			c.deaths.Add(1)
			return
		case len(page.Records) > 0 && fate == 1:
			c.freeze(ctx, lease, page)
		case lease.Ack(ctx, page) == nil:
			c.ack(page.Records)
		}
	}
}

func TestMembersThatJoinFreezeAndDieLoseNothingWhileStorageIsKilled(t *testing.T) {
	t.Parallel()
	tc := startFaultCluster(t, harness.Config{})
	name := tc.newSubscription(t, "")
	shared := newDeliveryLog(t)
	single := newDeliveryLog(t)
	tc.wcl(t, "SPLIT FEED %[1]s; CREATE READER %[1]s FROM %[1]s START AT NOW", name)
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()

	members := flakyMember{tc.testCluster, shared, name, &atomic.Int64{}, &atomic.Int64{}}
	for i := range churnMembers {
		working.Go(func() {
			for random := rand.New(rand.NewPCG(*faultSeed, uint64(i))); ctx.Err() == nil; {
				members.live(ctx, random)
			}
		})
	}
	cfg := client.ConsumerConfig{Reader: name, OnError: func(error) {}}
	consumer := must(tc.NewConsumer(ctx, cfg, func(_ context.Context, record api.Record) error {
		single.deliver([]api.Record{record}, nil)
		return nil
	}))(t)
	working.Go(func() { consumer.Run(ctx) })
	working.Go(func() { tc.watchPositions(ctx, t, name) })

	p := tc.newProducer(t, client.ProducerConfig{Feed: name})
	written := map[string]int{}
	writing, stopWriting := context.WithCancel(ctx)
	defer stopWriting()
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; process.Sleep(writing, 5*time.Millisecond); i++ {
			key := strconv.Itoa(i % churnKeys)
			written[key]++
			_, err := p.Send(ctx, client.Message{Key: []byte(key), Payload: fmt.Append(nil, written[key])})
			assert.NoError(t, err)
		}
	})
	faults := slices.DeleteFunc(tc.nodes.Faults(), func(f harness.Fault) bool {
		return !strings.HasPrefix(f.Name, "kill storage")
	})
	tc.injectAll(t, faults, func() {
		before := shared.snapshot()
		eventually(t, func() error {
			if maps.Equal(before, shared.snapshot()) || members.deaths.Load() == 0 || members.freezes.Load() == 0 {
				return errors.New("the members have yet to acknowledge more, to die and to freeze")
			}
			return nil
		})
	})
	stopWriting()
	writer.Wait()
	must(p.Flush(ctx))(t)
	eventually(t, func() error {
		subscription, _ := tc.DescribeSubscription(ctx, name)
		reader, _ := tc.DescribeReader(ctx, name)
		if subscription.Lag == nil || reader.Lag == nil || *subscription.Lag+*reader.Lag > 0 {
			return errors.New("records are still waiting")
		}
		return nil
	})
	stop()
	working.Wait()
	require.Equal(t, written, shared.handled)
	require.Equal(t, written, single.handled)
	t.Logf("%d records; %d members died and %d froze",
		len(tc.readAll(t, name)), members.deaths.Load(), members.freezes.Load())
}

// watchPositions fails the test if what the Reader or the Subscription has acknowledged ever falls.
func (tc faultCluster) watchPositions(ctx context.Context, t *testing.T, name string) {
	last := map[string]order.Position{}
	observe := func(who string, cursor api.Cursor) {
		p, err := order.ParseCursor(cursor, order.FeedOf(cursor))
		assert.NoError(t, err)
		assert.False(t, last[who].After(p), "the position of the %s fell", who)
		last[who] = p
	}
	for process.Sleep(ctx, 50*time.Millisecond) {
		if reader, err := tc.DescribeReader(ctx, name); err == nil && reader.ProgressError == "" {
			observe("Reader", *cmp.Or(reader.Acknowledged, new(api.Cursor)))
		}
		if progress, err := tc.SubscriptionProgress(ctx, name); err == nil && progress.Committed != nil {
			observe("Subscription", api.Cursor(progress.Committed.Positions[progress.Source.ID.String()]))
		}
	}
}
