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
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/diagnose"
)

const (
	// maxOldestSought records are looked at for the oldest that is waiting. It is no older than the last of them.
	maxOldestSought = 1024
	// recently is how long a quarantined record counts as new.
	recently = 10 * time.Minute
)

// Examination gathers the facts about one Reader or Subscription.
type Examination struct {
	ID   uuid.UUID
	Kind api.Kind
	Name string
	fill func(context.Context, *diagnose.Consumer) error
}

// Run makes it. What goes wrong is one of the facts.
func (e Examination) Run(ctx context.Context) diagnose.Consumer {
	c := diagnose.Consumer{Kind: e.Kind, Name: e.Name}
	c.Unknown = e.fill(ctx, &c)
	return c
}

// Examinations has one for every Subscription and Reader.
func (s Service) Examinations(state catalog.State) (all []Examination) {
	takers := map[uuid.UUID]*catalog.Pipe{}
	for pipe := range state.Pipes.All() {
		takers[pipe.Subscription] = &pipe
	}
	for row := range state.Subscriptions.All() {
		all = append(all, Examination{row.ID, api.KindSubscription, row.Name, func(ctx context.Context, c *diagnose.Consumer) error {
			return s.Subscription(row).examine(ctx, state, takers[row.ID], c)
		}})
	}
	for row := range state.Readers.All() {
		all = append(all, Examination{row.ID, api.KindReader, row.Name, func(ctx context.Context, c *diagnose.Consumer) error {
			return s.Reader(row).examine(ctx, state, c)
		}})
	}
	return all
}

// Examine runs all the Examinations, or as many as maxStandingTime allows.
func (s Service) Examine(ctx context.Context, state catalog.State) []diagnose.Consumer {
	ctx, cancel := context.WithTimeout(ctx, maxStandingTime)
	defer cancel()
	examinations := s.Examinations(state)
	all := make([]diagnose.Consumer, len(examinations))
	inParallel(len(all), func(i int) { all[i] = examinations[i].Run(ctx) })
	return all
}

func (r Reader) examine(ctx context.Context, state catalog.State, c *diagnose.Consumer) error {
	view := state.ReaderView(r.row)
	answer, after, err := r.describe(ctx, &view)
	if err != nil {
		return err
	}
	if c.Lag, c.Gap = *view.Lag, view.Gap; view.SessionActive {
		c.Members = 1
	}
	if c.Lag == 0 {
		return nil
	}
	w, err := r.s.waiting(ctx, state, r.feed, answer.Now, after, &frontier.Frontier{})
	w.noteIn(c, 0)
	return err
}

// examine leaves out the Feeds that the taker writes, which it never reads.
func (b Subscription) examine(ctx context.Context, state catalog.State, taker *catalog.Pipe, c *diagnose.Consumer) error {
	c.Budget, c.Piped = b.row.Budget, taker != nil
	var view api.Subscription
	answer, lag, err := b.describe(ctx, &view, true)
	if err != nil {
		return err
	}
	c.Gap, c.Members, c.Quarantined, c.Pages = view.Gap, view.Members, view.Quarantined, pagesOf(answer)
	if failing := answer.Subscription.Failing; failing != nil {
		feed, _ := state.Feeds.Get(failing.Feed)
		if c.Failing = (&diagnose.FailingRecord{Attempts: failing.Attempts, Feed: feed.Name}); failing.Alone {
			c.Failing.Cursor = failing.Cursor(feed.ID)
		}
	}
	for _, feed := range answer.Subscription.Feeds {
		for _, aside := range feed.Quarantine {
			if aside.At.Add(recently) > answer.Now {
				c.NewlyQuarantined++
			}
		}
	}
	behind := slices.DeleteFunc(state.SourcesOf(b.row), func(source catalog.Subscribed) bool {
		return lag.Ranges[source.ID.String()].Behind == 0 || c.Piped && taker.Writes(source.ID)
	})
	waits, failures := make([]wait, len(behind)), make([]error, len(behind))
	inParallel(len(behind), func(i int) {
		f := &cmp.Or(answer.Subscription.Feeds[behind[i].ID], &storagerpc.FeedView{}).Frontier
		waits[i], failures[i] = b.s.waiting(ctx, state, behind[i].Feed, answer.Now, feeds.Past(f.Start(order.EveryWindow())), f)
	})
	for i, source := range behind {
		c.Lag += lag.Ranges[source.ID.String()].Behind
		waits[i].noteIn(c, b.row.Delay)
	}
	return cmp.Or(failures...)
}

// pagesOf lists the pages that are out, the longest held first.
func pagesOf(answer storagerpc.ProgressAnswer) (pages []diagnose.Page) {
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
func (s Service) oldest(ctx context.Context, feed uuid.UUID, after order.Position, wants func(frontier.RecordRef) bool) (order.Stamp, error) {
	h, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	seen := 0
	for records, err := range s.Router.Read(ctx, h, feeds.Query{After: order.Later(after, feeds.Past(h.Expired)), Outline: true, Limit: maxOldestSought}) {
		if err != nil {
			return 0, err
		}
		for i := range records.Len() {
			m := frontier.RecordRef{Position: records.Position(i), Key: records.OutlinedHash(i)}
			if seen++; wants(m) || seen == maxOldestSought {
				return m.Stamp, nil
			}
		}
	}
	return 0, nil
}

// wait is how far the oldest waiting record of one Feed lies behind the present.
type wait struct {
	age   time.Duration
	bytes uint64
	kept  catalog.Retention
}

// waiting goes by the oldest record that waits, and not by the last that was acknowledged,
// which in a quiet Feed may be days older.
func (s Service) waiting(ctx context.Context, state catalog.State, feed catalog.Feed, now order.Stamp, after order.Position, f *frontier.Frontier) (w wait, err error) {
	oldest, err := s.oldest(ctx, feed.ID, after, f.Wants)
	if err != nil || oldest == 0 {
		return w, err
	}
	if w.age, w.kept = max(time.Duration(now-oldest), 0), state.RetentionOf(feed); w.kept.Bytes > 0 {
		w.bytes, err = s.Router.BytesFrom(ctx, feed.ID, oldest)
	}
	return w, err
}

// noteIn keeps, of all a consumer's Feeds, the longest wait and the nearest expiry.
func (w wait) noteIn(c *diagnose.Consumer, delay time.Duration) {
	c.Waited = max(c.Waited, w.age-delay)
	for _, e := range []diagnose.Expiry{
		{Age: w.kept.Age, Used: w.age.Seconds() / w.kept.Age.Seconds()},
		{Bytes: w.kept.Bytes, Used: float64(w.bytes) / float64(w.kept.Bytes)},
	} {
		if (e.Age > 0 || e.Bytes > 0) && e.Used > c.Expiry.Used {
			c.Expiry = e
		}
	}
}
