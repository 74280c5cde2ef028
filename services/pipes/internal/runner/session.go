package runner

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog/schema"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// session is a Runner between attaching to its Subscription and being fenced. One goroutine
// decides and commits, and a second carries out the last Entry meanwhile.
type session struct {
	*Runner
	epoch order.Epoch
	chain *operate.Chain
	// checkpoint is the Checkpoint of the last Entry, but for time that has passed without effect.
	checkpoint journal.Checkpoint
	// committed hands an Entry over to be carried out.
	committed chan journal.Entry
	// carried holds a token while no Entry is being carried out.
	carried chan struct{}
	// effectsFail is set from the first failure of an Entry's effects until it has been carried out.
	effectsFail atomic.Bool
	journalSize journalSize
	settlement  settlement

	// progress is the Subscription's last answer, which came at seenAt.
	progress storagerpc.ProgressAnswer
	seenAt   time.Time
	horizons map[uuid.UUID]feeds.Horizon
	// storeIsQuiet says that the last read of the source's changelog found nothing.
	storeIsQuiet bool
	// pageMemory is held for the page in hand.
	pageMemory *memory.Lease
}

func newSession(r *Runner) *session {
	return &session{
		Runner:     r,
		committed:  make(chan journal.Entry, 1),
		carried:    make(chan struct{}, 1),
		settlement: settlement{due: make(chan struct{}, 1)},
	}
}

// run returns when ctx ends or the session is fenced.
func (s *session) run(ctx context.Context) (err error) {
	newChain, getEpoch := operate.NewChain, s.attach
	if s.pipe.FollowsStore() {
		newChain, getEpoch = operate.NewStoreChain, s.claimSession
	}
	if s.chain, err = newChain(s.pipe.Operation, s.pipe.Output != uuid.Nil); err != nil {
		return err
	}
	if err := getEpoch(ctx); err != nil {
		return err
	}
	last, err := s.recover(ctx)
	if err != nil {
		return err
	}
	s.update(func(r *pipesrpc.PipeReport) {
		r.State = api.PipeStarting
		r.Pending = last.Inputs
	})
	s.recordAttempt(ctx, starting, nil)
	s.committed <- last
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.carryOut(ctx) })
	parts.Go(func() error { return s.settle(ctx) })
	parts.Go(func() error { return s.drive(ctx) })
	return parts.Wait()
}

// drive works on what a predecessor left, and then on one page after another.
func (s *session) drive(ctx context.Context) error {
	s.beginPage()
	defer func() { s.pageMemory.Release() }()
	p, err := s.unfinishedPage(ctx)
	// Until an Entry names the new outlets, each successor would redirect the last one again.
	p.taken = p.taken || s.pipe.Original != nil && s.checkpoint.To != s.outlets()
	s.update(func(r *pipesrpc.PipeReport) { r.State = api.PipeRunning })
	for err == nil {
		if err := s.tracedWork(ctx, p); err != nil {
			return err
		}
		p, err = s.fetch(ctx)
	}
	return err
}

// work commits Entries until a page is used up, and all that is due by its end has been done.
func (s *session) work(ctx context.Context, p page) error {
	began := time.Now()
	inputs := p.inputs
	emittedByTime := false
	for more := true; more; more = len(inputs) > 0 || s.due() <= max(p.closed, s.checkpoint.Time.Clock) {
		step := s.newStep()
		if err := s.operate(ctx, step, inputs, p.closed); err != nil {
			return err
		}
		entry := step.Finish()
		inputs = inputs[entry.Inputs:]
		if !p.retried {
			entry.Left = len(inputs)
		}
		onlyTimePassed := entry.Inputs == 0 && !entry.HasEffects() && entry.Counts == s.checkpoint.Counts
		if onlyTimePassed && !p.taken {
			s.checkpoint.Time = entry.Time
			continue
		}
		if err := s.commit(ctx, entry); err != nil {
			return err
		}
		emittedByTime = entry.Inputs == 0 && entry.HasRecords()
	}
	if emittedByTime { // only a later Entry can show a successor that these were written, once their Feed is dropped
		if err := s.commit(ctx, s.bareEntry()); err != nil {
			return err
		}
	}
	s.countPage(p, time.Since(began))
	return s.compact(ctx)
}

// bareEntry is the next Entry, with no effects.
func (s *session) bareEntry() journal.Entry {
	entry := journal.Entry{Checkpoint: s.checkpoint}
	entry.Number++
	return entry
}

func (s *session) newStep() *operate.Step {
	s.aim()
	return operate.NewStep(s.checkpoint, operate.Setting{
		Pipe: s.row().Name, Sources: s.sources(), Joined: s.pipe.Joined,
		PlainStore: !s.store().HasPrimaryKey(), Admit: s.schemaCheck(),
	})
}

// sources are the Feeds that the Pipe reads, but for one that it joins.
func (s *session) sources() (ids []uuid.UUID) {
	for _, source := range s.Catalog.State().InputsOf(s.pipe) {
		if source.ID != s.pipe.Joined {
			ids = append(ids, source.ID)
		}
	}
	return ids
}

func (s *session) operate(ctx context.Context, step *operate.Step, inputs []operate.Input, closed order.Stamp) error {
	lease, err := s.prepare(ctx, inputs, s.chain.Plan(inputs))
	if err != nil {
		return err
	}
	defer lease.Release()
	s.chain.Apply(step, inputs, closed)
	return nil
}

// due is the ingest time at which the Pipe has work even without input.
func (s *session) due() order.Stamp { return s.chain.Due(s.checkpoint.Time) }

// outletSchemas has nil for an outlet without a schema.
func (s *session) outletSchemas() (schemas [journal.Outlets]*api.Schema) {
	state := s.Catalog.State()
	for outlet, id := range s.outlets() {
		if feed, ok := state.Feeds.Get(id); ok {
			schemas[outlet] = state.EffectiveSchema(feed)
		}
	}
	return schemas
}

// schemaCheck holds outputs to the enforced schemas of their Feeds, as a gateway would.
func (s *session) schemaCheck() func(journal.Outlet, api.Content) error {
	schemas := s.outletSchemas()
	if schemas == [journal.Outlets]*api.Schema{} {
		return nil
	}
	return func(outlet journal.Outlet, content api.Content) error {
		if schemas[outlet] == nil {
			return nil
		}
		if need := schema.RecordBytes(*schemas[outlet], content); need > memory.MaxOverdraftBytes {
			return api.Errorf(api.TooLarge, "checking it against the Feed's schema would take %d MiB", need>>20)
		}
		return s.Schemas.Record(*schemas[outlet], content)
	}
}
