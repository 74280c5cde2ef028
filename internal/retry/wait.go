package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxSpread is added at most to a wait, so that callers who were told the same time do not all come back at it.
const maxSpread = 100 * time.Millisecond

// WaitAskedBy is the wait that a failure asks for before the next attempt, or zero.
func WaitAskedBy(err error) time.Duration {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return max(failure.RetryAfter, 0)
	}
	return 0
}

// Heed sleeps for a wait that a failure has asked for, and a little more. It reports false if ctx ends first.
func Heed(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(wait + rand.N(min(wait, maxSpread)+1)):
	}
	return ctx.Err() == nil
}
