package consume

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Quarantine lists the records that have been set aside, oldest first.
func (sub Subscription) Quarantine(ctx context.Context) ([]api.SetAside, error) {
	answer, err := sub.inspect(ctx, false)
	if err != nil {
		return nil, err
	}
	return sub.listSetAside(answer.Subscription), nil
}

// ReleaseQuarantine has records delivered again, or gives them up, and lists what is left.
func (sub Subscription) ReleaseQuarantine(
	ctx context.Context, request uuid.UUID, command api.ReleaseQuarantine,
) ([]api.SetAside, error) {
	places, err := sub.places(command.Cursors)
	if err != nil {
		return nil, err
	}
	const op = storagerpc.OpReleaseQuarantine
	call := storagerpc.SubscriptionCall{Release: places, ReleaseAll: command.All, Discard: command.Discard}
	answer, err := sub.run(ctx, op, request, digest(op, command), call)
	if err != nil {
		return nil, err
	}
	return sub.listSetAside(answer.Subscription), nil
}

func (sub Subscription) listSetAside(view *storagerpc.SubscriptionView) []api.SetAside {
	records := view.Skipped
	for feed, f := range view.Feeds {
		for _, quarantined := range f.Quarantine {
			records = append(records, storagerpc.SetAside{Feed: feed, QuarantinedRecord: quarantined})
		}
	}
	slices.SortFunc(records, func(a, b storagerpc.SetAside) int {
		return cmp.Or(a.Compare(b.Position), catalog.CompareIDs(a.Feed, b.Feed))
	})
	views := make([]api.SetAside, len(records))
	for i, record := range records {
		views[i] = sub.setAsideView(record)
	}
	return views
}

func (sub Subscription) setAsideView(a storagerpc.SetAside) api.SetAside {
	feed, _ := sub.service.Catalog.State().Feeds.Get(a.Feed)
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
