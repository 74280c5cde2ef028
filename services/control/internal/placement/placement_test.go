package placement

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// fixture is a Planner over storage that does at once whatever it is told.
type fixture struct {
	t       *testing.T
	planner *Planner
	state   catalog.State
	now     time.Time
	silent  map[string]bool
	// free is the disk space of the nodes that are short of it, and fast how far control's clock is ahead.
	free  map[string]uint64
	fast  time.Duration
	loads map[uuid.UUID]*storagerpc.RangeLoad
	// traffic is what each range takes in a second.
	traffic func(catalog.Range) storagerpc.Traffic
	// changes counts the steps, splits and merges so far.
	changes int
}

func newFixture(t *testing.T, zones ...string) *fixture {
	b := &fixture{t: t, now: time.Unix(1e9, 0), silent: map[string]bool{}, loads: map[uuid.UUID]*storagerpc.RangeLoad{}}
	b.planner = NewPlanner(DefaultPolicy(), b.now)
	b.traffic = func(catalog.Range) storagerpc.Traffic { return storagerpc.Traffic{} }
	b.join(zones...)
	b.apply(api.CreateDomain{Name: "d"})
	return b
}

func storeOf(name string) catalog.StoreID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

func (b *fixture) join(zones ...string) {
	for _, zone := range zones {
		name := fmt.Sprint("n", b.state.Nodes.Len()+1)
		b.state = catalog.Register(b.state, catalog.Registration{Store: storeOf(name), Name: name, FailureDomain: zone},
			0)
	}
}

func (b *fixture) apply(command api.Command) uuid.UUID {
	p := catalog.Proposal{Command: api.Tagged{Command: command}, Seed: storeOf(fmt.Sprint(b.state.Change))}
	var candidates []Candidate
	for node := range b.state.Nodes.All() {
		candidates = append(candidates, Candidate{Node: node, Live: true})
	}
	p.Placement = NewFeed(p.Seed, 1, candidates)
	var err error
	b.state, _, err = catalog.Apply(b.state, p)
	require.NoError(b.t, err)
	return p.Seed
}

func (b *fixture) feed(bytes uint64) uuid.UUID {
	id := b.apply(api.CreateFeed{Name: fmt.Sprint("d.f", b.state.Change)})
	b.load(b.state.RangesOf(id)[0]).Bytes = bytes
	return id
}

func (b *fixture) load(row catalog.Range) *storagerpc.RangeLoad {
	if b.loads[row.ID] == nil {
		b.loads[row.ID] = &storagerpc.RangeLoad{Range: row.ID, Epoch: 1, Head: storagerpc.Head{Index: 1, Last: 1}}
	}
	return b.loads[row.ID]
}

func (b *fixture) ranges() (all []catalog.Range) {
	for row := range b.state.Ranges.Since(0) {
		if !row.Dropped {
			all = append(all, row)
		}
	}
	return all
}

func (b *fixture) report() {
	b.now = b.now.Add(time.Second)
	var loads []storagerpc.RangeLoad
	for _, row := range b.ranges() {
		load := b.load(row)
		load.Settled = row.Generation
		load.Voters = row.Stores
		load.Traffic = (storagerpc.Traffic{})
		if row.End == nil {
			load.Traffic = b.traffic(row)
		}
		loads = append(loads, *load)
	}
	for node := range b.state.Nodes.All() {
		if !b.silent[node.Name] {
			b.planner.RecordLoads(node.ID, Node{
				HeardAt:   b.now,
				Clock:     order.Stamp(b.now.Add(-b.fast).UnixNano()),
				DiskBytes: 1 << 40,
				FreeBytes: cmp.Or(b.free[node.Name], 1<<39),
			}, loads)
			loads = nil
		}
	}
}

func (b *fixture) carryOut(plan Plan) {
	for _, split := range plan.Splits {
		lower, upper := split.On.Span.Cut(split.At)
		for _, span := range []order.Span{lower, upper} {
			b.load(split.On).Successors = append(b.load(split.On).Successors,
				catalog.Successor(storagerpc.SuccessorID(split.Seed, span), span, split.On.Stores, split.On))
		}
	}
	for _, merge := range plan.Merges {
		require.ElementsMatch(b.t, merge.On.Stores, merge.Neighbour.Stores)
		span := order.Span{First: merge.On.Span.First, Last: merge.Neighbour.Span.Last}
		id := storagerpc.SuccessorID(merge.Seed, span)
		successors := []catalog.Range{catalog.Successor(id, span, merge.On.Stores, merge.On, merge.Neighbour)}
		b.load(merge.On).Successors = successors
		b.load(merge.Neighbour).Successors = successors
	}
	b.state = catalog.ApplyRangePlan(b.state, catalog.RangePlan{Steps: plan.Steps})
	b.changes += len(plan.Steps) + len(plan.Splits) + len(plan.Merges)
}

