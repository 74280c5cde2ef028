package reconcile

import (
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// applyIndexReport commits what an index node has found, unless heartbeats contradict it or it changes nothing.
func (l leader) applyIndexReport(ctx context.Context, report catalog.IndexReport) (rpc.Nothing, error) {
	state := l.term.Catalog()
	if r := report.Register; r != nil {
		holder, _ := state.IndexNodes.Named(r.Name)
		if holder.Addr != r.Addr && l.indexNodeRuns(r.Name, holder.Addr) {
			return rpc.Nothing{}, errNameInUse(controlrpc.Index, r.Name, holder.Addr)
		}
	}
	lost, known := state.IndexNodes.Named(report.Lost)
	notLost := known && l.indexNodeRuns(lost.Name, lost.Addr)
	if notLost || catalog.ApplyIndexReport(state, report).Change == state.Change {
		return rpc.Nothing{}, nil
	}
	_, err := l.commit(ctx, command.Entry{IndexReport: &report})
	return rpc.Nothing{}, err
}

func (l leader) indexNodeRuns(name, addr string) bool {
	return slices.ContainsFunc(l.present(), func(s controlrpc.LastHeartbeat) bool {
		return s.Service == controlrpc.Index && s.Node == name && s.URL == addr
	})
}
