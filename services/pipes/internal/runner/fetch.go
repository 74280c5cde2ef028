package runner

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

const (
	// maxSleep bounds a wait, after which the Pipe looks at everything again.
	maxSleep = 10 * time.Second
	// settleAfter is how long a Pipe is without a record before it counts as idle. It then watches its
	// Subscription too, and reports what it has written. A busy Pipe does both with each Take.
	settleAfter = 50 * time.Millisecond
)

// page is what a Pipe works on next.
type page struct {
	inputs []operate.Input
	bytes  int
	// closed is how far a window's clock may run once they are used up.
	closed order.Stamp
	// taken says that it needs an Entry even without effects, as a Take does, which the journal must come to mention.
	taken bool
	// retried says that the inputs are rejects, and no part of a Take.
	retried bool
	// more says that a limit left records for the next page.
	more bool
}

// fetch waits until there are records, or a window has something due.
func (s *session) fetch(ctx context.Context) (page, error) {
	var woken wakeup
	for {
		s.beginPage()
		if s.effectsFail.Load() { // a page would be held, of no use, for as long as the Pipe is blocked
			if err := s.awaitEffects(ctx); err != nil {
				return page{}, err
			}
			woken = wakeup{progressStale: true}
		}
		changed := s.Catalog.Changed()
		if s.paused() {
			if err := s.waitWhilePaused(ctx, changed); err != nil {
				return page{}, err
			}
			woken = wakeup{progressStale: true}
			continue
		}
		if refusal := s.checkOwner(); refusal != nil {
			if err := s.waitForRights(ctx, refusal, changed); err != nil {
				return page{}, err
			}
			woken = wakeup{progressStale: true}
			continue
		}
		if s.pipe.FollowsStore() {
			if p, err := s.changesPage(ctx, changed); err != nil || len(p.inputs) > 0 {
				return p, err
			}
			continue
		}
		if s.retryIsDue() {
			p, err := s.rejectsPage(ctx)
			if err != nil || s.reserveRejects(p) {
				return p, err
			}
			process.Sleep(ctx, settleAfter) // the Pipe is held
			woken = wakeup{progressStale: true}
			continue
		}
		var sources []catalog.Subscribed
		var plan takePlan
		err := s.retry(ctx, "reading its source", func() error {
			sources = s.Catalog.State().InputsOf(s.pipe)
			err := s.refresh(ctx, sources, woken)
			woken.horizon = nil // a second attempt asks for its own
			if err != nil {
				return err
			}
			plan, err = s.planTake(ctx, sources)
			if err != nil || !plan.hasSpans() {
				s.beginPage()
			}
			return err
		})
		if err != nil {
			return page{}, err
		}
		hasWork := plan.hasSpans() || s.due() <= plan.closed
		switch {
		case !hasWork:
			woken = s.await(ctx, sources, changed, plan.delayEnds)
		case s.effectsFail.Load(): // the plan is given up
		case s.reserve(plan.take.Records):
			return s.takePage(ctx, plan)
		default: // the Pipe is held
			process.Sleep(ctx, settleAfter)
		}
		if ctx.Err() != nil {
			return page{}, ctx.Err()
		}
	}
}

// takePage takes a plan's records, which have been reserved. A plan without any only lets time pass.
func (s *session) takePage(ctx context.Context, plan takePlan) (p page, err error) {
	p = page{bytes: plan.bytes, closed: plan.closed, taken: plan.hasSpans(), more: plan.more}
	if !p.taken {
		return p, nil
	}
	s.chargeTake(plan)
	p.inputs, err = s.take(ctx, plan)
	s.update(func(r *pipesrpc.PipeReport) { r.Pending += len(p.inputs) - plan.take.Records })
	return p, err
}

// waitWhilePaused returns when the catalog next changes.
func (s *session) waitWhilePaused(ctx context.Context, changed <-chan struct{}) error {
	s.update(func(r *pipesrpc.PipeReport) { r.State = api.PipeResting })
	defer s.update(func(r *pipesrpc.PipeReport) { r.State = api.PipeRunning })
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waitForRights shows why the Pipe has stopped, until its owner has its rights again.
func (s *session) waitForRights(ctx context.Context, refusal error, changed <-chan struct{}) error {
	const activity = "checking its owner's rights"
	defer s.recordAttempt(ctx, activity, nil)
	for ; refusal != nil; refusal = s.checkOwner() {
		s.recordAttempt(ctx, activity, refusal)
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
		changed = s.Catalog.Changed()
	}
	return nil
}

// wakeup says what ended a wait.
type wakeup struct {
	// horizon, if set, covers a new record of the feed.
	horizon *feeds.Horizon
	feed    uuid.UUID
	// progressStale says that the Subscription may have changed.
	progressStale bool
}

// refresh asks for whatever the wakeup has not told. A window whose time has come has its source close that time.
func (s *session) refresh(ctx context.Context, sources []catalog.Subscribed, woken wakeup) error {
	if woken.horizon != nil && len(sources) == 1 && sources[0].ID == woken.feed {
		s.horizons[woken.feed] = *woken.horizon
		return nil
	}
	// Before it closes a time, the session wants a recent reading of storage's clock.
	clockStale := s.due() <= s.deliverableThrough() && time.Since(s.seenAt) > maxSleep
	if woken.progressStale || clockStale {
		if err := s.callAndKeep(ctx, storagerpc.OpTake, storagerpc.SubscriptionCall{}); err != nil {
			return err
		}
	}
	if through := s.deliverableThrough(); s.due() <= through {
		return s.fetchHorizons(ctx, sources, through)
	}
	return s.fetchHorizons(ctx, sources, 0)
}

// deliverableThrough is the latest stamp that the Subscription's delivery delay lets through by now.
func (s *session) deliverableThrough() order.Stamp { return s.now().Add(-s.subscription().Delay) }

// sleepFor is the time until a delay ends, or the Subscription or a window has something due.
func (s *session) sleepFor(hasSources bool, delayEnds order.Stamp) time.Duration {
	sleep := maxSleep
	now := s.now()
	for _, at := range []order.Stamp{delayEnds, s.progress.Subscription.Wake} {
		if at != 0 {
			sleep = min(sleep, time.Duration(at-now))
		}
	}
	if hasSources {
		untilDue := min(time.Duration(s.due()-now), maxSleep)
		sleep = min(sleep, untilDue+s.subscription().Delay)
	}
	return max(sleep, time.Millisecond)
}

// await sleeps until there may be work.
func (s *session) await(
	ctx context.Context, sources []catalog.Subscribed, changed <-chan struct{}, delayEnds order.Stamp,
) wakeup {
	ctx, cancel := context.WithTimeout(ctx, s.sleepFor(len(sources) > 0, delayEnds))
	defer cancel()
	heard := make(chan wakeup, len(sources)+1)
	version := s.progress.Version
	for _, source := range sources {
		if known := s.horizons[source.ID]; !known.Ended() {
			go func() {
				if h, err := s.Feeds.Await(ctx, known); err == nil {
					heard <- wakeup{horizon: &h, feed: source.ID}
				} else if process.Sleep(ctx, settleAfter) {
					heard <- wakeup{progressStale: true}
				}
			}()
		}
	}
	go func() {
		if process.Sleep(ctx, settleAfter) {
			s.Feeds.AwaitProgress(ctx, s.pipe.Subscription, version)
			heard <- wakeup{progressStale: true}
		}
	}()
	select {
	case woken := <-heard:
		return woken
	case <-changed:
	case <-ctx.Done():
	}
	return wakeup{progressStale: true}
}
