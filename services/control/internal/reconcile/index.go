package reconcile

import (
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// applyIndexReport commits an index node's news, unless the roster contradicts it or it is no news.
func (l leader) applyIndexReport(ctx context.Context, news catalog.IndexReport) (rpc.Nothing, error) {
	state := l.term.Catalog()
	running := func(name, addr string) bool {
		return slices.ContainsFunc(l.present(), func(s controlrpc.LastHeartbeat) bool {
			return s.Service == controlrpc.Index && s.Node == name && s.URL == addr
		})
	}
	if r := news.Register; r != nil {
		if holder, _ := state.IndexNodes.Named(r.Name); holder.Addr != r.Addr && running(r.Name, holder.Addr) {
			return rpc.Nothing{}, api.Errorf(api.NotAllowed, "another index node named %s is running at %s", r.Name, holder.Addr).WithRemedy("give each node its own name")
		}
	}
	if lost, ok := state.IndexNodes.Named(news.Lost); ok && running(lost.Name, lost.Addr) || catalog.ApplyIndexReport(state, news).Change == state.Change {
		return rpc.Nothing{}, nil
	}
	_, err := l.commit(ctx, command.Entry{IndexReport: &news})
	return rpc.Nothing{}, err
}
