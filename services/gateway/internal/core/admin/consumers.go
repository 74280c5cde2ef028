package admin

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// requestOf is the id under which progress remembers a statement.
func requestOf(statement controlrpc.Statement) uuid.UUID {
	return uuid.NewSHA1(statement.RequestID, []byte(strconv.Itoa(statement.Position)))
}

func (s Service) describeReader(ctx context.Context, state catalog.State, statement, name string) (api.Result, error) {
	row, err := state.Reader(name)
	if err != nil {
		return api.Result{}, err
	}
	views := []api.Reader{state.ReaderView(row)}
	s.Consume.AddReaderProgress(ctx, views)
	return catalog.NewResult(statement, views[0], "Reader %s", name), nil
}

func (s Service) describeSubscription(
	ctx context.Context, state catalog.State, statement, name string,
) (api.Result, error) {
	row, err := state.Subscription(name)
	if err != nil {
		return api.Result{}, err
	}
	views := []api.Subscription{state.SubscriptionView(row)}
	s.Consume.AddSubscriptionProgress(ctx, views)
	if row.CoversDomain() {
		views[0].MemberFeeds = state.MemberFeeds(row)
	}
	return catalog.NewResult(statement, views[0], "Subscription %s", name), nil
}

// showWithProgress answers a SHOW from the catalog, and has add fill in each row's progress.
func showWithProgress[View any](
	ctx context.Context, access catalog.Access, c api.Show, add func(context.Context, []View),
) (api.Result, error) {
	result, err := access.Query(c)
	if err != nil {
		return result, err
	}
	var views []View
	if err := json.Unmarshal(result.Data, &views); err != nil {
		return result, err
	}
	add(ctx, views)
	result.Data, err = json.Marshal(views)
	return result, err
}

func (s Service) seekReader(
	ctx context.Context, state catalog.State, request uuid.UUID, c api.SeekReader,
) (api.Result, error) {
	row, err := state.Reader(c.Reader)
	if err == nil {
		err = s.Consume.Reader(row).Seek(ctx, request, c.Start)
	}
	if err != nil {
		return api.Result{}, err
	}
	return s.describeReader(ctx, state, "SEEK READER", c.Reader)
}

func (s Service) seekSubscription(
	ctx context.Context, state catalog.State, request uuid.UUID, c api.SeekSubscription,
) (api.Result, error) {
	row, err := state.Subscription(c.Name)
	if err == nil {
		err = s.Consume.Subscription(row).SeekByCommand(ctx, request, c)
	}
	if err != nil {
		return api.Result{}, err
	}
	return s.describeSubscription(ctx, state, "SEEK SUBSCRIPTION", c.Name)
}

func (s Service) inspectQuarantine(ctx context.Context, state catalog.State, name string) (api.Result, error) {
	row, err := state.Subscription(name)
	if err != nil {
		return api.Result{}, err
	}
	quarantined, err := s.Consume.Subscription(row).Quarantine(ctx)
	const message = "the records that Subscription %s has set aside"
	return catalog.NewResult("INSPECT QUARANTINE", quarantined, message, name), err
}

func (s Service) releaseQuarantine(
	ctx context.Context, state catalog.State, request uuid.UUID, c api.ReleaseQuarantine,
) (api.Result, error) {
	row, err := state.Subscription(c.Subscription)
	if err != nil {
		return api.Result{}, err
	}
	statement := "REDELIVER"
	if c.Discard {
		statement = "DISCARD"
	}
	quarantined, err := s.Consume.Subscription(row).ReleaseQuarantine(ctx, request, c)
	const message = "released; these are the records that Subscription %s still lists"
	return catalog.NewResult(statement, quarantined, message, c.Subscription), err
}
