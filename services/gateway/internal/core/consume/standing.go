package consume

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxStandingTime bounds what progress adds to one DESCRIBE or SHOW. The rows that
	// it does not reach say so.
	maxStandingTime = 3 * time.Second
	// maxLagRecords are looked at between a Subscription's slowest window and its
	// fastest. The share of the rest that is waiting is estimated from them.
	maxLagRecords = 100_000
)

// AddReaderProgress fills in what the catalog does not know of its rows.
func (s Service) AddReaderProgress(ctx context.Context, views []api.Reader) {
	ctx, cancel := context.WithTimeout(ctx, maxStandingTime)
	defer cancel()
	inParallel(len(views), func(i int) {
		row, _ := s.Catalog.State().Readers.Get(views[i].ID)
		if _, _, err := s.Reader(row).describe(ctx, &views[i]); err != nil {
			views[i].ProgressError = err.Error()
		}
	})
}

// AddSubscriptionProgress fills in what the catalog does not know of its rows.
func (s Service) AddSubscriptionProgress(ctx context.Context, views []api.Subscription) {
	ctx, cancel := context.WithTimeout(ctx, maxStandingTime)
	defer cancel()
	inParallel(len(views), func(i int) {
		row, _ := s.Catalog.State().Subscriptions.Get(views[i].ID)
		if _, _, err := s.Subscription(row).describe(ctx, &views[i], false); err != nil {
			views[i].ProgressError = err.Error()
		}
	})
}

// describe fills in a view, and returns what it went by: the answer, and the position after which records wait.
func (r Reader) describe(ctx context.Context, view *api.Reader) (answer storagerpc.ProgressAnswer, after order.Position, err error) {
	answer, err = r.run(ctx, storagerpc.OpInspect, uuid.Nil, 0, storagerpc.ReaderCall{})
	if err != nil {
		return answer, after, err
	}
	state := answer.Reader
	if answer.Sequence > 0 {
		view.Start, view.Acknowledged, view.Delivered, view.Gap = state.Origin.Start, r.cursor(state.Acked), r.cursor(state.Delivered), state.Gap
		view.SessionEpoch, view.SessionCapacity, view.SessionActive = state.Epoch, state.Capacity, state.Active
	} else if state.Origin, err = r.declaredOrigin(ctx); err != nil {
		return answer, after, err
	}
	if page := state.Page; page.Records > 0 {
		view.LastDelivery = &api.Delivery{RequestID: page.Request, Cursor: page.To.Cursor(r.feed.ID), Records: page.Records}
	}
	h, err := r.s.Router.Horizon(ctx, r.feed.ID)
	if err != nil {
		return answer, after, err
	}
	after = order.Later(state.Acked, state.Origin.After)
	if after.Stamp < h.Expired {
		view.Gap = &api.Gap{FeedID: r.feed.ID, After: api.Nanos(after.Stamp), Through: api.Nanos(h.Expired)}
	}
	lag, err := r.s.Router.Count(ctx, h, after)
	if err == nil {
		view.Lag = &lag
	}
	return answer, after, err
}

// describe fills in a view, and returns what it went by. Before any member has joined, the answer has the frontiers that one would fix.
func (b Subscription) describe(ctx context.Context, view *api.Subscription, roster bool) (answer storagerpc.ProgressAnswer, lag api.ProgressLag, err error) {
	answer, err = b.inspect(ctx, roster)
	if err != nil {
		return answer, lag, err
	}
	state := answer.Subscription
	view.Members, view.Gap = state.Active, state.Gap
	for _, f := range state.Feeds {
		view.Quarantined += len(f.Quarantine)
	}
	if err := b.assumeStarted(ctx, state); err != nil {
		return answer, lag, err
	}
	lag, gap, err := b.lag(ctx, state)
	if err == nil {
		view.Lag, view.Gap = &lag.RecordsBehind, cmp.Or(gap, view.Gap)
	}
	return answer, lag, err
}

// assumeStarted gives a Subscription that nobody has joined the frontiers that a first join would fix.
func (b Subscription) assumeStarted(ctx context.Context, view *storagerpc.SubscriptionView) error {
	if view.Started != 0 {
		return nil
	}
	begin, err := b.begin(ctx)
	if err != nil {
		return err
	}
	view.Feeds = map[uuid.UUID]*storagerpc.FeedView{}
	for _, place := range begin {
		view.Feeds[place.Feed] = &storagerpc.FeedView{Frontier: frontier.Frontier{Done: frontier.Through(place.Position)}}
	}
	return nil
}

