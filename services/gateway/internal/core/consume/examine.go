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
	// maxOldestScanned records are looked at for the oldest that is waiting. It is no older than the last of them.
	maxOldestScanned = 1024
	// newlyQuarantinedFor is how long a quarantined record counts as new.
	newlyQuarantinedFor = 10 * time.Minute
)

// Inspection gathers the facts about one Reader or Subscription.
type Inspection struct {
	ID   uuid.UUID
	Kind api.Kind
	Name string
	fill func(context.Context, *diagnose.Consumer) error
}

// Run makes it. What goes wrong is one of the facts.
func (e Inspection) Run(ctx context.Context) diagnose.Consumer {
	c := diagnose.Consumer{Kind: e.Kind, Name: e.Name}
	c.Unknown = e.fill(ctx, &c)
	return c
}

// Examinations has one for every Subscription and Reader.
func (s Service) Examinations(state catalog.State) (all []Inspection) {
	pipeOf := map[uuid.UUID]*catalog.Pipe{}
	for pipe := range state.Pipes.All() {
		pipeOf[pipe.Subscription] = &pipe
	}
	for row := range state.Subscriptions.All() {
		fill := func(ctx context.Context, c *diagnose.Consumer) error {
			return s.Subscription(row).examine(ctx, state, pipeOf[row.ID], c)
		}
		all = append(all, Inspection{ID: row.ID, Kind: api.KindSubscription, Name: row.Name, fill: fill})
	}
	for row := range state.Readers.All() {
		fill := func(ctx context.Context, c *diagnose.Consumer) error { return s.Reader(row).examine(ctx, state, c) }
		all = append(all, Inspection{ID: row.ID, Kind: api.KindReader, Name: row.Name, fill: fill})
	}
	return all
}

// Examine runs all the Examinations, or as many as maxDescribeTime allows.
func (s Service) Examine(ctx context.Context, state catalog.State) []diagnose.Consumer {
	examinations := s.Examinations(state)
	all := make([]diagnose.Consumer, len(examinations))
	describeEach(ctx, len(all), func(ctx context.Context, i int) { all[i] = examinations[i].Run(ctx) })
	return all
}

func (r Reader) examine(ctx context.Context, state catalog.State, c *diagnose.Consumer) error {
	view := state.ReaderView(r.row)
	answer, after, err := r.describe(ctx, &view)
	if err != nil {
		return err
	}
	c.Lag = *view.Lag
	c.Gap = view.Gap
	if view.SessionActive {
		c.Members = 1
	}
	if c.Lag == 0 {
		return nil
	}
	age, err := r.service.backlogAge(ctx, state, r.feed, answer.Now, after, &frontier.Frontier{})
	age.addTo(c, 0)
	return err
}

// examine leaves out the Feeds that the Subscription's Pipe, if it has one, writes. It never reads those.
func (sub Subscription) examine(
	ctx context.Context, state catalog.State, pipe *catalog.Pipe, c *diagnose.Consumer,
) error {
	c.Budget = sub.row.Budget
	c.Piped = pipe != nil
	var view api.Subscription
	answer, lag, err := sub.describe(ctx, &view, true)
	if err != nil {
		return err
	}
	c.Gap = view.Gap
	c.Members = view.Members
	c.Quarantined = view.Quarantined
	c.Pages = pagesOf(answer)
	noteFailures(c, state, answer)

	behind := slices.DeleteFunc(state.SourcesOf(sub.row), func(source catalog.Subscribed) bool {
		return lag.Ranges[source.ID.String()].Behind == 0 || c.Piped && pipe.Writes(source.ID)
	})
	ages := make([]backlogAge, len(behind))
	err = inParallel(len(behind), func(i int) (err error) {
		f := &feedView(answer.Subscription, behind[i].ID).Frontier
		after := feeds.Past(f.Start(order.EveryWindow()))
		ages[i], err = sub.service.backlogAge(ctx, state, behind[i].Feed, answer.Now, after, f)
		return err
	})
	for i, source := range behind {
		c.Lag += lag.Ranges[source.ID.String()].Behind
		ages[i].addTo(c, sub.row.Delay)
	}
	return err
}

