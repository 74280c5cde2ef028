package admin

import (
	"context"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/consume"
	"github.com/whitewater-go/whitewater/services/gateway/internal/diagnose"
)

// Peers are control's leader and the pipes workers.
type Peers interface {
	Execute(ctx context.Context, statement rpc.Statement) (rpc.Executed, error)
	Reshape(ctx context.Context, wish rpc.Reshaping) (rpc.Reshaped, error)
	Audit(ctx context.Context, request rpc.AuditRequest) ([]api.AuditEvent, error)
	PipeReports(ctx context.Context, worker string, query rpc.PipeQuery) (map[uuid.UUID]rpc.PipeReport, error)
}

// Consumers is what a Service needs of a consume.Service.
type Consumers interface {
	Reader(row catalog.Reader) consume.Reader
	Subscription(row catalog.Subscription) consume.Subscription
	AddReaderProgress(ctx context.Context, views []api.Reader)
	AddSubscriptionProgress(ctx context.Context, views []api.Subscription)
	Examine(ctx context.Context, state catalog.State) []diagnose.Consumer

	Undelivered(ctx context.Context, state catalog.State, sub catalog.Subscription, feed uuid.UUID) (uint64, error)
	PipeBacklogs(ctx context.Context, state catalog.State, pipes []catalog.Pipe) []*uint64
	Detach(ctx context.Context, pipe catalog.Pipe) error
}

// OverBus reaches the Peers through NATS.
func OverBus(bus *nats.Conn) Peers { return busPeers{bus} }

type busPeers struct{ bus *nats.Conn }

func (p busPeers) Execute(ctx context.Context, statement rpc.Statement) (rpc.Executed, error) {
	return rpc.AskControl(ctx, p.bus, rpc.Execute, statement)
}

func (p busPeers) Reshape(ctx context.Context, wish rpc.Reshaping) (rpc.Reshaped, error) {
	return rpc.AskControl(ctx, p.bus, rpc.Reshape, wish)
}

func (p busPeers) Audit(ctx context.Context, request rpc.AuditRequest) ([]api.AuditEvent, error) {
	return rpc.AskControl(ctx, p.bus, rpc.Audit, request)
}

func (p busPeers) PipeReports(
	ctx context.Context, worker string, query rpc.PipeQuery,
) (map[uuid.UUID]rpc.PipeReport, error) {
	return rpc.PipeReports(worker).Call(ctx, p.bus, query)
}
