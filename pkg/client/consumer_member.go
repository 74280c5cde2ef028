package client

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// rejoin keeps the member's id, which frees at once whatever it still holds.
func (c *Consumer) rejoin(ctx context.Context) error {
	member, err := c.client.join(ctx, c.cfg.Subscription, c.member.id)
	if err == nil {
		c.member = member
	}
	return err
}

// serveMember works lease after lease until something fails.
func (c *Consumer) serveMember(ctx context.Context, progressed func()) error {
	for ctx.Err() == nil {
		if err := c.serveLease(ctx, progressed); err != nil {
			if ctx.Err() != nil {
				c.report(err)
			}
			return err
		}
	}
	return nil
}

func (c *Consumer) serveLease(ctx context.Context, progressed func()) error {
	// A claim that is cut off may still be granted, and would then hold off a seek.
	claiming, release := withStopGrace(ctx)
	asked := time.Now()
	lease, err := c.member.Claim(claiming, c.cfg.Lease)
	release()
	if err != nil {
		return err
	}
	keeper := keepLease(ctx, lease, asked, cmp.Or(c.cfg.MaxHandleTime, DefaultMaxHandleTime))
	page, err := c.awaitPage(keeper.ctx, lease)
	done := 0
	if err == nil {
		done, err = c.handle(keeper.ctx, page.Records, keeper.alive)
		c.busyAt = time.Now()
	}
	if done > 0 {
		progressed()
	}
	stopped := interrupted(keeper.ctx, err)
	finishing, release := withStopGrace(ctx)
	defer release()
	overran, lost := keeper.stop()
	switch {
	case overran && err != nil:
		err = lost // which counts against the record, like any failure
	case lost != nil:
		_ = lease.AckFirst(finishing, page, done) // it may be live after all
		return lost
	case err == nil || stopped:
		return lease.AckFirst(finishing, page, done)
	case len(page.Records) == 0:
		_ = lease.AckFirst(finishing, page, 0) // or else the next join ends it
		return err
	}
	failure := &HandlerError{page.Records[done], err}
	if c.wholePages && len(page.Records) > 1 {
		return cmp.Or[error](lease.Release(finishing), failure)
	}
	c.report(failure)
	return lease.Fail(finishing, page, done)
}

func (c *Consumer) awaitPage(ctx context.Context, lease *Lease) (api.MemberPage, error) {
	for {
		// The leases are looked at first. One that ends after that leaves its records to this fetch.
		idle, err := c.allIdle(ctx)
		if err != nil {
			return api.MemberPage{}, err
		}
		page, err := lease.Fetch(ctx, cmp.Or(c.cfg.PageSize, api.MaxMemberRecords), c.pollTime())
		if err != nil {
			return api.MemberPage{}, err
		}
		c.reportGap(page.Gap)
		for _, gap := range page.Gaps {
			c.reportGap(&gap)
		}
		for _, aside := range page.Exhausted {
			c.report(&ExhaustedError{aside})
		}
		if len(page.Records) > 0 {
			return page, nil
		}
		if idle && page.NextDelivery == nil {
			// Another member may have been given a page since the first look.
			idle, err = c.allIdle(ctx)
			if err != nil {
				return api.MemberPage{}, err
			}
			if idle {
				c.reportIdle()
			}
		}
		if ctx.Err() != nil {
			return api.MemberPage{}, ctx.Err()
		}
	}
}

// allIdle is idleDue, unless a member has a page. That one may have died, and its records are then still to come.
func (c *Consumer) allIdle(ctx context.Context) (bool, error) {
	if !c.idleDue() {
		return false, nil
	}
	state, err := c.client.MemberCalls().State(ctx, c.cfg.Subscription)
	if err != nil {
		return false, err
	}
	for _, lease := range state.Leases {
		if lease.Windows > 0 {
			return false, nil
		}
	}
	return true, nil
}

// leaseKeeper renews a lease, and knows until when it is sure to live.
type leaseKeeper struct {
	// ctx ends when the Consumer's does, or the lease is lost.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// quit ends the renewing, which goes on while a handler finishes.
	quit context.CancelFunc

	mu sync.Mutex
	// until is counted from before the request, so it comes no later than the Riverbed's expiry.
	until time.Time
	// calling is when the handler was last called, or zero.
	calling time.Time
	lost    error
	// overran says that the lease was given up for the handler's sake.
	overran bool
}

func keepLease(ctx context.Context, lease *Lease, asked time.Time, maxHandleTime time.Duration) *leaseKeeper {
	k := &leaseKeeper{until: asked.Add(lease.duration())}
	k.ctx, k.cancel = context.WithCancelCause(ctx)
	renewing, quit := context.WithCancel(context.WithoutCancel(ctx))
	k.quit = quit
	go func() {
		for {
			select {
			case <-renewing.Done():
				return
			case <-time.After(lease.duration() / 3):
			}
			if err := k.renew(renewing, lease, maxHandleTime); err != nil && renewing.Err() == nil {
				k.lose(err)
				return
			}
		}
	}()
	return k
}

func (k *leaseKeeper) renew(ctx context.Context, lease *Lease, maxHandleTime time.Duration) error {
	k.mu.Lock()
	k.overran = !k.calling.IsZero() && time.Since(k.calling) > maxHandleTime
	until := k.until
	overran := k.overran
	k.mu.Unlock()
	if overran {
		return api.Errorf(api.StaleLease,
			"one call of the handler has taken over %v, so its lease is given up", maxHandleTime).
			WithRemedy("raise MaxHandleTime if that is usual")
	}
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	asked := time.Now()
	if err := lease.Renew(ctx); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.until = asked.Add(lease.duration())
	return nil
}

func (k *leaseKeeper) lose(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lost = cmp.Or(k.lost, err)
	k.cancel(err)
}

// alive is asked before each call of the handler. It looks at the clock itself, because
// in a process that was frozen the handler may run before any timer does.
func (k *leaseKeeper) alive() error {
	k.mu.Lock()
	k.calling = time.Now()
	expired := k.calling.After(k.until)
	k.mu.Unlock()
	if expired {
		k.lose(api.Errorf(api.StaleLease,
			"a lease ran out before it could be renewed, and its records go to whoever asks next").
			WithRemedy("take a longer Lease if this recurs"))
	}
	return k.ctx.Err()
}

// stop returns why the lease was lost, if it was.
func (k *leaseKeeper) stop() (overran bool, lost error) {
	k.quit()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.cancel(nil)
	return k.overran && k.lost != nil, k.lost
}
