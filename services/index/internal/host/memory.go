package host

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// callCopies are held of what a call takes or gives: decoded, in JSON, and in the transport's buffer.
	callCopies = 4
	// An answer of up to smallAnswerBytes is gone too soon to be worth counting.
	smallAnswerBytes = 16 << 10
	// A copy may have freePendingBytes unsaved, however short of memory its node is.
	freePendingBytes = 256 << 10
)

// budgets are apart, so that no flood of calls keeps a copy from following its Feed.
type budgets struct {
	// calls is for answers and mutations, and following for what copies have read or have yet to save.
	calls, following *memory.Budget
	// gathering bounds the number of reads that collect rows at once, since their size is known only afterwards.
	gathering *semaphore.Weighted
}

func newBudgets(limit memory.Limit) budgets {
	const mostReads, fewestReads = 16, 2
	reads := limit.Size(mostReads*api.MaxRowsBytes, 15) / api.MaxRowsBytes
	return budgets{
		calls:     memory.NewBudget("an index node", "calls", limit.Size(512<<20, 25)),
		following: memory.NewBudget("an index node", "following Feeds", limit.Size(512<<20, 25)),
		gathering: semaphore.NewWeighted(max(reads, fewestReads)),
	}
}

// gather runs a read, and holds memory for its answer until the call's ctx ends. If there is none it lets go of the
// answer, waits for as much, and reads again.
func gather[Answer any](
	ctx context.Context, b budgets, call indexrpc.RowCall, size func(Answer) int, read func() (Answer, error),
) (none Answer, _ error) {
	lease := b.calls.Lease(call.For)
	for first := true; ; first = false {
		if err := b.gathering.Acquire(ctx, 1); err != nil {
			return none, err
		}
		answer, err := read()
		b.gathering.Release(1)
		bytes := size(answer)
		switch {
		case err != nil:
			return none, err
		case call.Room > 0 && bytes > call.Room:
			return none, &rpc.RoomError{Bytes: bytes}
		case bytes <= smallAnswerBytes:
			return answer, nil
		case first:
			context.AfterFunc(ctx, lease.Release)
		}
		more := callCopies*bytes - lease.Held()
		if more <= 0 || lease.TryTake(more) == nil {
			return answer, nil
		}
		if err := lease.Take(ctx, more); err != nil {
			return none, err
		}
	}
}

// hasRoomForPending reports whether the copy may go on applying records without saving those before.
func (r *replica) hasRoomForPending() bool {
	_, bytes := r.status().state.PendingSize()
	more := bytes - freePendingBytes - r.pending.Held()
	return more <= 0 || r.pending.TakeSpare(more) == more
}
