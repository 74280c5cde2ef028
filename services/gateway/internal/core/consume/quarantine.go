package consume

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Quarantine lists the records that have been set aside, oldest first.
func (b Subscription) Quarantine(ctx context.Context) ([]api.SetAside, error) {
	return b.asides(b.inspect(ctx, false))
}

// ReleaseQuarantine has records delivered again, or gives them up, and lists what is left.
func (b Subscription) ReleaseQuarantine(ctx context.Context, request uuid.UUID, command api.ReleaseQuarantine) ([]api.SetAside, error) {
	places, err := b.places(command.Cursors)
	if err != nil {
		return nil, err
	}
	call := storagerpc.SubscriptionCall{Release: places, ReleaseAll: command.All, Discard: command.Discard}
	return b.asides(b.run(ctx, storagerpc.OpReleaseQuarantine, request, digest(storagerpc.OpReleaseQuarantine, command), call))
}

func (b Subscription) asides(answer storagerpc.ProgressAnswer, err error) ([]api.SetAside, error) {
	if err != nil {
		return nil, err
	}
	asides := answer.Subscription.Skipped
	for feed, f := range answer.Subscription.Feeds {
		for _, aside := range f.Quarantine {
			asides = append(asides, storagerpc.SetAside{Feed: feed, QuarantinedRecord: aside})
		}
	}
	slices.SortFunc(asides, func(a, b storagerpc.SetAside) int {
		return cmp.Or(a.Compare(b.Position), slices.Compare(a.Feed[:], b.Feed[:]))
	})
	views := make([]api.SetAside, len(asides))
	for i, aside := range asides {
		views[i] = b.asideView(aside)
	}
	return views, nil
}

func (b Subscription) asideView(a storagerpc.SetAside) api.SetAside {
	feed, _ := b.s.Catalog.State().Feeds.Get(a.Feed)
	view := api.SetAside{
		Cursor: a.Cursor(a.Feed), Feed: feed.Name, FeedID: a.Feed, Disposition: api.Quarantine,
		Attempts: a.Attempts, At: int64(a.At), Redelivering: a.Phase != frontier.Quarantined,
	}
	switch {
	case a.Skipped:
		view.Disposition = api.Skip
	case a.Holds:
		view.Disposition = api.Hold
	}
	return view
}
