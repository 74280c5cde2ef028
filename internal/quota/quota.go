// Package quota holds each Domain to the rates and the stored bytes of its quota, over all gateways and pipes workers.
//
// Each process decides by itself, from a bucket for each rate, so nothing waits on control or the bus. A few times a
// second it tells the others which of its buckets are not empty, and a rate is divided equally among those. A process
// that is alone with a Domain has the whole rate. One that needs little is empty at most reports, and so leaves the
// rest to the others.
package quota

import (
	"context"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Flow is one of the two things that have a rate.
type Flow uint8

// The Flows.
const (
	Write Flow = iota
	Read
	flowCount
)

func (f Flow) limit(q catalog.Quota) uint64 {
	if f == Write {
		return q.WriteBytes
	}
	return q.ReadBytes
}

// What a full bucket holds back comes again when it has drained to these fractions of its brim. Both leave room for
// many requests, so that callers do not come back for each few bytes. One that was refused must ask again, so it comes
// first; one that has waited then goes on whatever the level. Neither kind can starve the other.
const (
	retryAt  = 0.75
	resumeAt = 0.5
)

// StreamPatience is the longest that a stream is paused. Past it the stream ends with a time to wait, so that
// neither its client nor a proxy takes it for dead.
const StreamPatience = 3 * time.Second

// Limiter is one process's part in the quotas. Its methods take the id of a Feed, a StateStore, an Index or a Domain.
// It is safe for concurrent use, and a nil Limiter limits nothing.
type Limiter struct {
	catalog func() catalog.State

	mu     sync.Mutex
	ledger ledger
}

// NewLimiter makes a Limiter, which knows only of its own process until it is Run.
func NewLimiter(state func() catalog.State) *Limiter {
	return &Limiter{catalog: state, ledger: newLedger()}
}

// with calls do under the lock, if the resource's Domain has a quota.
func (l *Limiter) with(resource uuid.UUID, do func(catalog.Domain)) {
	if l == nil {
		return
	}
	if domain := l.catalog().DomainOf(resource); domain.Quota.IsSet() {
		l.mu.Lock()
		defer l.mu.Unlock()
		do(domain)
	}
}

// Admit refuses with api.RateLimited and a time to wait, if the Domain is past its rate. It never waits. The caller
// then does its work, of any size, and has it Charged.
func (l *Limiter) Admit(resource uuid.UUID, flow Flow) (err error) {
	l.with(resource, func(domain catalog.Domain) {
		if wait := l.ledger.wait(domain, flow, retryAt, time.Now()); wait > 0 {
			err = errRateLimited(domain, flow, wait)
		}
	})
	return err
}

// Await is Admit for a caller that would rather wait, if that takes no longer than its patience.
func (l *Limiter) Await(ctx context.Context, resource uuid.UUID, flow Flow, patience time.Duration) error {
	var wait time.Duration
	l.with(resource, func(domain catalog.Domain) { wait = l.ledger.wait(domain, flow, resumeAt, time.Now()) })
	if wait > patience {
		return l.Admit(resource, flow)
	}
	// The wait may shrink, as when the quota is raised. It never grows, or others could keep the caller out for ever.
	for wait > 0 {
		step := min(wait, reportInterval)
		if !process.Sleep(ctx, step) {
			return ctx.Err()
		}
		left := wait - step
		wait = 0
		l.with(resource, func(domain catalog.Domain) {
			wait = min(left, l.ledger.meter(domain, flow, time.Now()).timeTo(resumeAt))
		})
	}
	return nil
}

// AwaitInPoll is Await for a read that has asked to wait for records. It gives what is left of that wait.
func (l *Limiter) AwaitInPoll(ctx context.Context, resource uuid.UUID, wait time.Duration) (time.Duration, error) {
	if l.Admit(resource, Read) == nil {
		return wait, nil
	}
	began := time.Now()
	err := l.Await(ctx, resource, Read, wait)
	return max(wait-time.Since(began), 0), err
}

// PageBytes lowers the size at which a page ends to a second of the Domain's rate, so that the waits are short.
func (l *Limiter) PageBytes(resource uuid.UUID, bytes int) int {
	l.with(resource, func(domain catalog.Domain) {
		if limit := domain.Quota.ReadBytes; limit > 0 && limit < uint64(bytes) {
			bytes = int(limit)
		}
	})
	return bytes
}

// LimitsWrites reports whether any Domain's writes have lately been held back here. It costs next to nothing.
func (l *Limiter) LimitsWrites() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.ledger.limitedAt[Write]) < limitedFor
}

// Charge counts bytes against a rate.
func (l *Limiter) Charge(resource uuid.UUID, flow Flow, bytes int) {
	l.with(resource, func(domain catalog.Domain) { l.ledger.charge(domain, flow, bytes, time.Now()) })
}

// CheckRoom refuses with api.QuotaExceeded if the Domain stores all that it may.
func (l *Limiter) CheckRoom(resource uuid.UUID) (err error) {
	l.with(resource, func(domain catalog.Domain) {
		stored := l.ledger.account(domain.ID).stored.estimate()
		if limit := domain.Quota.StoredBytes; limit > 0 && stored >= limit {
			err = errFull(domain, stored)
		}
	})
	return err
}

// Appended counts records that a Feed has committed as stored, ahead of the next measurement.
func (l *Limiter) Appended(feed uuid.UUID, bytes int) {
	l.with(feed, func(domain catalog.Domain) { l.ledger.account(domain.ID).stored.appended += int64(bytes) })
}

// Use is what the whole Riverbed does for a Domain that has a quota.
func (l *Limiter) Use(domain uuid.UUID) (use api.QuotaUse) {
	l.with(domain, func(catalog.Domain) { use = l.ledger.use(domain, time.Now()) })
	if l != nil {
		use.Feeds = l.catalog().FeedsUsed(domain)
	}
	return use
}

func errRateLimited(domain catalog.Domain, flow Flow, wait time.Duration) error {
	verb := [flowCount]string{Write: "writing", Read: "reading"}[flow]
	const cause = "Domain %s is past its quota for %s, of %s a second"
	err := api.Errorf(api.RateLimited, cause, domain.Name, verb, humanize.IBytes(flow.limit(domain.Quota))).
		WithRemedy("send the same request again in %v, or have an administrator raise it with SET QUOTA", wait)
	err.RetryAfter = wait
	return err
}

func errFull(domain catalog.Domain, stored uint64) error {
	const cause = "Domain %s stores %s, and its quota is %s"
	const remedy = "drop Feeds, delete rows or set a History Policy, " +
		"or have an administrator raise STORED BYTES with SET QUOTA"
	limit := humanize.IBytes(domain.Quota.StoredBytes)
	return api.Errorf(api.QuotaExceeded, cause, domain.Name, humanize.IBytes(stored), limit).WithRemedy(remedy)
}
