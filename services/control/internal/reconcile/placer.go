package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/placement"
)

const (
	// roundInterval is how often the leader looks at all ranges.
	roundInterval = time.Second
	// Every recountInterval a node reports all of its ranges, in case an answer
	// went to another leader.
	fullReportInterval = time.Minute
	// maxTasks calls on storage may be under way. More wait for a later round.
	maxTasks = 64
)

// placer is placement's executor: it asks storage, plans, and carries the plan out.
type placer struct {
	leader
	// ctx is the term's.
	ctx context.Context

	// roundMu is held for a whole round, so that plans never cross.
	roundMu sync.Mutex

	mu           sync.Mutex
	planner      *placement.Planner
	fullReportAt map[catalog.StoreID]time.Time
	// busy holds the ranges and Feeds that a chore is at work on.
	busy  map[uuid.UUID]bool
	tasks sync.WaitGroup
}

func newPlacer(ctx context.Context, l leader) *placer {
	return &placer{
		leader: l, ctx: ctx, planner: placement.NewPlanner(l.Policy, time.Now()),
		fullReportAt: map[catalog.StoreID]time.Time{}, busy: map[uuid.UUID]bool{},
	}
}

func (a *placer) run() {
	defer a.tasks.Wait()
	a.tasks.Go(func() { a.finishRenames(a.ctx) })
	for process.Sleep(a.ctx, roundInterval) {
		err := a.round(func(state catalog.State) placement.Plan { return a.planner.Plan(state, time.Now(), uuid.New()) })
		if err != nil && a.ctx.Err() == nil {
			a.Log.Warn("cannot arrange ranges yet", "error", err)
		}
	}
}

func (a *placer) round(plan func(catalog.State) placement.Plan) error {
	a.roundMu.Lock()
	defer a.roundMu.Unlock()
	a.poll()
	a.mu.Lock()
	p := plan(a.term.Catalog())
	a.mu.Unlock()

	for _, split := range p.Splits {
		a.start(split.Range, "split a range", func() error { return a.router.Split(a.ctx, split.On, split.Split) })
	}
	for _, merge := range p.Merges {
		a.start(merge.Range, "merge two ranges", func() error { return a.router.Merge(a.ctx, merge.On, merge.Merge) })
	}
	for _, expiry := range p.Expiries {
		a.start(expiry.Feed, "apply a History Policy", func() error { return a.expire(expiry) })
	}
	if len(p.Steps) == 0 {
		return nil
	}
	_, err := a.commit(a.ctx, command.Entry{RangePlan: &catalog.RangePlan{Now: time.Now().UnixNano(), Steps: p.Steps}})
	return err
}

// poll passes over silent nodes, whose answers would only be waited for.
func (a *placer) poll() {
	var asking errgroup.Group
	for _, member := range a.present() {
		if member.Service != controlrpc.Storage {
			continue
		}
		a.mu.Lock()
		all := time.Since(a.fullReportAt[member.Store]) > fullReportInterval
		a.mu.Unlock()
		asking.Go(func() error {
			loads, err := a.router.Loads(a.ctx, member.Store, storagerpc.LoadRequest{All: all})
			a.mu.Lock()
			defer a.mu.Unlock()
			if err != nil {
				delete(a.fullReportAt, member.Store)
				return nil
			}
			if all {
				a.fullReportAt[member.Store] = time.Now()
			}
			a.planner.RecordLoads(member.Store, placement.Node{HeardAt: time.Now(), Clock: loads.Now, DiskBytes: member.DiskBytes, FreeBytes: member.FreeBytes}, loads.Ranges)
			return nil
		})
	}
	_ = asking.Wait() // a node that fails to answer is just not heard
}

func (a *placer) start(on uuid.UUID, what string, chore func() error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.busy[on] || len(a.busy) >= maxTasks || a.ctx.Err() != nil {
		return
	}
	a.busy[on] = true
	a.tasks.Go(func() {
		if err := chore(); err != nil && a.ctx.Err() == nil && !errors.Is(err, api.NotFound) {
			a.Log.Warn("cannot "+what+" yet", "id", on, "error", err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.busy, on)
	})
}

func (a *placer) expire(expiry placement.Expiry) error {
	if expiry.MaxBytes > 0 {
		excess, err := a.router.Excess(a.ctx, expiry.Feed, expiry.MaxBytes)
		if err != nil {
			return err
		}
		expiry.Through = max(expiry.Through, excess)
	}
	return a.router.Expire(a.ctx, expiry.Feed, expiry.Through)
}

func (a *placer) reshape(_ context.Context, wish controlrpc.ReshapeRequest) (progress controlrpc.ReshapeProgress, err error) {
	feed, err := a.term.Catalog().FeedByID(wish.Feed)
	if err == nil && feed.Phase != catalog.Open {
		err = api.Disallow("Feed %s is sealed, and keeps the ranges that it has", feed.Name)
	}
	if err != nil {
		return progress, err
	}
	err = a.round(func(state catalog.State) (plan placement.Plan) {
		plan, progress.Left = a.planner.PlanRequested(state, wish, time.Now())
		progress.Ranges = len(state.RangesOf(wish.Feed))
		return plan
	})
	return progress, err
}

func (a *placer) traffic(_ context.Context, request controlrpc.DemandRequest) (traffic controlrpc.FeedTraffic, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	state := a.term.Catalog()
	if !request.OnlyHot {
		traffic = a.planner.Traffic(state)
	}
	traffic.Hot = a.planner.Hot(state, time.Now())
	return traffic, nil
}
