package retry

import (
	"context"
	"errors"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Action is what a caller wants done about a failed attempt.
type Action int

const (
	// Stop ends the loop with that failure.
	Stop Action = iota
	// AfterPause tries again after the next pause.
	AfterPause
	// AtOnce tries again with no pause. It is for a caller that has another node in line.
	AtOnce
)

// Loop runs the attempts at one call, and remembers what they may have done.
type Loop struct {
	backoff Backoff
	started time.Time
	inDoubt bool
}

// Start begins a Loop, whose Timeout counts from now.
func (p Policy) Start() Loop { return Loop{backoff: p.Backoff(), started: time.Now()} }

// Run calls attempt until it succeeds, and asks onFailure what to do each time that it does not. It returns the last
// attempt's error. gaveUp says that onFailure wanted another attempt, but the Timeout had passed or ctx had ended.
//
// There is always one attempt, even if ctx has ended. A failure that asks for a wait gets that in place of a pause.
func (l *Loop) Run(ctx context.Context, attempt func() error, onFailure func(error) Action) (gaveUp bool, err error) {
	for {
		err := attempt()
		if err == nil {
			return false, nil
		}
		l.inDoubt = l.inDoubt || MayHaveBeenWritten(err)
		action := onFailure(err)
		if action == Stop {
			return false, err
		}
		if wait := WaitAskedBy(err); wait > 0 {
			if !l.heed(ctx, wait) {
				return true, err
			}
			continue
		}
		if ctx.Err() != nil || l.timedOutAfter(0) {
			return true, err
		}
		if action == AfterPause && !l.backoff.Wait(ctx) {
			return true, err
		}
	}
}

// timedOutAfter reports whether the Timeout will have passed after a wait.
func (l *Loop) timedOutAfter(wait time.Duration) bool {
	timeout := l.backoff.policy.Timeout
	return timeout != 0 && time.Since(l.started) >= timeout-wait
}

// heed takes a wait that the callee has asked for, and reports whether another attempt may follow.
func (l *Loop) heed(ctx context.Context, wait time.Duration) bool {
	policy := l.backoff.policy
	if !policy.Patient || policy.Timeout < 0 {
		return !l.timedOutAfter(wait) && Heed(ctx, wait)
	}
	heeded := Heed(ctx, wait)
	l.Progressed(time.Now())
	return heeded
}

// InDoubt reports whether any attempt so far may have been written. If so, the caller of a write must not say that
// nothing happened, whatever the last attempt was told.
func (l *Loop) InDoubt() bool { return l.inDoubt }

// Progressed notes that the work moved on at the given time. The Timeout then counts from there, and the pauses start
// short again. A time that is not later than the present start is ignored.
func (l *Loop) Progressed(at time.Time) {
	if at.After(l.started) {
		l.started = at
		l.backoff.Reset()
	}
}

// Extend keeps time that was well spent, such as a long poll's wait, from counting against the Timeout. It gives
// back no more than has passed.
func (l *Loop) Extend(by time.Duration) {
	l.started = l.started.Add(min(by, time.Since(l.started)))
}

// unanswered is the failure of a call that got no answer, such as an rpc.UnreachableError.
type unanswered interface {
	error
	MayHaveArrived() bool
}

// MayHaveBeenWritten reports whether an attempt that failed so may still have taken effect: the callee said that it
// does not know, or the request left and no answer came.
func MayHaveBeenWritten(err error) bool {
	if failure, ok := errors.AsType[unanswered](err); ok && failure.MayHaveArrived() {
		return true
	}
	return errors.Is(err, api.Unknown)
}
