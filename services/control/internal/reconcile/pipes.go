package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

const (
	// pipeLease is how long a pipes worker keeps its Pipes after its last heartbeat. Safety does
	// not depend on it: the next lease's epoch shuts the last one out.
	pipeLease = 4 * time.Second
	// assignInterval is how often leases are looked over.
	assignInterval = 500 * time.Millisecond
)

// workers names the pipes workers that are running, in order.
func (l leader) workers() (names []string) {
	known, _ := l.members(context.Background(), rpc.Nothing{}) // with none, no lease moves
	for _, seen := range known {
		if seen.Service == controlrpc.Pipes && time.Since(seen.At) <= pipeLease {
			names = append(names, seen.Node)
		}
	}
	return slices.Compact(names)
}

// assignPipes keeps every Pipe leased to a running worker. A new leader first lets each be heard from.
func (l leader) assignPipes(ctx context.Context) {
	for pause := pipeLease / 2; process.Sleep(ctx, pause); pause = assignInterval {
		l.moveLeases(ctx)
	}
}

// moveLeases commits an entry only if it would move one. A failure is left to the next round.
func (l leader) moveLeases(ctx context.Context) {
	state := l.term.Catalog()
	if state.Pipes.Len() == 0 {
		return
	}
	running := catalog.RunningWorkers{Workers: l.workers()}
	if catalog.AssignPipes(state, running).Change == state.Change {
		return
	}
	if _, err := l.commit(ctx, command.Entry{Workers: &running}); err == nil {
		l.Log.Info("moved the leases of Pipes", "workers", running.Workers)
	}
}
