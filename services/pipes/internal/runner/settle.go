package runner

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// When a Pipe is dropped, its Subscription takes back every Take that it has not been told was written.
// A busy Pipe tells it with the next Take, and one that falls idle with a call of its own.

// settlement is guarded by the Runner's lock.
type settlement struct {
	// unwritten is the number of the first Take that has yet to have its whole effect, and told the
	// highest such number that the Subscription has.
	unwritten, told uint64
	// due has a token after unwritten has risen.
	due chan struct{}
}

// noteWritten takes an Entry that has been carried out.
func (s *session) noteWritten(entry journal.Entry, report *pipesrpc.PipeReport) {
	if s.pipe.FollowsStore() {
		return
	}
	s.settlement.unwritten = entry.Take
	if entry.Left == 0 {
		s.settlement.unwritten++
	}
	report.Unsettled = s.settlement.unwritten > s.settlement.told
	select {
	case s.settlement.due <- struct{}{}:
	default:
	}
}

// hasSettled reports whether the Subscription has been told that an Entry was written. It hears only of Takes, and so
// of no Entry that a retry or the passing of time has made.
func (s *session) hasSettled(entry journal.Entry) (settled bool) {
	if entry.Inputs == 0 || entry.Retry.Begun > entry.Retry.Done {
		return false
	}
	s.update(func(*pipesrpc.PipeReport) { settled = entry.Take < s.settlement.told })
	return settled
}

// call makes one call on the Subscription, and tells it how far the Pipe has written.
func (s *session) call(
	ctx context.Context, op storagerpc.Op, call storagerpc.SubscriptionCall,
) (storagerpc.ProgressAnswer, error) {
	call.Taker.Pipe = s.pipe.ID
	call.Taker.Epoch = s.pipe.Epoch
	call.Taker.Session = s.epoch
	s.update(func(*pipesrpc.PipeReport) { call.Taker.Unwritten = max(s.settlement.unwritten, 1) })
	request := storagerpc.ProgressCall{Resource: s.pipe.Subscription, Op: op, Subscription: &call}
	answer, err := s.Feeds.Progress(ctx, request)
	if err != nil {
		return answer, err
	}
	s.update(func(r *pipesrpc.PipeReport) {
		s.settlement.told = max(s.settlement.told, answer.Subscription.Taker.Unwritten)
		r.Unsettled = s.settlement.unwritten > s.settlement.told
	})
	return answer, nil
}

// settle tells the Subscription whatever no other call has.
func (s *session) settle(ctx context.Context) error {
	for {
		select {
		case <-s.settlement.due:
		case <-ctx.Done():
			return ctx.Err()
		}
		if !process.Sleep(ctx, settleAfter) || !s.Report().Unsettled {
			continue
		}
		err := s.retry(ctx, "telling its Subscription what it has written", func() error {
			_, err := s.call(ctx, storagerpc.OpTake, storagerpc.SubscriptionCall{})
			return err
		})
		if err != nil {
			return err
		}
	}
}
