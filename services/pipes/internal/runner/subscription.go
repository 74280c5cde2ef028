package runner

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

func (s *session) subscription() catalog.Subscription {
	sub, _ := s.Catalog.State().Subscriptions.Get(s.pipe.Subscription)
	return sub
}

// callAndKeep makes one call on the Subscription, and keeps its answer.
func (s *session) callAndKeep(ctx context.Context, op storagerpc.Op, call storagerpc.SubscriptionCall) error {
	answer, err := s.call(ctx, op, call)
	if err == nil {
		s.progress = answer
		s.seenAt = time.Now()
	}
	return err
}

// now is the time on storage's clock, or a little before.
func (s *session) now() order.Stamp { return s.progress.Now.Add(time.Since(s.seenAt)) }

func (s *session) view(feed uuid.UUID) *storagerpc.FeedView {
	if view := s.progress.Subscription.Feeds[feed]; view != nil {
		return view
	}
	return &storagerpc.FeedView{}
}

// attach starts the Subscription if nothing has, and gets the session's epoch from it.
func (s *session) attach(ctx context.Context) error {
	return s.retry(ctx, "attaching to its Subscription", func() error {
		if err := s.callAndKeep(ctx, storagerpc.OpAttach, storagerpc.SubscriptionCall{}); err != nil {
			return err
		}
		if s.progress.Subscription.Started == 0 {
			begin, err := feeds.Begin(ctx, s.Feeds, s.Catalog.State(), s.subscription())
			if err != nil {
				return err
			}
			if s.pipe.Joined != uuid.Nil { // which is read from its first record
				h, err := s.Feeds.Horizon(ctx, s.pipe.Joined)
				if err != nil {
					return err
				}
				begin = append(begin, storagerpc.Place{Feed: s.pipe.Joined, Position: feeds.Past(h.Expired)})
			}
			if err := s.callAndKeep(ctx, storagerpc.OpAttach, storagerpc.SubscriptionCall{Begin: &begin}); err != nil {
				return err
			}
		}
		s.epoch = s.progress.Subscription.Taker.Session
		return nil
	})
}

// take makes the records of a plan the Pipe's, and returns those that it got.
func (s *session) take(ctx context.Context, plan takePlan) ([]operate.Input, error) {
	plan.take.Number = s.checkpoint.Take + 1
	call := storagerpc.SubscriptionCall{Taker: storagerpc.Taker{Take: &plan.take}}
	err := s.retry(ctx, "taking from its Subscription", func() error {
		return s.callAndKeep(ctx, storagerpc.OpTake, call)
	})
	if err != nil {
		return nil, err
	}
	return s.beginTake(plan.runs), nil
}

// beginTake notes that work on the Subscription's last Take has begun, and picks its records out of runs.
func (s *session) beginTake(runs [][]operate.Run) (inputs []operate.Input) {
	take := s.progress.Subscription.Taker.Take
	if take.Number != s.checkpoint.Take && take.Gap {
		s.checkpoint.Counts.Gaps++
	}
	s.checkpoint.Take = take.Number
	inputs = make([]operate.Input, 0, take.Records)
	for i, span := range take.Spans {
		inputs = pick(inputs, runs[i], span)
	}
	if len(take.Spans) > 1 {
		slices.SortFunc(inputs, func(a, b operate.Input) int { return a.Place().Compare(b.Place()) })
	}
	return inputs
}

// pick appends those of the records in runs that the span covers.
func pick(inputs []operate.Input, runs []operate.Run, span storagerpc.RecordSpan) []operate.Input {
	for r := range runs {
		for i := range runs[r].Len() {
			m := frontier.RecordRef{Position: runs[r].Position(i)}
			if len(span.Wanted.Quarantine) > 0 {
				m.Key = runs[r].KeyHash(i)
			}
			if m.Stamp <= span.Through && span.Windows.Has(m.Window) && span.Wanted.Wants(m) {
				inputs = append(inputs, operate.Input{Run: &runs[r], At: i})
			}
		}
	}
	return inputs
}

// unfinishedPage is what a predecessor took but did not commit.
func (s *session) unfinishedPage(ctx context.Context) (page, error) {
	if s.pipe.FollowsStore() {
		s.resumeFollowing()
		return page{}, nil
	}
	take := s.progress.Subscription.Taker.Take
	if take == nil || take.Number < s.checkpoint.Take {
		return page{}, nil
	}
	begun := take.Number == s.checkpoint.Take
	if begun && s.checkpoint.Left == 0 {
		return page{}, nil
	}
	s.update(func(r *pipesrpc.PipeReport) { r.Pending += take.Records })
	runs := make([][]operate.Run, len(take.Spans))
	for i, span := range take.Spans {
		err := s.retry(ctx, "reading its source", func() (err error) {
			var gap bool
			runs[i], gap, err = s.reread(ctx, span)
			take.Gap = take.Gap || gap
			return err
		})
		if err != nil {
			return page{}, err
		}
	}
	inputs := s.beginTake(runs)
	if begun {
		used := func(in operate.Input) bool { return in.Place().Compare(s.checkpoint.Reached) <= 0 }
		inputs = slices.DeleteFunc(inputs, used)
		if len(inputs) < s.checkpoint.Left { // the rest has expired since
			s.checkpoint.Counts.Gaps++
		}
	}
	s.update(func(r *pipesrpc.PipeReport) { r.Pending += len(inputs) - take.Records })
	return page{taken: true, inputs: inputs}, nil
}

// reread reads what is left of a span that was taken earlier. gap says that some of it has expired, or that its
// Feed has been dropped.
func (s *session) reread(ctx context.Context, span storagerpc.RecordSpan) (runs []operate.Run, gap bool, err error) {
	if !s.Catalog.State().Feeds.Has(span.Feed) {
		return nil, true, nil
	}
	horizon, err := s.Feeds.Horizon(ctx, span.Feed)
	if err != nil {
		return nil, false, err
	}
	query := feeds.Query{After: feeds.Past(max(span.After, horizon.Expired)), Until: span.Through}
	kept := s.pageMemory.Part()
	runs, _, err = s.read(ctx, horizon, span.Feed, query, nil, kept)
	if err != nil {
		kept.Release()
		runs = nil
	}
	return runs, horizon.Expired > span.After, err
}