func (b *fixture) pass(d time.Duration) (last Plan) {
	for range d / time.Second {
		b.report()
		last = b.planner.Plan(b.state, b.now, storeOf(b.now.String()))
		b.carryOut(last)
	}
	return last
}

// settle requires that the Planner stops changing things.
func (b *fixture) settle() {
	b.t.Helper()
	b.pass(time.Minute)
	before := b.changes
	b.pass(time.Minute)
	require.Equal(b.t, before, b.changes, "the Planner does not come to rest")
}

func (b *fixture) shares() (bytes, owned map[catalog.StoreID]float64) {
	bytes = map[catalog.StoreID]float64{}
	owned = map[catalog.StoreID]float64{}
	for _, row := range b.ranges() {
		owned[row.Stores[0]]++
		for _, store := range row.Holders() {
			bytes[store] += float64(b.load(row).Bytes)
		}
	}
	return bytes, owned
}

func requireEven(t *testing.T, shares map[catalog.StoreID]float64, nodes int) {
	t.Helper()
	require.Len(t, shares, nodes)
	var total float64
	for _, share := range shares {
		total += share
	}
	for _, share := range shares {
		require.InEpsilon(t, total/float64(nodes), share, 0.25)
	}
}

func (b *fixture) edit(rows catalog.Delta) {
	rows.Version = b.state.Version
	rows.Through = b.state.Change
	b.state = b.state.Merge(rows)
}

func TestNewNodesTakeTheirShareAndDrainedOnesGiveItBack(t *testing.T) {
	for seed := range uint64(20) {
		b, random := newFixture(t, "", "", ""), rand.New(rand.NewPCG(seed, 0))
		for range 40 {
			b.feed(random.Uint64N(100 << 20))
		}
		b.join("", "", "")
		b.settle()
		bytes, owned := b.shares()
		requireEven(t, bytes, 6)
		requireEven(t, owned, 6)

		for _, name := range []string{"n1", "n5", "n6"} {
			node, _ := b.state.Nodes.Named(name)
			node.Draining = true
			b.edit(catalog.Delta{Nodes: []catalog.Node{node}})
		}
		b.settle()
		for _, row := range b.ranges() {
			require.ElementsMatch(t, []catalog.StoreID{storeOf("n2"), storeOf("n3"), storeOf("n4")}, row.Holders())
		}
	}
}

func TestAMoveIsCountedOnceWhicheverLeaderSeesItEnd(t *testing.T) {
	b := newFixture(t, "", "", "", "")
	row := b.state.RangesOf(b.feed(700))[0]
	b.load(row).Records = 7
	node, _ := b.state.Nodes.Get(row.Stores[0])
	node.Draining = true
	b.edit(catalog.Delta{Nodes: []catalog.Node{node}})
	b.pass(time.Second)
	row, _ = b.state.Ranges.Get(row.ID)
	require.NotEmpty(t, row.Leaving)
	require.Zero(t, row.Moved)

	for range 2 {
		b.planner = NewPlanner(DefaultPolicy(), b.now)
		b.pass(time.Minute)
		row, _ = b.state.Ranges.Get(row.ID)
		require.Equal(t, catalog.Amount{Records: 7, Bytes: 700}, row.Moved)
	}
}

func TestReplicasSpreadOverFailureDomains(t *testing.T) {
	b := newFixture(t, "a", "a", "b")
	for range 10 {
		b.feed(1 << 20)
	}
	b.join("b", "c")
	b.feed(0)
	b.settle()
	for _, row := range b.ranges() {
		var zones []string
		for _, store := range row.Holders() {
			node, _ := b.state.Nodes.Get(store)
			zones = append(zones, node.FailureDomain)
		}
		require.ElementsMatch(t, []string{"a", "b", "c"}, zones)
	}
}

