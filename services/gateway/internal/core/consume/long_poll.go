package consume

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxSearchTime is how long a fetch goes on looking for work past its wait.
const maxSearchTime = 5 * time.Second

// checkFetchBounds gives the limit of a page, which is clamped, and the time to wait for one.
func checkFetchBounds(asked *int64, defaultLimit, maxLimit int, waitMillis int64) (int, time.Duration, error) {
	if waitMillis < 0 || asked != nil && *asked < 0 {
		return 0, 0, errNegativeBounds()
	}
	limit := defaultLimit
	if asked != nil {
		limit = int(min(max(*asked, 1), int64(maxLimit)))
	}
	return limit, waitTime(waitMillis), nil
}

func waitTime(millis int64) time.Duration {
	return time.Duration(min(millis, api.MaxWaitMillis)) * time.Millisecond
}

func errNegativeBounds() error {
	return api.Errorf(api.InvalidRequest, "limit and wait_ms cannot be negative").
		WithRemedy("leave them out for the defaults")
}

// checkOverdue ends a fetch whose records go on expiring, or whose progress goes on changing, long past its wait.
func checkOverdue(deadline time.Time) error {
	if time.Since(deadline) < maxSearchTime+maxReadTime {
		return nil
	}
	return api.Errorf(api.Unavailable, "its records or its position kept changing while a page was being gathered").
		WithRemedy("send the same request again")
}

// wakeReason is why a long poll woke.
type wakeReason uint8

const (
	// timeUp means that the poll is over.
	timeUp wakeReason = iota
	// newRecords means that a Horizon has moved, and nothing else has.
	newRecords
	// stateChanged means that anything may have changed.
	stateChanged
)

// longPoll lists the events that end an empty fetch's wait: new records, a change in the consumer's progress or
// the catalog, or a timer.
type longPoll struct {
	// resource is the Reader or Subscription, and version the one that the fetch has seen.
	resource uuid.UUID
	version  uint64
	// horizons are by Feed. The one that has new records is replaced.
	horizons map[uuid.UUID]feeds.Horizon
	// deadline ends the poll. recheckAt, if it is earlier and not zero, only interrupts it.
	deadline, recheckAt time.Time
	// catalogChanged may be nil.
	catalogChanged <-chan struct{}
}

// wait blocks until the first of a long poll's events.
func (s Service) wait(ctx context.Context, poll longPoll) (wakeReason, error) {
	if !time.Now().Before(poll.deadline) {
		return timeUp, nil
	}
	timerAt, timerReason := poll.deadline, timeUp
	if !poll.recheckAt.IsZero() && poll.recheckAt.Before(timerAt) {
		timerAt, timerReason = poll.recheckAt, stateChanged
	}
	// An event without a feed is a change of the progress.
	type event struct {
		feed    uuid.UUID
		horizon feeds.Horizon
		err     error
	}
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	events := make(chan event, len(poll.horizons)+1)
	go func() {
		s.Router.AwaitProgress(watching, poll.resource, poll.version)
		events <- event{}
	}()
	for feed, h := range poll.horizons {
		go func() {
			next, err := s.Router.Await(watching, h)
			events <- event{feed, next, err}
		}()
	}
	select {
	case first := <-events:
		if first.feed == uuid.Nil || first.err != nil {
			return stateChanged, ctx.Err()
		}
		poll.horizons[first.feed] = first.horizon
		return newRecords, nil
	case <-poll.catalogChanged:
		return stateChanged, nil
	case <-time.After(time.Until(timerAt)):
		return timerReason, nil
	case <-s.Stopping.Done():
		return timeUp, nil
	}
}
