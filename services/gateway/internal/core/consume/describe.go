package consume

import (
	"cmp"
	"context"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxDescribeTime bounds what progress adds to one DESCRIBE or SHOW. The rows that it does not reach say so.
const maxDescribeTime = 3 * time.Second

// AddReaderProgress fills in what the catalog does not know of its rows.
func (s Service) AddReaderProgress(ctx context.Context, views []api.Reader) {
	describeEach(ctx, len(views), func(ctx context.Context, i int) {
		row, _ := s.Catalog.State().Readers.Get(views[i].ID)
		if _, _, err := s.Reader(row).describe(ctx, &views[i]); err != nil {
			views[i].ProgressError = err.Error()
		}
	})
}

// AddSubscriptionProgress fills in what the catalog does not know of its rows.
func (s Service) AddSubscriptionProgress(ctx context.Context, views []api.Subscription) {
	describeEach(ctx, len(views), func(ctx context.Context, i int) {
		row, _ := s.Catalog.State().Subscriptions.Get(views[i].ID)
		if _, _, err := s.Subscription(row).describe(ctx, &views[i], false); err != nil {
			views[i].ProgressError = err.Error()
		}
	})
}

// describeEach works on n rows in parallel, within maxDescribeTime. Each row tells of its own failure.
func describeEach(ctx context.Context, n int, describe func(ctx context.Context, i int)) {
	ctx, cancel := context.WithTimeout(ctx, maxDescribeTime)
	defer cancel()
	_ = inParallel(n, func(i int) error {
		describe(ctx, i)
		return nil
	})
}

// describe fills in a view, and returns what it went by: the answer, and the position after which records wait.
func (r Reader) describe(
	ctx context.Context, view *api.Reader,
) (answer storagerpc.ProgressAnswer, after order.Position, err error) {
	answer, err = r.inspect(ctx)
	if err != nil {
		return answer, after, err
	}
	state := answer.Reader
	if neverUsed := answer.Sequence == 0; neverUsed {
		state.Origin, err = r.declaredOrigin(ctx)
		if err != nil {
			return answer, after, err
		}
	} else {
		r.describeSession(view, state)
	}
	h, err := r.service.Router.Horizon(ctx, r.feed.ID)
	if err != nil {
		return answer, after, err
	}
	after = order.Later(state.Acked, state.Origin.After)
	if after.Stamp < h.Expired {
		view.Gap = &api.Gap{FeedID: r.feed.ID, After: api.Nanos(after.Stamp), Through: api.Nanos(h.Expired)}
	}
	lag, err := r.service.Router.Count(ctx, h, after)
	if err == nil {
		view.Lag = &lag
	}
	return answer, after, err
}

func (r Reader) describeSession(view *api.Reader, state *storagerpc.ReaderState) {
	view.Start = state.Origin.Start
	view.Acknowledged = r.cursor(state.Acked)
	view.Delivered = r.cursor(state.Delivered)
	view.Gap = state.Gap
	view.SessionEpoch = state.Epoch
	view.SessionCapacity = state.Capacity
	view.SessionActive = state.Active
	if page := state.Page; page.Records > 0 {
		cursor := page.To.Cursor(r.feed.ID)
		view.LastDelivery = &api.Delivery{RequestID: page.Request, Cursor: cursor, Records: page.Records}
	}
}

// describe fills in a view, and returns what it went by. Before any member has joined, the answer has the
// frontiers that one would fix.
func (sub Subscription) describe(
	ctx context.Context, view *api.Subscription, listMembers bool,
) (answer storagerpc.ProgressAnswer, lag api.ProgressLag, err error) {
	answer, err = sub.inspect(ctx, listMembers)
	if err != nil {
		return answer, lag, err
	}
	state := answer.Subscription
	view.Members = state.Active
	view.Gap = state.Gap
	for _, f := range state.Feeds {
		view.Quarantined += len(f.Quarantine)
	}
	if err := sub.assumeStarted(ctx, state); err != nil {
		return answer, lag, err
	}
	lag, gap, err := sub.lag(ctx, state)
	if err == nil {
		view.Lag = &lag.RecordsBehind
		view.Gap = cmp.Or(gap, view.Gap)
	}
	return answer, lag, err
}

// Progress says where the Subscription stands, and what each replica has of that.
func (sub Subscription) Progress(ctx context.Context) (api.SubscriptionProgress, error) {
	state := sub.service.Catalog.State()
	source := state.SubscriptionView(sub.row).Source
	report := api.SubscriptionProgress{
		Subscription: sub.row.Name, SubscriptionID: sub.row.ID,
		Source: api.ProgressSource{Kind: api.KindFeed, Name: source, ID: sub.row.Parent},
	}
	if sub.row.CoversDomain() {
		report.Source.Kind = api.KindDomain
	}
	answer, err := sub.inspect(ctx, true)
	if err != nil {
		return report, err
	}
	rng, _ := state.SystemRange(sub.row.ID) // it has just answered
	owner, _ := state.Nodes.Get(answer.Owner)
	report.Replicas = sub.service.Router.ProgressCopies(ctx, rng, sub.row.ID)
	report.Assignment = api.ProgressAssignment{Owner: owner.Name, OwnershipEpoch: answer.Term}
	for _, replica := range report.Replicas {
		report.Assignment.Replicas = append(report.Assignment.Replicas, replica.Node)
	}
	view := answer.Subscription
	report.Members = api.MemberCounts{MemberCount: len(view.Members), LastTick: tickAt(answer.Now, answer)}
	for _, lease := range view.Leases {
		if answer.Now < lease.Expires {
			report.Members.LeaseCount++
		}
	}
	if view.Started == 0 {
		return report, nil
	}
	lag, _, err := sub.lag(ctx, view)
	report.Committed = committedOf(answer)
	report.Lag = &lag
	return report, err
}

func committedOf(answer storagerpc.ProgressAnswer) *api.CommittedProgress {
	view := answer.Subscription
	committed := &api.CommittedProgress{
		Positions:      positionsOf(view),
		Sequence:       answer.Sequence,
		RequestID:      answer.Request,
		OwnershipEpoch: answer.Term,
		Tick:           tickAt(answer.Now, answer),
		Quarantined:    map[string][]api.Cursor{},
		Deferred:       map[string][]api.Cursor{},
	}
	if view.Newest != nil {
		committed.Cursor = new(view.Newest.Cursor(view.Newest.Feed))
	}
	for feed, f := range view.Feeds {
		key := feed.String()
		for _, record := range f.Quarantine {
			committed.Quarantined[key] = append(committed.Quarantined[key], record.Cursor(feed))
		}
	}
	return committed
}