// noteFailures adds the record that fails most, and counts those that were quarantined lately.
func noteFailures(c *diagnose.Consumer, state catalog.State, answer storagerpc.ProgressAnswer) {
	if failing := answer.Subscription.Failing; failing != nil {
		feed, _ := state.Feeds.Get(failing.Feed)
		c.Failing = &diagnose.FailingRecord{Attempts: failing.Attempts, Feed: feed.Name}
		if failing.Alone {
			c.Failing.Cursor = failing.Cursor(feed.ID)
		}
	}
	for _, feed := range answer.Subscription.Feeds {
		for _, record := range feed.Quarantine {
			if record.At.Add(newlyQuarantinedFor) > answer.Now {
				c.NewlyQuarantined++
			}
		}
	}
}

// pagesOf lists the pages that are out, the longest held first.
func pagesOf(answer storagerpc.ProgressAnswer) (pages []diagnose.Page) {
	for _, lease := range answer.Subscription.Leases {
		if lease.Expires <= answer.Now || len(lease.Grants) == 0 || lease.Granted == 0 {
			continue
		}
		page := diagnose.Page{
			Member:    lease.Holder.Member,
			Held:      time.Duration(answer.Now - lease.Granted),
			LeaseLeft: time.Duration(lease.Expires - answer.Now),
		}
		for _, grant := range lease.Grants {
			page.Records += grant.Records
			page.Windows = max(page.Windows, grant.Windows.Len())
		}
		pages = append(pages, page)
	}
	slices.SortFunc(pages, func(a, b diagnose.Page) int { return cmp.Compare(b.Held, a.Held) })
	return pages
}

// oldestWanted gives the stamp of a Feed's first wanted record after a position, or zero if there is none.
func (s Service) oldestWanted(
	ctx context.Context, feed uuid.UUID, after order.Position, f *frontier.Frontier,
) (order.Stamp, error) {
	h, err := s.Router.Horizon(ctx, feed)
	if err != nil {
		return 0, err
	}
	query := feeds.Query{After: order.Later(after, feeds.Past(h.Expired)), Outline: true, Limit: maxOldestScanned}
	scanned := 0
	for records, err := range s.Router.Read(ctx, h, query) {
		if err != nil {
			return 0, err
		}
		for i := range records.Len() {
			scanned++
			if record := outlined(records, i); f.Wants(record) || scanned == maxOldestScanned {
				return record.Stamp, nil
			}
		}
	}
	return 0, nil
}

// backlogAge is how far the oldest waiting record of one Feed lies behind the present, and how far it may.
type backlogAge struct {
	age       time.Duration
	bytes     uint64
	retention catalog.Retention
}

// backlogAge goes by the oldest record that waits, and not by the last that was acknowledged,
// which in a quiet Feed may be days older.
func (s Service) backlogAge(
	ctx context.Context, state catalog.State, feed catalog.Feed,
	now order.Stamp, after order.Position, f *frontier.Frontier,
) (backlogAge, error) {
	oldest, err := s.oldestWanted(ctx, feed.ID, after, f)
	if err != nil || oldest == 0 {
		return backlogAge{}, err
	}
	b := backlogAge{age: max(time.Duration(now-oldest), 0), retention: state.RetentionOf(feed)}
	if b.retention.Bytes > 0 {
		b.bytes, err = s.Router.BytesFrom(ctx, feed.ID, oldest)
	}
	return b, err
}

// addTo keeps, of all a consumer's Feeds, the longest wait and the nearest expiry.
func (b backlogAge) addTo(c *diagnose.Consumer, delay time.Duration) {
	c.Waited = max(c.Waited, b.age-delay)
	for _, e := range []diagnose.Expiry{
		{Age: b.retention.Age, Used: b.age.Seconds() / b.retention.Age.Seconds()},
		{Bytes: b.retention.Bytes, Used: float64(b.bytes) / float64(b.retention.Bytes)},
	} {
		limited := e.Age > 0 || e.Bytes > 0
		if limited && e.Used > c.Expiry.Used {
			c.Expiry = e
		}
	}
}
