package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

const (
	// pageRows is the most that a Delta takes from each table.
	pageRows = 512
	// pushTimeout bounds the wait for one mirror to take a change.
	pushTimeout = 750 * time.Millisecond
	// groupInterval is how often the leader looks for a voter that was wiped.
	groupInterval = time.Second
)

// leader is a Voter during one term of leadership.
type leader struct {
	*Voter
	term term
}

func (l leader) run(ctx context.Context) {
	ranges := newPlacer(ctx, l)
	ranges.watch()
	// The autoscaler is answered first, since it may be what starts the storage nodes that a new Riverbed waits for.
	err := ranges.serveScaling()
	if err == nil && !l.bootstrapCatalog(ctx) {
		return
	}
	if err := errors.Join(err, l.serve(ctx, ranges)); err != nil {
		l.Log.Error("cannot answer the bus", "error", err)
		return
	}
	l.Log.Info("leading control")
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(ranges.run)
	loops.Go(func() { l.assignPipes(ctx) })
	for {
		l.stepDownIfDiskFull()
		if !l.repairGroup(ctx) && !process.Sleep(ctx, groupInterval) {
			return
		}
	}
}

// serve answers the calls that need a catalog, until ctx ends.
func (l leader) serve(ctx context.Context, ranges *placer) error {
	return errors.Join(
		compareHistory.Serve(ctx, l.Bus, l.compareHistory),
		controlrpc.Reshape.Serve(ctx, l.Bus, ranges.reshape),
		controlrpc.Demand.Serve(ctx, l.Bus, ranges.traffic),
		controlrpc.Stored.Serve(ctx, l.Bus, ranges.stored),
		controlrpc.ReportIndex.Serve(ctx, l.Bus, l.applyIndexReport),
		controlrpc.Execute.Serve(ctx, l.Bus, l.tracedExecute),
		controlrpc.Sync.Serve(ctx, l.Bus, l.sync),
		controlrpc.Register.Serve(ctx, l.Bus, l.register),
		controlrpc.Members.Serve(ctx, l.Bus, l.members),
		controlrpc.Status.Serve(ctx, l.Bus, l.status),
		controlrpc.Audit.Serve(ctx, l.Bus, l.audit),
		controlrpc.Record.Serve(ctx, l.Bus, l.recordAttempt),
	)
}

// repairGroup takes one step, and reports whether it changed anything.
func (l leader) repairGroup(ctx context.Context) bool {
	committed := l.term.Committed()
	action, server := membership.NextChange(l.term.Servers(), l.reports(ctx), committed)
	if action == membership.Keep || l.term.Change(action, server) != nil {
		return false
	}
	l.Log.Info("changed the control voters", "change", action, "voter", server)
	return true
}

func (l leader) sync(ctx context.Context, request controlrpc.SyncRequest) (catalog.Delta, error) {
	// The member is listed before the read, so no change can fall between the
	// answer and the first push.
	record := l.recordMember
	if request.Relayed {
		record = l.recordRelayed
	}
	if err := record(request.Member); err != nil {
		return catalog.Delta{}, err
	}
	state, err := l.readFor(ctx, request)
	if request.Has.Riverbed != state.Riverbed {
		request.Has.Change = 0
	}
	return page(state, request.Has.Change), err
}

// page is a Delta that fits in a bus message, however large its rows are.
func page(state catalog.State, after catalog.Change) catalog.Delta {
	for rows := pageRows; ; rows /= 2 {
		delta := state.Delta(after, rows)
		if encoded, _ := json.Marshal(delta); len(encoded) <= bus.MaxMessageBytes/2 || rows == 1 {
			return delta
		}
	}
}

// committed is what came of an entry.
type committed struct {
	command.Outcome
	// unheard names the gateways that may be serving without it, in order.
	unheard []string
}

// commit returns once the entry is applied and every present mirror has it.
func (l leader) commit(ctx context.Context, entry command.Entry) (committed, error) {
	defer l.commitTimer().Since(time.Now())
	applied, err := l.tracedPropose(ctx, entry)
	if err != nil {
		return committed{}, err
	}
	update := controlrpc.Update{After: applied.Before, Delta: page(applied.After, applied.Before)}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTimeout)
	defer cancel()
	unheard := l.servingGateways()
	present := l.present()
	failures := make([]error, len(present))
	var pushing sync.WaitGroup
	for i, member := range present {
		pushing.Go(func() {
			if failures[i] = l.push(ctx, member.Member, update); failures[i] != nil {
				l.markUnresponsive(member.Member)
			}
		})
	}
	pushing.Wait()
	for i, member := range present {
		if failures[i] == nil {
			delete(unheard, member.Instance)
		}
	}
	return committed{applied.Outcome, slices.Compact(slices.Sorted(maps.Values(unheard)))}, nil
}
