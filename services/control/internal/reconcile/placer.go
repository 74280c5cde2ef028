package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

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
	// busy holds the ranges and Feeds that a task is at work on.
	busy  map[uuid.UUID]bool
	tasks sync.WaitGroup
}

func newPlacer(ctx context.Context, l leader) *placer {
	return &placer{
		leader: l, ctx: ctx, planner: placement.NewPlanner(l.Policy, time.Now()),
		fullReportAt: map[catalog.StoreID]time.Time{}, busy: map[uuid.UUID]bool{},
	}
}

func (p *placer) run() {
	defer p.tasks.Wait()
	p.tasks.Go(func() { p.finishRenames(p.ctx) })
	for process.Sleep(p.ctx, roundInterval) {
		err := p.round(func(state catalog.State) placement.Plan {
			return p.planner.Plan(state, time.Now(), uuid.New())
		})
		if err != nil && p.ctx.Err() == nil {
			p.Log.Warn("cannot arrange ranges yet", "error", err)
		}
	}
}

// round asks storage for its loads, makes a plan, and carries that out.
func (p *placer) round(makePlan func(catalog.State) placement.Plan) error {
	p.roundMu.Lock()
	defer p.roundMu.Unlock()
	p.poll()
	p.mu.Lock()
	plan := makePlan(p.term.Catalog())
	p.mu.Unlock()

	for _, split := range plan.Splits {
		p.start(split.Range, "split a range", func() error { return p.storage.Split(p.ctx, split.On, split.Split) })
	}
	for _, merge := range plan.Merges {
		p.start(merge.Range, "merge two ranges", func() error { return p.storage.Merge(p.ctx, merge.On, merge.Merge) })
	}
	for _, expiry := range plan.Expiries {
		p.start(expiry.Feed, "apply a History Policy", func() error { return p.expire(expiry) })
	}
	if len(plan.Steps) == 0 {
		return nil
	}
	steps := catalog.RangePlan{Now: time.Now().UnixNano(), Steps: plan.Steps}
	_, err := p.commit(p.ctx, command.Entry{RangePlan: &steps})
	return err
}

// poll passes over silent nodes, whose answers would only be waited for.
func (p *placer) poll() {
	var asking sync.WaitGroup
	for _, member := range p.present() {
		if member.Service == controlrpc.Storage {
			asking.Go(func() { p.pollNode(member.Member) })
		}
	}
	asking.Wait()
}

func (p *placer) pollNode(member controlrpc.Member) {
	p.mu.Lock()
	all := time.Since(p.fullReportAt[member.Store]) > fullReportInterval
	p.mu.Unlock()
	loads, err := p.storage.Loads(p.ctx, member.Store, storagerpc.LoadRequest{All: all})

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		// The node may have sent changes that it will not send again.
		delete(p.fullReportAt, member.Store)
		return
	}
	now := time.Now()
	if all {
		p.fullReportAt[member.Store] = now
	}
	node := placement.Node{HeardAt: now, Clock: loads.Now, DiskBytes: member.DiskBytes, FreeBytes: member.FreeBytes}
	p.planner.RecordLoads(member.Store, node, loads.Ranges)
}

// start runs a task in the background, unless one is at work on the same range or Feed.
func (p *placer) start(on uuid.UUID, what string, task func() error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy[on] || len(p.busy) >= maxTasks || p.ctx.Err() != nil {
		return
	}
	p.busy[on] = true
	p.tasks.Go(func() {
		if err := task(); err != nil && p.ctx.Err() == nil && !errors.Is(err, api.NotFound) {
			p.Log.Warn("cannot "+what+" yet", "id", on, "error", err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.busy, on)
	})
}

func (p *placer) expire(expiry placement.Expiry) error {
	if expiry.MaxBytes > 0 {
		excess, err := p.storage.Excess(p.ctx, expiry.Feed, expiry.MaxBytes)
		if err != nil {
			return err
		}
		expiry.Through = max(expiry.Through, excess)
	}
	return p.storage.Expire(p.ctx, expiry.Feed, expiry.Through)
}

func (p *placer) reshape(
	_ context.Context, request controlrpc.ReshapeRequest,
) (progress controlrpc.ReshapeProgress, err error) {
	feed, err := p.term.Catalog().FeedByID(request.Feed)
	if err == nil && feed.Phase != catalog.Open {
		err = api.Disallow("Feed %s is sealed, and keeps the ranges that it has", feed.Name)
	}
	if err != nil {
		return progress, err
	}
	err = p.round(func(state catalog.State) (plan placement.Plan) {
		plan, progress.Left = p.planner.PlanRequested(state, request, time.Now())
		progress.Ranges = len(state.RangesOf(request.Feed))
		return plan
	})
	return progress, err
}

func (p *placer) traffic(_ context.Context, request controlrpc.DemandRequest) (controlrpc.FeedTraffic, error) {
	var traffic controlrpc.FeedTraffic
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.term.Catalog()
	if !request.OnlyHot {
		traffic = p.planner.Traffic(state)
	}
	traffic.Hot = p.planner.Hot(state, time.Now())
	return traffic, nil
}

func (p *placer) stored(_ context.Context, domains []uuid.UUID) (map[uuid.UUID]uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sizes, known := p.planner.Sizes(p.term.Catalog(), domains, time.Now())
	if !known {
		return nil, api.Errorf(api.Unavailable, "control's leader is new, and has yet to hear from all of storage").
			WithRemedy("ask again shortly")
	}
	return sizes, nil
}
