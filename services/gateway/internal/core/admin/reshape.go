package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// reshapeTimeout bounds one request's wait for a split or a merge.
	reshapeTimeout = 20 * time.Second
	// The pause between steps grows from minReshapePause while none makes headway.
	minReshapePause = 25 * time.Millisecond
	maxReshapePause = 400 * time.Millisecond
)

// reshape serves SPLIT FEED and MERGE FEED. Control remembers which ranges the
// statement is to end, and the seed tells it which it has made, so a retry
// changes nothing twice.
func (s Service) reshape(ctx context.Context, statement controlrpc.Statement, merge bool) (controlrpc.Executed, error) {
	executed, err := s.Peers.Execute(ctx, statement)
	if err != nil {
		return executed, err
	}
	var reshaped api.Reshaped
	if err := json.Unmarshal(executed.Result.Data, &reshaped); err != nil {
		return executed, fmt.Errorf("reading which ranges are to end: %w", err)
	}
	seed := uuid.NewSHA1(statement.RequestID, fmt.Append(nil, statement.Position, statement.Body))
	request := controlrpc.ReshapeRequest{Feed: reshaped.FeedID, Merge: merge, Seed: seed}
	state, err := s.awaitEnded(ctx, request, reshaped.Ended)
	if err != nil {
		return executed, retry.AfterChange(err)
	}
	feed, _ := state.Feeds.Get(reshaped.FeedID)
	before := reshaped.Ranges
	reshaped.Ranges = len(state.RangesOf(feed.ID))
	executed.Result = catalog.NewResult(executed.Result.Statement, reshaped,
		"the ranges of Feed %s went from %d to %d", feed.Name, before, reshaped.Ranges)
	return executed, nil
}

// awaitEnded has control take step after step until the ranges have ended.
func (s Service) awaitEnded(
	ctx context.Context, request controlrpc.ReshapeRequest, ranges []uuid.UUID,
) (catalog.State, error) {
	deadline := time.Now().Add(reshapeTimeout)
	unconcerned := func(r catalog.Range) bool { return !slices.Contains(ranges, r.ID) }
	leftBefore := len(ranges)
	var pause time.Duration
	for process.Sleep(ctx, pause) {
		state, err := s.Catalog.Fresh(ctx)
		if err != nil {
			return state, err
		}
		if _, err := state.FeedByID(request.Feed); err != nil {
			return state, err
		}
		left := slices.DeleteFunc(state.RangesOf(request.Feed), unconcerned)
		switch {
		case len(left) == 0:
			return state, nil
		case time.Now().After(deadline):
			blocker := s.Observe.ReshapeBlocker(ctx, state, left)
			return state, api.Errorf(api.Unavailable, "%d of %d ranges have yet to change after %v: %s",
				len(left), len(ranges), reshapeTimeout, blocker).
				WithRemedy("send the same request, with the same request id, to go on with it").WithOutcome(api.Unknown)
		case len(left) < leftBefore:
			leftBefore = len(left)
			pause = 0
		}
		progress, err := s.Peers.Reshape(ctx, request)
		if err != nil {
			return state, err
		}
		if progress.Left == 0 {
			return s.Catalog.Fresh(ctx)
		}
		pause = min(max(pause+pause/4, minReshapePause), maxReshapePause)
	}
	return catalog.State{}, ctx.Err()
}