func TestADeadNodeIsReplacedOnlyAfterAFullGracePeriod(t *testing.T) {
	b := newFixture(t, "", "", "", "")
	b.feed(1 << 20)
	b.settle()
	holds := func() bool {
		return slices.ContainsFunc(b.ranges(), func(row catalog.Range) bool {
			return slices.Contains(row.Holders(), storeOf("n1"))
		})
	}
	b.silent["n1"] = true
	b.pass(4 * time.Minute)
	b.planner = NewPlanner(DefaultPolicy(), b.now)
	b.pass(4 * time.Minute)
	require.True(t, holds(), "a new leader must start the wait again")
	b.pass(2 * time.Minute)
	require.False(t, holds())
}

func TestARangeWithoutAMajorityKeepsItsPlacement(t *testing.T) {
	b := newFixture(t, "", "", "", "")
	feed := b.feed(1 << 20)
	b.settle()
	before := b.state.RangesOf(feed)[0].Stores
	for _, store := range before[:2] {
		node, _ := b.state.Nodes.Get(store)
		b.silent[node.Name] = true
	}
	b.pass(10 * time.Minute)
	require.ElementsMatch(t, before, b.state.RangesOf(feed)[0].Stores,
		"the move could never run, and would hide the loss")
}

func TestAFeedGrowsWithItsLoadAndShrinksWithoutIt(t *testing.T) {
	b := newFixture(t, "", "", "", "", "")
	feed := b.feed(0)
	b.traffic = func(row catalog.Range) (traffic storagerpc.Traffic) {
		if row.Parent == feed {
			traffic = storagerpc.Traffic{
				Records: 1, Bytes: (uint64(row.Span.Last-row.Span.First) + 1) << 20, Middle: row.Span.Middle(),
			}
		}
		return traffic
	}
	b.pass(20 * time.Second)
	require.Len(t, b.state.RangesOf(feed), 1, "a burst is not sustained load")
	b.pass(2 * time.Minute)
	b.settle()
	require.Len(t, b.state.RangesOf(feed), 8)

	b.traffic = func(catalog.Range) storagerpc.Traffic { return storagerpc.Traffic{} }
	b.pass(9 * time.Minute)
	require.Len(t, b.state.RangesOf(feed), 8, "a lull is not cold")
	appended := b.planner.Traffic(b.state).Appended[feed]
	b.pass(25 * time.Minute)
	require.Len(t, b.state.RangesOf(feed), 1)

	b.load(b.state.RangesOf(feed)[0]).Head.Expired = 1
	b.pass(time.Minute)
	require.Len(t, b.state.AllRangesOf(feed), 1)
	require.Equal(t, appended, b.planner.Traffic(b.state).Appended[feed], "demand must not fall when ranges expire")
}

func TestADominantKeyIsReportedAndSplitsNoFurtherThanItsWindow(t *testing.T) {
	const window = 77
	b := newFixture(t, "", "", "")
	feed := b.feed(0)
	b.traffic = func(row catalog.Range) (traffic storagerpc.Traffic) {
		if row.Parent == feed && row.Span.Holds(window) {
			traffic = storagerpc.Traffic{
				Records: 1000,
				Bytes:   1 << 30,
				Middle:  max(window, row.Span.First+1),
				Hot:     storagerpc.HotKey{Hash: window << 56, Share: 9000},
			}
		}
		return traffic
	}
	b.pass(time.Minute)
	b.settle()
	require.Len(t, b.state.RangesOf(feed), 3)
	hot := b.planner.Hot(b.state, b.now)
	require.Len(t, hot, 1)
	require.Equal(t, order.Span{First: window, Last: window}, hot[0].Span)
}

func TestARequestedReshapeChangesEachRangeOnceHoweverOftenItIsRepeated(t *testing.T) {
	b := newFixture(t, "", "", "", "", "", "")
	feed := b.feed(0)
	for i, step := range []struct {
		merge bool
		want  int
	}{{false, 2}, {false, 4}, {true, 2}, {true, 1}, {true, 1}} {
		left := -1
		for range 20 {
			var plan Plan
			b.report()
			plan, left = b.planner.PlanRequested(b.state,
				controlrpc.ReshapeRequest{Feed: feed, Merge: step.merge, Seed: storeOf(fmt.Sprint("request", i))},
				b.now)
			b.carryOut(plan)
		}
		require.Zero(t, left)
		require.Len(t, b.state.RangesOf(feed), step.want)
		b.settle()
	}
}

