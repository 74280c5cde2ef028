package admin

import (
	"context"
	"math"
	"strconv"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// answer serves a permitted and valid statement that control does not execute.
func (s Service) answer(
	ctx context.Context, access catalog.Access, statement controlrpc.Statement,
) (api.Result, error) {
	// Control answers a RECOVER by making sure that the lost stores never return.
	fenceLost := func() error {
		_, err := s.Peers.Execute(ctx, statement)
		return err
	}
	switch c := statement.Command.Command.(type) {
	case api.InspectPlacement:
		return s.Observe.Placement(ctx, access.State, c.Feed)
	case api.GetIndex:
		return s.readRows(statement, func() (api.Result, error) { return s.Query.GetIndex(ctx, access.State, c) })
	case api.ScanStateStore:
		return s.readRows(statement, func() (api.Result, error) { return s.Query.Scan(ctx, access.State, c) })
	case api.ScanFeed:
		return s.readRows(statement, func() (api.Result, error) { return s.Consume.Scan(ctx, access.State, c) })
	case api.RecoverStateStore:
		return s.recoverStore(ctx, access.State, statement, c)
	case api.InspectCopies:
		return s.Query.Copies(ctx, access.State, c)
	case api.InspectCollisions:
		return s.readRows(statement, func() (api.Result, error) { return s.Query.Collisions(ctx, access.State, c) })
	case api.InspectDrain:
		return s.Observe.Drain(ctx, access.State, c.Node)
	case api.RemoveControlVoter:
		return s.Observe.RemoveVoter(ctx, c.Name)
	case api.RecoverFeed:
		return s.Observe.RecoverFeed(ctx, access.State, c, fenceLost)
	case api.RecoverRiverbed:
		return s.recoverRiverbed(ctx, access.State, c, fenceLost)
	case api.SeekReader:
		return s.seekReader(ctx, access.State, requestOf(statement), c)
	case api.SeekSubscription:
		return s.seekSubscription(ctx, access.State, requestOf(statement), c)
	case api.InspectQuarantine:
		return s.inspectQuarantine(ctx, access.State, c.Subscription)
	case api.ReleaseQuarantine:
		return s.releaseQuarantine(ctx, access.State, requestOf(statement), c)
	case api.Describe:
		switch c.Kind {
		case api.KindDomain, api.KindSpace:
			return s.describeDomain(access, c)
		case api.KindPipe:
			return s.describePipe(ctx, access, c.Name)
		case api.KindReader:
			return s.describeReader(ctx, access.State, "DESCRIBE", c.Name)
		case api.KindSubscription:
			return s.describeSubscription(ctx, access.State, "DESCRIBE", c.Name)
		}
	case api.Show:
		switch c.Kind {
		case api.ListPipes:
			return showWithProgress(ctx, access, c, func(ctx context.Context, views []api.Pipe) {
				s.addPipeProgress(ctx, access, views)
			})
		case api.ListReaders:
			return showWithProgress(ctx, access, c, s.Consume.AddReaderProgress)
		case api.ListSubscriptions:
			return showWithProgress(ctx, access, c, s.Consume.AddSubscriptionProgress)
		case api.ListAuditEvents:
			return s.auditEvents(ctx, c)
		case api.ListStorageNodes:
			return s.Observe.StorageNodes(ctx, access.State, c)
		case api.ListControlVoters:
			return s.Observe.Voters(ctx, c)
		case api.ListCompatibility:
			return s.Observe.Compatibility(ctx)
		}
	}
	return access.Query(statement.Command.Command)
}

// readRows checks the right again, since a query may have waited, or gone on for long.
func (s Service) readRows(statement controlrpc.Statement, read func() (api.Result, error)) (api.Result, error) {
	result, err := read()
	if _, refusal := check(s.Catalog.State(), statement); refusal != nil {
		return api.Result{}, refusal
	}
	return result, err
}

func (s Service) auditEvents(ctx context.Context, c api.Show) (api.Result, error) {
	before, limit := uint64(math.MaxUint64), uint64(catalog.MaxAuditEvents)
	if c.Limit > 0 {
		limit = min(limit, c.Limit)
	}
	if c.After != "" {
		seq, err := strconv.ParseUint(c.After, 10, 64)
		if err != nil {
			return api.Result{}, api.Disallow("%.40q is not the seq of an audit event", c.After).
				WithRemedy("give the last seq of the page before")
		}
		before = seq
	}
	// One event more than the limit shows whether another page follows.
	events := []api.AuditEvent{}
	for uint64(len(events)) <= limit {
		more, err := s.Peers.Audit(ctx, controlrpc.AuditRequest{Before: before, Limit: limit + 1 - uint64(len(events))})
		if err != nil {
			return api.Result{}, err
		}
		if len(more) == 0 {
			break
		}
		events = append(events, more...)
		before = more[len(more)-1].Seq
	}
	next := ""
	if uint64(len(events)) > limit {
		events = events[:limit]
		next = strconv.FormatUint(events[limit-1].Seq, 10)
	}
	return catalog.NewPage(events, "audit events", next), nil
}