// lag also gives a gap that no member has met yet.
func (b Subscription) lag(ctx context.Context, state *storagerpc.SubscriptionView) (lag api.ProgressLag, gap *api.Gap, err error) {
	sources, _ := b.sources(ctx, "") // only a name can be refused
	horizons, err := b.s.horizons(ctx, sources)
	if err != nil {
		return lag, nil, err
	}
	frontierOf := func(i int) *frontier.Frontier {
		return &cmp.Or(state.Feeds[sources[i].ID], &storagerpc.FeedView{}).Frontier
	}
	behind, failures := make([]uint64, len(sources)), make([]error, len(sources))
	inParallel(len(sources), func(i int) {
		behind[i], failures[i] = b.s.behind(ctx, sources[i], horizons[sources[i].ID], frontierOf(i))
	})
	lag.Ranges = map[string]api.FeedLag{}
	for i, source := range sources {
		lag.RecordsBehind, lag.Ranges[source.ID.String()] = lag.RecordsBehind+behind[i], api.FeedLag{Behind: behind[i]}
		if start, expired := frontierOf(i).Start(order.EveryWindow()), horizons[source.ID].Expired; start < expired && source.Until == 0 {
			gap = &api.Gap{FeedID: source.ID, After: api.Nanos(start), Through: api.Nanos(expired)}
		}
	}
	return lag, gap, cmp.Or(failures...)
}

// behind counts a Feed's waiting records: all beyond its fastest window, and before that those that are wanted.
func (s Service) behind(ctx context.Context, source catalog.Subscribed, h feeds.Horizon, f *frontier.Frontier) (uint64, error) {
	slowest, fastest := max(f.Start(order.EveryWindow()), h.Expired), slices.Max(f.Done[:])
	beyond, err := s.Router.Count(ctx, h, feeds.Past(fastest))
	var departed, wanted, seen uint64
	if err == nil && source.Until != 0 {
		departed, err = s.Router.Count(ctx, h, feeds.Past(max(fastest, source.Until)))
	}
	if err != nil || slowest >= fastest {
		return beyond - departed, err
	}
	for records, err := range s.Router.Read(ctx, h, feeds.Query{After: feeds.Past(slowest), Until: fastest, Outline: true, Limit: maxLagRecords}) {
		if err != nil {
			return 0, err
		}
		for i := range records.Len() {
			if seen++; f.Wants(frontier.RecordRef{Position: records.Position(i), Key: records.OutlinedHash(i)}) {
				wanted++
			}
		}
		if seen >= maxLagRecords {
			rest, err := s.Router.Count(ctx, h, records.End())
			return beyond - departed + wanted + (rest-beyond)*wanted/seen, err
		}
	}
	return beyond - departed + wanted, nil
}

// Progress says where the Subscription stands, and what each replica has of that.
func (b Subscription) Progress(ctx context.Context) (api.SubscriptionProgress, error) {
	state := b.s.Catalog.State()
	report := api.SubscriptionProgress{
		Subscription: b.row.Name, SubscriptionID: b.row.ID,
		Source: api.ProgressSource{Kind: api.KindFeed, Name: state.SubscriptionView(b.row).Source, ID: b.row.Parent},
	}
	if b.row.CoversDomain() {
		report.Source.Kind = api.KindDomain
	}
	answer, err := b.inspect(ctx, true)
	if err != nil {
		return report, err
	}
	rng, _ := state.SystemRange(b.row.ID) // it has just answered
	owner, _ := state.Nodes.Get(answer.Owner)
	report.Replicas = b.s.Router.ProgressCopies(ctx, rng, b.row.ID)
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
	lag, _, err := b.lag(ctx, view)
	report.Committed, report.Lag = committedOf(answer), &lag
	return report, err
}

func committedOf(answer storagerpc.ProgressAnswer) *api.CommittedProgress {
	view := answer.Subscription
	committed := &api.CommittedProgress{
		Positions: positionsOf(view), Sequence: answer.Sequence, RequestID: answer.Request, OwnershipEpoch: answer.Term, Tick: tickAt(answer.Now, answer),
		Quarantined: map[string][]api.Cursor{}, Deferred: map[string][]api.Cursor{},
	}
	if view.Newest != nil {
		committed.Cursor = new(view.Newest.Cursor(view.Newest.Feed))
	}
	for feed, f := range view.Feeds {
		for _, aside := range f.Quarantine {
			committed.Quarantined[feed.String()] = append(committed.Quarantined[feed.String()], aside.Cursor(feed))
		}
	}
	return committed
}
