package retry_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const ms = time.Millisecond

var (
	policy  = retry.Policy{MinPause: 10 * ms, MaxPause: 50 * ms, Timeout: time.Second}
	errBusy = api.Errorf(api.Overloaded, "busy")
)

func always(action retry.Action) func(error) retry.Action {
	return func(error) retry.Action { return action }
}

// failing returns each of the errors in turn, and then nil.
func failing(failures ...error) func() error {
	return func() error {
		if len(failures) == 0 {
			return nil
		}
		next := failures[0]
		failures = failures[1:]
		return next
	}
}

func requireUpperHalf(t *testing.T, ceiling, pause time.Duration) {
	t.Helper()
	require.GreaterOrEqual(t, pause, ceiling/2)
	require.LessOrEqual(t, pause, ceiling)
}

func TestPausesDoubleToTheirLimitAndStartAgainAfterAReset(t *testing.T) {
	backoff := policy.Backoff()
	for range 1000 {
		for _, ceiling := range []time.Duration{10 * ms, 20 * ms, 40 * ms, 50 * ms, 50 * ms} {
			requireUpperHalf(t, ceiling, backoff.Next())
		}
		backoff.Reset()
	}
}

func TestCallersThatFailTogetherAreSpreadOut(t *testing.T) {
	millis := map[time.Duration]bool{}
	for range 1000 {
		backoff := policy.Backoff()
		millis[backoff.Next().Truncate(ms)] = true
	}
	require.Subset(t, millis, map[time.Duration]bool{5 * ms: true, 7 * ms: true, 9 * ms: true})
}

func TestTheFirstRetryMayComeAtOnce(t *testing.T) {
	eager := policy
	eager.FirstRetryAtOnce = true
	backoff := eager.Backoff()
	for range 2 {
		require.Zero(t, backoff.Next())
		requireUpperHalf(t, 10*ms, backoff.Next())
		backoff.Reset()
	}
}

func TestALoopPausesOnlyWhenAskedTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for action, ceiling := range map[retry.Action]time.Duration{retry.AtOnce: 0, retry.AfterPause: 30 * ms} {
			began := time.Now()
			loop := policy.Start()
			gaveUp, err := loop.Run(t.Context(), failing(errBusy, errBusy), always(action))
			require.NoError(t, err)
			require.False(t, gaveUp)
			requireUpperHalf(t, ceiling, time.Since(began))
		}
	})
}

func TestAFinalFailureIsNotGivingUp(t *testing.T) {
	loop := policy.Start()
	gaveUp, err := loop.Run(t.Context(), failing(errBusy), always(retry.Stop))
	require.Same(t, errBusy, err)
	require.False(t, gaveUp)
}

// timeToGiveUp runs a loop whose attempts all fail.
func timeToGiveUp(ctx context.Context, t *testing.T, loop *retry.Loop) time.Duration {
	t.Helper()
	began := time.Now()
	gaveUp, err := loop.Run(ctx, func() error { return errBusy }, always(retry.AfterPause))
	require.True(t, gaveUp)
	require.Same(t, errBusy, err)
	return time.Since(began)
}

func TestALoopEndsAtItsTimeoutOrWithItsContext(t *testing.T) {
	for name, test := range map[string]struct{ timeout, earliest, latest time.Duration }{
		"a timeout":   {time.Second, time.Second, time.Second + policy.MaxPause},
		"one attempt": {-1, 0, 0},
		"no limit":    {0, time.Minute, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			limited := policy
			limited.Timeout = test.timeout
			took := timeToGiveUp(ctx, t, new(limited.Start()))
			require.GreaterOrEqual(t, took, test.earliest, name)
			require.LessOrEqual(t, took, test.latest, name)
		})
	}
}

func TestProgressAndLongPollsDoNotCountAgainstTheTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		note func(*retry.Loop)
		left time.Duration
	}{
		"progress":             {func(l *retry.Loop) { l.Progressed(time.Now()) }, time.Second},
		"progress of long ago": {func(l *retry.Loop) { l.Progressed(time.Time{}) }, 400 * ms},
		"a wait":               {func(l *retry.Loop) { l.Extend(200 * ms) }, 600 * ms},
		"more than has passed": {func(l *retry.Loop) { l.Extend(time.Hour) }, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			loop := policy.Start()
			time.Sleep(600 * ms)
			test.note(&loop)
			took := timeToGiveUp(t.Context(), t, &loop)
			require.GreaterOrEqual(t, took, test.left, name)
			require.LessOrEqual(t, took, test.left+policy.MaxPause, name)
		})
	}
}

func TestDoubtOutlastsLaterAnswers(t *testing.T) {
	lost := &rpc.UnreachableError{Sent: true, Err: errors.New("reset")}
	for first, inDoubt := range map[error]bool{
		errBusy: false,
		&rpc.UnreachableError{Err: errors.New("refused")}: false,
		lost:                            true,
		fmt.Errorf("calling: %w", lost): true,
		api.Errorf(api.AmbiguousCommit, "the owner was lost"): true,
	} {
		loop := policy.Start()
		_, err := loop.Run(t.Context(), failing(first, errBusy), always(retry.AtOnce))
		require.NoError(t, err)
		require.Equal(t, inDoubt, loop.InDoubt(), "after %v", first)
	}
}

func TestACallThatSucceedsAtOnceAllocatesNothing(t *testing.T) {
	ctx := t.Context()
	require.Zero(t, testing.AllocsPerRun(100, func() {
		calls := 0
		attempt := func() error {
			calls++
			return nil
		}
		loop := policy.Start()
		_, _ = loop.Run(ctx, attempt, func(error) retry.Action { return retry.Action(calls) })
	}))
}
