package reconcile

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/consensus"
)

func (l leader) tracedExecute(ctx context.Context, s controlrpc.Statement) (controlrpc.Executed, error) {
	span := l.Tracer.Child(ctx, tracing.Server, "execute")
	if s.Command.Command != nil {
		span.Text("whitewater.command", s.Command.Tag())
	}
	executed, err := l.execute(span.Into(ctx), s)
	span.End(err)
	return executed, err
}

// tracedPropose has each voter's sync of the entry come under the span of its commit.
func (l leader) tracedPropose(ctx context.Context, entry command.Entry) (consensus.Applied, error) {
	span := l.Tracer.Child(ctx, tracing.Internal, "commit")
	applied, err := l.term.ProposeUnder(span.Traceparent(), entry)
	span.End(err)
	return applied, err
}

// push hands a change to one member's mirror.
func (l leader) push(ctx context.Context, to controlrpc.Member, update controlrpc.Update) error {
	span := l.Tracer.Child(ctx, tracing.Client, "push").
		Text("whitewater.service", string(to.Service)).
		Text("whitewater.node", to.Node)
	_, err := controlrpc.Advance.For(to.Instance.String()).Call(ctx, l.Bus, update)
	span.End(err)
	return err
}
