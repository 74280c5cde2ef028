package admin

import (
	"context"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/rpc/pipesrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/diagnose"
)

// Peers are control's leader and the pipes workers.
type Peers interface {
	Execute(ctx context.Context, statement controlrpc.Statement) (controlrpc.Executed, error)
	Reshape(ctx context.Context, request controlrpc.ReshapeRequest) (controlrpc.ReshapeProgress, error)
	Audit(ctx context.Context, request controlrpc.AuditRequest) ([]api.AuditEvent, error)
	Record(ctx context.Context, attempt catalog.Attempt) error
	PipeReports(
		ctx context.Context, worker string, query pipesrpc.PipeQuery,
	) (map[uuid.UUID]pipesrpc.PipeReport, error)
}

// Consumers is what a Service needs of a consume.Service.
type Consumers interface {
	Scan(ctx context.Context, state catalog.State, c api.ScanFeed) (api.Result, error)

	Reader(row catalog.Reader) consume.Reader
	Subscription(row catalog.Subscription) consume.Subscription
	AddReaderProgress(ctx context.Context, views []api.Reader)
	AddSubscriptionProgress(ctx context.Context, views []api.Subscription)
	Examine(ctx context.Context, state catalog.State) []diagnose.Consumer

	Undelivered(ctx context.Context, state catalog.State, sub catalog.Subscription, feed uuid.UUID) (uint64, error)
	PipeBacklogs(ctx context.Context, state catalog.State, pipes []catalog.Pipe) []*uint64
	HasLeftTotals(ctx context.Context, state catalog.State, feed uuid.UUID) (bool, error)
	WouldReadAll(ctx context.Context, state catalog.State, c api.DefinePipe) (bool, error)
	Detach(ctx context.Context, pipe catalog.Pipe) error
}

// OverBus reaches the Peers through NATS.
func OverBus(bus rpc.Bus) Peers { return busPeers{bus} }

type busPeers struct{ bus rpc.Bus }

func (p busPeers) Execute(ctx context.Context, statement controlrpc.Statement) (controlrpc.Executed, error) {
	return bus.AskControl(ctx, p.bus, controlrpc.Execute, statement)
}

func (p busPeers) Reshape(ctx context.Context, request controlrpc.ReshapeRequest) (controlrpc.ReshapeProgress, error) {
	return bus.AskControl(ctx, p.bus, controlrpc.Reshape, request)
}

func (p busPeers) Audit(ctx context.Context, request controlrpc.AuditRequest) ([]api.AuditEvent, error) {
	return bus.AskControl(ctx, p.bus, controlrpc.Audit, request)
}

func (p busPeers) Record(ctx context.Context, attempt catalog.Attempt) error {
	attempt.ID = uuid.New()
	_, err := bus.AskControl(ctx, p.bus, controlrpc.Record, attempt)
	return err
}

func (p busPeers) PipeReports(
	ctx context.Context, worker string, query pipesrpc.PipeQuery,
) (map[uuid.UUID]pipesrpc.PipeReport, error) {
	return pipesrpc.PipeReports(worker).Call(ctx, p.bus, query)
}
