package progress

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// churn is members that do all that members can, checked against a model of single records.
type churn struct {
	*world
	random  *rand.Rand
	members []storagerpc.Holder
	// leases are live, and expires says until when.
	leases  []*held
	expires map[*held]order.Stamp
	// late are offers and acks that have been delayed on their way.
	late   []func()
	poison map[order.Stamp]bool
	// acked and aside are the model. failed has the records that were in a page which was not acknowledged.
	acked, aside, failed map[order.Stamp]bool
	done                 frontier.Stamps
	lastHolder           [order.Windows]*held
}

func TestUnderAnyChurnEveryRecordIsHandledAndEachKeyInOrder(t *testing.T) {
	budgets := []api.RetryBudget{
		{},
		{MaxAttempts: 3, Then: api.Quarantine},
		{MaxAttempts: 2, Then: api.Hold},
		{MaxAttempts: 1, Then: api.Skip},
	}
	for seed := range uint64(32) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &churn{
				world:   newWorld(t, budgets[seed%4]),
				random:  rand.New(rand.NewPCG(seed, 0)),
				expires: map[*held]order.Stamp{},
				poison:  map[order.Stamp]bool{},
				acked:   map[order.Stamp]bool{},
				aside:   map[order.Stamp]bool{},
				failed:  map[order.Stamp]bool{},
			}
			for range 4 {
				c.members = append(c.members, c.join())
			}
			for range 400 {
				c.step()
				done := c.progress().Done
				for w := range done {
					if done[w] < c.done[w] {
						t.Fatalf("the frontier of window %d fell", w)
					}
				}
				c.done = done
			}
			c.drain()
		})
	}
}

func (c *churn) step() {
	switch roll := c.random.IntN(20); {
	case roll < 3:
		for range 1 + c.random.IntN(4) {
			c.write(c.random.Uint64N(40))
			c.poison[order.Stamp(len(c.feed))] = c.random.IntN(15) == 0
		}
	case roll < 7 && len(c.leases) < 6:
		h := c.claim(c.members[c.random.IntN(len(c.members))])
		c.leases = append(c.leases, h)
		c.expires[h] = c.now + 30*tick
	case roll == 7:
		c.wait(time.Duration(c.random.IntN(12_000)) * time.Millisecond)
		c.lose(func(h *held) bool { return c.expires[h] <= c.now })
	case roll == 8:
		c.failOver()
	case roll == 9 && len(c.late) > 0:
		c.late[0]()
		c.late = c.late[1:]
	case roll == 10 && c.random.IntN(3) == 0:
		c.redeliver()
	case roll == 11 && c.random.IntN(3) == 0:
		m := &c.members[c.random.IntN(len(c.members))]
		c.do(storagerpc.OpJoin, storagerpc.SubscriptionCall{Holder: *m})
		c.lose(func(h *held) bool { return h.Holder == *m })
		m.Epoch++
	case len(c.leases) > 0:
		c.work(c.leases[c.random.IntN(len(c.leases))])
	}
}

// lose ends leases, whose members go on to acknowledge their pages regardless.
func (c *churn) lose(lost func(*held) bool) {
	c.leases = slices.DeleteFunc(c.leases, func(h *held) bool {
		if !lost(h) {
			return false
		}
		for _, m := range h.page {
			c.failed[m.Stamp] = true
		}
		c.late = append(c.late, func() { c.ackLate(h) })
		return true
	})
}

// ackLate may succeed only for a lease that has run out, if no other has had its windows since.
func (c *churn) ackLate(h *held) {
	_, err := c.try(storagerpc.OpAck, h.ack(len(h.page)))
	if err != nil {
		require.ErrorIs(c, err, api.StaleLease)
		return
	}
	require.LessOrEqual(c, c.expires[h], c.now, "a lease that was ended could acknowledge")
	require.Contains(c, c.members, h.Holder, "a member that has joined again could acknowledge")
	for window := range h.grant.Windows.All() {
		require.Same(c, h, c.lastHolder[window], "a late ack was taken for a window that another has had")
	}
	for _, m := range h.page {
		c.acked[m.Stamp] = true
	}
}

func (c *churn) redeliver() {
	c.do(storagerpc.OpReleaseQuarantine, storagerpc.SubscriptionCall{ReleaseAll: true})
	if c.budget.Then != api.Skip {
		clear(c.aside)
	}
}

func (c *churn) work(h *held) {
	if len(h.page) == 0 {
		offer := c.offer(h, 1+c.random.IntN(8))
		arrive := func() {
			if slices.Contains(c.leases, h) && len(h.page) == 0 {
				c.check(c.take(h, offer))
			}
		}
		if c.random.IntN(4) == 0 {
			c.late = append(c.late, arrive)
		} else {
			arrive()
		}
		return
	}
	n := slices.IndexFunc(h.page, func(m frontier.RecordRef) bool { return c.poison[m.Stamp] })
	switch {
	case n >= 0 && c.random.IntN(2) == 0:
		c.do(storagerpc.OpRelease, h.SubscriptionCall)
		c.lose(func(other *held) bool { return other == h })
		return
	case n >= 0:
		c.do(storagerpc.OpAck, h.fail(n))
		c.failed[h.page[n].Stamp] = true
	default:
		n = max(len(h.page)-c.random.IntN(2), 1)
		c.do(storagerpc.OpAck, h.ack(n))
	}
	for _, m := range h.page[:n] {
		c.acked[m.Stamp] = true
	}
	c.leases = slices.DeleteFunc(c.leases, func(other *held) bool { return other == h })
}

func (c *churn) check(h *held) {
	for _, aside := range h.exhausted {
		require.True(c, c.failed[aside.Stamp], "record %d was set aside without having failed", aside.Stamp)
		c.aside[aside.Stamp] = true
	}
	require.Equal(c, h.grant.Records, len(h.page))
	for window := range h.grant.Windows.All() {
		c.lastHolder[window] = h
	}
	for _, other := range c.leases {
		disjoint := other.grant.Windows.Without(h.grant.Windows) == other.grant.Windows
		require.True(c, other == h || disjoint, "two leases hold one window")
	}
	for _, m := range h.page {
		require.False(c, c.acked[m.Stamp], "record %d came again after its ack", m.Stamp)
		for _, earlier := range c.feed[:m.Stamp-1] {
			if earlier.Key == m.Key && !c.acked[earlier.Stamp] && !slices.Contains(h.page, earlier) {
				mayBePassed := c.aside[earlier.Stamp] && c.budget.Then != api.Hold
				require.True(c, mayBePassed, "record %d overtook %d", m.Stamp, earlier.Stamp)
			}
		}
	}
}

// drain fixes the handler, and has one member finish.
func (c *churn) drain() {
	c.wait(time.Minute)
	c.lose(func(*held) bool { return true })
	clear(c.poison)
	for busy := true; busy; {
		c.redeliver()
		h := c.fetch(c.claim(c.members[0]), 8)
		c.leases = []*held{h}
		c.check(h)
		if len(h.page) > 0 {
			c.work(h)
		} else {
			c.do(storagerpc.OpRelease, h.SubscriptionCall)
		}
		busy = len(h.page)+len(h.exhausted) > 0
	}
	for _, m := range c.feed {
		require.True(c, c.acked[m.Stamp] || c.aside[m.Stamp], "record %d was lost", m.Stamp)
	}
	require.Empty(c, c.progress().Quarantine)
	c.failOver()
}
