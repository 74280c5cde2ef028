package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (l leader) members(context.Context, rpc.Nothing) ([]controlrpc.LastHeartbeat, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.roster.Known(time.Now()), nil
}

func (l leader) status(context.Context, rpc.Nothing) (api.ControlStatus, error) {
	state, err := l.term.Read()
	status := api.ControlStatus{
		Leader: l.Name, CurrentTerm: l.term.Number(), CatalogRevision: uint64(state.Revision),
		LastAppliedIndex: l.term.Applied(), LastLogIndex: l.term.Report().LastIndex,
	}
	names := l.report().Listed
	for _, server := range l.term.Servers() {
		if server.Votes {
			status.Voters = append(status.Voters, server.ID.Name())
		}
	}
	slices.Sort(status.Voters)
	names = slices.Compact(slices.Sorted(slices.Values(append(names, status.Voters...))))
	for _, name := range status.Voters {
		status.Membership = append(status.Membership, slices.Index(names, name)+1)
	}
	status.LeaderID = slices.Index(names, l.Name) + 1
	return status, err
}
