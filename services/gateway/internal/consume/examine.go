package consume

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/feedio"
	"github.com/whitewater-go/whitewater/internal/frontier"
	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/diagnose"
)

// maxOldestSought records are looked at for the oldest that is waiting. It is no older than the last of them.
const maxOldestSought = 1024

// Examine gathers the facts about every Subscription and Reader, or as many as maxStandingTime allows.
func (s Service) Examine(ctx context.Context, state catalog.State) []diagnose.Consumer {
	ctx, cancel := context.WithTimeout(ctx, maxStandingTime)
	defer cancel()
	piped := map[uuid.UUID]bool{}
	for pipe := range state.Pipes.All() {
		piped[pipe.Subscription] = true
	}
	subscriptions, readers := slices.Collect(state.Subscriptions.All()), slices.Collect(state.Readers.All())
	all := make([]diagnose.Consumer, len(subscriptions)+len(readers))
	inParallel(len(all), func(i int) {
		if c := &all[i]; i < len(subscriptions) {
			row := subscriptions[i]
			*c = diagnose.Consumer{Kind: api.KindSubscription, Name: row.Name, Budget: row.Budget, Piped: piped[row.ID]}
			c.Unknown = s.Subscription(row).examine(ctx, state, c)
		} else {
			row := readers[i-len(subscriptions)]
			*c = diagnose.Consumer{Kind: api.KindReader, Name: row.Name}
			c.Unknown = s.Reader(row).examine(ctx, state, c)
		}
	})
	return all
}

func (r Reader) examine(ctx context.Context, state catalog.State, c *diagnose.Consumer) error {
	view := state.ReaderView(r.row)
	answer, after, err := r.stand(ctx, &view)
	if err != nil {
		return err
	}
	if c.Lag, c.Gap = *view.Lag, view.Gap; view.SessionActive {
		c.Members = 1
	}
	if c.Lag == 0 {
		return nil
	}
	oldest, err := r.s.oldest(ctx, r.feed.ID, after, func(frontier.Mark) bool { return true })
	noteWaiting(c, answer.Now, oldest, 0, state.RetentionOf(r.feed))
	return err
}

func (b Subscription) examine(ctx context.Context, state catalog.State, c *diagnose.Consumer) error {
	var view api.Subscription
	answer, lag, err := b.stand(ctx, &view, true)
	if err != nil {
		return err
	}
	c.Lag, c.Gap, c.Members, c.Quarantined = lag.RecordsBehind, view.Gap, view.Members, view.Quarantined
	c.Pages = pagesOf(answer)
	if failing := answer.Subscription.Failing; failing != nil {
		feed, _ := state.Feeds.Get(failing.Feed)
		if c.Failing = (&diagnose.FailingRecord{Attempts: failing.Attempts, Feed: feed.Name}); failing.Alone {
			c.Failing.Cursor = failing.Cursor(feed.ID)
		}
	}
	for _, source := range state.SourcesOf(b.row) {
		if lag.Ranges[source.ID.String()].Behind == 0 {
			continue
		}
		f := cmp.Or(answer.Subscription.Feeds[source.ID], &rpc.FeedView{})
		oldest, err := b.s.oldest(ctx, source.ID, feedio.Past(f.Start(order.EveryWindow())), f.Wants)
		if err != nil {
			return err
		}
		noteWaiting(c, answer.Now, oldest, b.row.Delay, state.RetentionOf(source.Feed))
	}
	return nil
}

// pagesOf lists the pages that are out, the longest held first.
func pagesOf(answer rpc.ProgressAnswer) (pages []diagnose.Page) {
	for _, lease := range answer.Subscription.Leases {
		if lease.Expires <= answer.Now || len(lease.Grants) == 0 || lease.Granted == 0 {
			continue
		}
		page := diagnose.Page{Member: lease.Holder.Member, Held: time.Duration(answer.Now - lease.Granted), LeaseLeft: time.Duration(lease.Expires - answer.Now)}
		for _, grant := range lease.Grants {
			page.Records, page.Windows = page.Records+grant.Records, max(page.Windows, grant.Windows.Len())
		}
		pages = append(pages, page)
	}
	slices.SortFunc(pages, func(a, b diagnose.Page) int { return cmp.Compare(b.Held, a.Held) })
	return pages
}

// oldest gives the stamp of a Feed's first wanted record after a position, or zero if there is none.
func (s Service) oldest(ctx context.Context, feed uuid.UUID, after order.Position, wants func(frontier.Mark) bool) (order.Stamp, error) {
	h, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	seen := 0
	for records, err := range s.Router.Read(ctx, h, feedio.Query{After: order.Later(after, feedio.Past(h.Expired)), Outline: true, Limit: maxOldestSought}) {
		if err != nil {
			return 0, err
		}
		for i := range records.Len() {
			m := frontier.Mark{Position: records.Position(i), Key: records.OutlinedHash(i)}
			if seen++; wants(m) || seen == maxOldestSought {
				return m.Stamp, nil
			}
		}
	}
	return 0, nil
}

// noteWaiting keeps, of all a consumer's Feeds, the longest wait and the nearest expiry.
func noteWaiting(c *diagnose.Consumer, now, oldest order.Stamp, delay time.Duration, kept catalog.Retention) {
	if oldest == 0 {
		return
	}
	age := time.Duration(now - oldest)
	if c.Waited = max(c.Waited, age-delay); kept.Age > 0 && (c.Kept == 0 || kept.Age-age < c.ExpiresIn) {
		c.Kept, c.ExpiresIn = kept.Age, kept.Age-age
	}
}
