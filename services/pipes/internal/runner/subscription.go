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

// ask makes one call on the Subscription, and keeps its answer.
func (s *session) ask(ctx context.Context, op storagerpc.Op, call storagerpc.SubscriptionCall) error {
	answer, err := s.call(ctx, op, call)
	if err == nil {
		s.progress, s.seenAt = answer, time.Now()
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
	return s.persist(ctx, "attaching to its Subscription", func() error {
		err := s.ask(ctx, storagerpc.OpAttach, storagerpc.SubscriptionCall{})
		if err == nil && s.progress.Subscription.Started == 0 {
			var begin []storagerpc.Place
			begin, err = feeds.Begin(ctx, s.Feeds, s.Catalog.State(), s.subscription())
			if err == nil {
				err = s.ask(ctx, storagerpc.OpAttach, storagerpc.SubscriptionCall{Begin: &begin})
			}
		}
		if err == nil {
			s.epoch = s.progress.Subscription.Taker.Session
		}
		return err
	})
}

// take makes the records of a survey the Pipe's, and returns those that it got.
func (s *session) take(ctx context.Context, v survey) ([]operate.Input, error) {
	v.take.Number = s.at.Take + 1
	err := s.persist(ctx, "taking from its Subscription", func() error {
		return s.ask(ctx, storagerpc.OpTake, storagerpc.SubscriptionCall{Taker: storagerpc.Taker{Take: &v.take}})
	})
	if err != nil {
		return nil, err
	}
	return s.begin(v.runs), nil
}

// begin notes that work on the Subscription's last Take has begun, and picks its records out of runs.
func (s *session) begin(runs [][]operate.Run) (inputs []operate.Input) {
	take := s.progress.Subscription.Taker.Take
	if take.Number != s.at.Take && take.Gap {
		s.at.Counts.Gaps++
	}
	s.at.Take, inputs = take.Number, make([]operate.Input, 0, take.Records)
	for i, stretch := range take.Stretches {
		inputs = pick(inputs, runs[i], stretch)
	}
	if len(take.Stretches) > 1 {
		slices.SortFunc(inputs, func(a, b operate.Input) int { return a.Place().Compare(b.Place()) })
	}
	return inputs
}

func pick(inputs []operate.Input, runs []operate.Run, stretch storagerpc.RecordSpan) []operate.Input {
	for r := range runs {
		for i := range runs[r].Len() {
			m := frontier.Mark{Position: runs[r].Position(i)}
			if len(stretch.Wanted.Asides) > 0 {
				m.Key = runs[r].KeyHash(i)
			}
			if m.Stamp <= stretch.Through && stretch.Windows.Has(m.Window) && stretch.Wanted.Wants(m) {
				inputs = append(inputs, operate.Input{Run: &runs[r], At: i})
			}
		}
	}
	return inputs
}

// unfinished is what a predecessor took but did not commit.
func (s *session) unfinished(ctx context.Context) (p page, err error) {
	take := s.progress.Subscription.Taker.Take
	if take == nil || take.Number < s.at.Take || take.Number == s.at.Take && s.at.Left == 0 {
		return p, nil
	}
	begun, runs := take.Number == s.at.Take, make([][]operate.Run, len(take.Stretches))
	s.update(func(r *pipesrpc.PipeReport) { r.Pending += take.Records })
	for i, stretch := range take.Stretches {
		if err := s.persist(ctx, "reading its source", func() error {
			if !s.Catalog.State().Feeds.Has(stretch.Feed) {
				take.Gap = true
				return nil
			}
			h, err := s.Feeds.Horizon(ctx, stretch.Feed)
			if err == nil {
				take.Gap = take.Gap || h.Expired > stretch.After
				runs[i], _, err = s.read(ctx, h, stretch.Feed, feeds.Query{After: feeds.Past(max(stretch.After, h.Expired)), Until: stretch.Through}, nil)
			}
			return err
		}); err != nil {
			return p, err
		}
	}
	p = page{taken: true, inputs: s.begin(runs)}
	if begun {
		p.inputs = slices.DeleteFunc(p.inputs, func(in operate.Input) bool { return in.Place().Compare(s.at.Reached) <= 0 })
		if len(p.inputs) < s.at.Left { // the rest has expired since
			s.at.Counts.Gaps++
		}
	}
	s.update(func(r *pipesrpc.PipeReport) { r.Pending += len(p.inputs) - take.Records })
	return p, nil
}