func TestRetentionAsksOnlyWhenSomethingIsDueAndDropsEmptiedRanges(t *testing.T) {
	b := newFixture(t, "", "", "")
	id := b.feed(900)
	feed, _ := b.state.Feeds.Get(id)
	feed.History = catalog.Retention{Age: time.Minute, Bytes: 1000}
	b.edit(catalog.Delta{Feeds: []catalog.Feed{feed}})
	parent := b.state.RangesOf(id)[0]
	b.load(parent).Oldest = order.Stamp(b.now.UnixNano())
	require.Empty(t, b.pass(59*time.Second).Expiries)
	require.Equal(t, []Expiry{{Feed: id, Through: b.load(parent).Oldest}}, b.pass(time.Second).Expiries)

	b.load(parent).Oldest = 0
	b.carryOut(Plan{Splits: []Split{{parent, storagerpc.Split{At: 128}}}})
	b.pass(2 * time.Second)
	child := b.load(b.state.RangesOf(id)[0])
	child.Bytes = 900
	require.Equal(t, []Expiry{{Feed: id, MaxBytes: 1000}}, b.pass(time.Second).Expiries,
		"the limit is the Feed's, ended ranges included")
	require.Len(t, b.state.AllRangesOf(id), 3)
	child.Head.Expired = b.load(parent).Head.Last
	require.Empty(t, b.pass(3*time.Second).Expiries)
	require.Len(t, b.state.AllRangesOf(id), 2)
}

func TestARecoveredCatalogAdoptsWhereStorageHasMoved(t *testing.T) {
	b := newFixture(t, "", "", "", "")
	row := b.state.RangesOf(b.feed(0))[0]
	moved := []catalog.StoreID{storeOf("n4"), storeOf("n3"), storeOf("n2")}
	b.planner.RecordLoads(moved[0], Node{HeardAt: b.now},
		[]storagerpc.RangeLoad{{Range: row.ID, Settled: 5, Voters: moved}})
	b.carryOut(b.planner.Plan(b.state, b.now, uuid.Nil))
	row, _ = b.state.Ranges.Get(row.ID)
	require.Equal(t, moved, row.Stores)
	require.EqualValues(t, 6, row.Generation)
}

// aged makes a Feed that keeps a minute, and has a record of that age.
func (b *fixture) aged(age time.Duration) {
	feed, _ := b.state.Feeds.Get(b.feed(0))
	feed.History = catalog.Retention{Age: time.Minute}
	b.edit(catalog.Delta{Feeds: []catalog.Feed{feed}})
	b.load(b.state.RangesOf(feed.ID)[0]).Oldest = order.Stamp(b.now.Add(-age).UnixNano())
}

func TestRecordsAgeByStoragesClockAndNotByControls(t *testing.T) {
	b := newFixture(t, "", "", "")
	b.fast = time.Hour
	b.aged(b.fast)
	require.Empty(t, b.pass(59*time.Second).Expiries)
	require.Len(t, b.pass(time.Second).Expiries, 1)
}

func TestEveryFeedThatIsDueComesFirstInSomeRound(t *testing.T) {
	b, first := newFixture(t, "", "", ""), map[uuid.UUID]bool{}
	for range 8 {
		b.aged(time.Hour)
	}
	for range 100 {
		first[b.pass(time.Second).Expiries[0].Feed] = true
	}
	require.Len(t, first, 8)
}

func TestNoMoreIsSentToANodeThanItHasRoomFor(t *testing.T) {
	b := newFixture(t, "", "", "")
	b.feed(7 << 30)
	b.feed(7 << 30)
	b.join("")
	b.free = map[string]uint64{"n4": 3 << 30}
	b.settle()
	bytes, _ := b.shares()
	require.Zero(t, bytes[storeOf("n4")])
}

func TestAMoveWhoseTargetFillsUpGoesElsewhere(t *testing.T) {
	b := newFixture(t, "", "", "")
	row := b.state.RangesOf(b.feed(7 << 30))[0]
	b.join("")
	b.pass(time.Second)
	row, _ = b.state.Ranges.Get(row.ID)
	voters := row.Stores
	target := []catalog.StoreID{voters[0], voters[1], storeOf("n4")}
	b.carryOut(Plan{Steps: []catalog.Step{{Range: row.ID, Seen: row.Change, Stores: target}}})
	b.planner.RecordLoads(storeOf("n4"), Node{HeardAt: b.now, DiskBytes: 1 << 40, FreeBytes: 1 << 28}, nil)
	b.carryOut(b.planner.Plan(b.state, b.now, uuid.Nil))
	row, _ = b.state.Ranges.Get(row.ID)
	require.ElementsMatch(t, voters, row.Stores)
}
