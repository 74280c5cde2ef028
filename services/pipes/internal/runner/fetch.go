package runner

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

const (
	// maxSleep bounds a wait, after which the Pipe looks at everything again.
	maxSleep = 10 * time.Second
	// settleAfter this long without a record, a Pipe also watches its Subscription. A busy one hears of changes as it takes.
	settleAfter = 50 * time.Millisecond
)

// page is what a Pipe works on next.
type page struct {
	inputs []operate.Input
	bytes  int
	// closed is how far a window's clock may run once they are used up.
	closed order.Stamp
	// taken says that the Subscription has a Take which the journal must come to mention.
	taken, more bool
}

// fetch waits until there are records, or a window has something due.
func (s *session) fetch(ctx context.Context) (page, error) {
	for news := (news{}); ; {
		changed, sources := s.Catalog.Changed(), s.Catalog.State().InputsOf(s.pipe)
		if s.paused() {
			if err := s.rest(ctx, changed); err != nil {
				return page{}, err
			}
			news.horizon, news.doubt = nil, true
			continue
		}
		var v survey
		if err := s.persist(ctx, "reading its source", func() (err error) {
			sources = s.Catalog.State().InputsOf(s.pipe)
			if err = s.catchUp(ctx, sources, news); err == nil {
				v, err = s.survey(ctx, sources)
			}
			news.horizon = nil
			return err
		}); err != nil {
			return page{}, err
		}
		p := page{bytes: v.bytes, closed: v.closed, taken: len(v.take.Stretches) > 0, more: v.more}
		switch {
		case !p.taken && s.due() > v.closed:
			news = s.await(ctx, sources, changed, v.ripens)
		case !s.reserve(v.take.Records):
			process.Sleep(ctx, settleAfter)
		case !p.taken:
			return p, nil
		default:
			var err error
			p.inputs, err = s.take(ctx, v)
			s.update(func(r *pipesrpc.PipeReport) { r.Pending += len(p.inputs) - v.take.Records })
			return p, err
		}
		if ctx.Err() != nil {
			return page{}, ctx.Err()
		}
	}
}

func (s *session) rest(ctx context.Context, changed <-chan struct{}) error {
	s.update(func(r *pipesrpc.PipeReport) { r.State = api.PipeResting })
	defer s.update(func(r *pipesrpc.PipeReport) { r.State = api.PipeRunning })
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// news is what ended a wait.
type news struct {
	// horizon is that of a feed which has a new record.
	horizon *feeds.Horizon
	feed    uuid.UUID
	// doubt says that the Subscription may have changed.
	doubt bool
}

// catchUp learns whatever the news has not told. A window whose time has come has its source close that time.
func (s *session) catchUp(ctx context.Context, sources []catalog.Subscribed, n news) error {
	if n.horizon != nil && len(sources) == 1 && sources[0].ID == n.feed {
		s.horizons[n.feed] = *n.horizon
		return nil
	}
	ripe := func() order.Stamp { return s.now().Add(-s.subscription().Delay) }
	if n.doubt || s.due() <= ripe() && time.Since(s.seenAt) > maxSleep {
		if err := s.ask(ctx, storagerpc.OpTake, storagerpc.SubscriptionCall{}); err != nil {
			return err
		}
	}
	if now := ripe(); s.due() <= now {
		return s.lookAhead(ctx, sources, now)
	}
	return s.lookAhead(ctx, sources, 0)
}

// await sleeps until there may be work.
func (s *session) await(ctx context.Context, sources []catalog.Subscribed, changed <-chan struct{}, ripens order.Stamp) news {
	sleep, now := maxSleep, s.now()
	for _, at := range []order.Stamp{ripens, s.progress.Subscription.Wake} {
		if at != 0 {
			sleep = min(sleep, time.Duration(at-now))
		}
	}
	if len(sources) > 0 {
		sleep = min(sleep, min(time.Duration(s.due()-now), maxSleep)+s.subscription().Delay)
	}
	ctx, cancel := context.WithTimeout(ctx, max(sleep, time.Millisecond))
	defer cancel()
	heard, version := make(chan news, len(sources)+1), s.progress.Version
	for _, source := range sources {
		if known := s.horizons[source.ID]; !known.Ended() {
			go func() {
				if h, err := s.Feeds.Await(ctx, known); err == nil {
					heard <- news{horizon: &h, feed: source.ID}
				} else if process.Sleep(ctx, settleAfter) {
					heard <- news{doubt: true}
				}
			}()
		}
	}
	go func() {
		if process.Sleep(ctx, settleAfter) {
			s.Feeds.AwaitProgress(ctx, s.pipe.Subscription, version)
			heard <- news{doubt: true}
		}
	}()
	select {
	case n := <-heard:
		return n
	case <-changed:
	case <-ctx.Done():
	}
	return news{doubt: true}
}
