package host

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
)

const (
	// pollTimeout is how long an index node has to answer.
	pollTimeout = time.Second
	// maxUpkeepCalls to storage or control are made at once.
	maxUpkeepCalls = 16
)

// askPeers asks every index node, this one too, about some copies. Those that answer are in the result, by name.
func askPeers[Answer any](
	ctx context.Context, h *Host, route rpc.Route[[]uuid.UUID, Answer], copies []uuid.UUID,
) map[string]Answer {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var (
		asking  sync.WaitGroup
		mu      sync.Mutex
		answers = map[string]Answer{}
	)
	for node := range h.state().IndexNodes.All() {
		asking.Go(func() {
			if answer, err := route.Call(ctx, h.calls, node.Addr, copies); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[node.Name] = answer
			}
		})
	}
	asking.Wait()
	return answers
}

func copyIDs(replicas []*replica) []uuid.UUID {
	ids := make([]uuid.UUID, len(replicas))
	for i, r := range replicas {
		ids[i] = r.def.Copy
	}
	return ids
}

// nodeCopy names one node's copy.
type nodeCopy struct {
	node string
	copy uuid.UUID
}

// peerPoller does the upkeep that depends on other index nodes. It belongs to one goroutine.
type peerPoller struct {
	*Host
	silentSince    map[string]time.Time
	unhealthySince map[nodeCopy]time.Time
}

// pollPeers asks the other nodes about the copies that have something pending, and acts on the answers.
func (p *peerPoller) pollPeers(replicas []*replica) {
	state := p.state()
	rebalancing := p.nextToRebalance(state, replicas)
	replicas = slices.DeleteFunc(replicas, func(r *replica) bool {
		row, _ := state.Rowset(r.row.ID)
		due := r == rebalancing || r.needsMaintenance(row)
		return !due || !r.status().saved.Built
	})
	answers := askPeers(p.ctx, p.Host, indexrpc.RowsReport, copyIDs(replicas))
	silent := func(name string) bool {
		_, answered := answers[name]
		return !answered
	}
	holders := p.judgeHolders(state, replicas, answers)

	var calls errgroup.Group
	calls.SetLimit(maxUpkeepCalls)
	for _, r := range replicas {
		row, _ := state.Rowset(r.row.ID)
		calls.Go(func() error { return r.maintain(row, holders[r]) })
		if r == rebalancing && allHealthy(holders[r]) && !slices.ContainsFunc(state.Spread(row), silent) {
			report := catalog.IndexReport{Whole: &catalog.WholeRowset{Rowset: row.ID, Seen: row.Change}}
			calls.Go(func() error { return p.Inform(p.ctx, report) })
		}
	}
	// Control can give a lost node's copies to others only if there are enough of those.
	if lost := p.findLost(state, silent); lost != "" && len(answers) >= catalog.Copies {
		calls.Go(func() error { return p.Inform(p.ctx, catalog.IndexReport{Lost: lost}) })
	}
	if err := calls.Wait(); err != nil && p.ctx.Err() == nil {
		p.Log.Warn("upkeep will be tried again", "error", err)
	}
}

// judgeHolders says how the holders of each replica stand, and keeps track of how long any has been unhealthy.
func (p *peerPoller) judgeHolders(
	state catalog.State, replicas []*replica, answers map[string][]indexrpc.CopyReport,
) map[*replica][]peer {
	reports := map[nodeCopy]indexrpc.CopyReport{}
	for node, answer := range answers {
		for _, report := range answer {
			reports[nodeCopy{node, report.Copy}] = report
		}
	}
	holders := map[*replica][]peer{}
	unhealthySince := map[nodeCopy]time.Time{}
	for _, r := range replicas {
		row, _ := state.Rowset(r.row.ID)
		for _, node := range row.Holders {
			at := nodeCopy{node, r.def.Copy}
			report, answered := reports[at]
			holder := peer{CopyReport: report, healthy: answered && (report.Filling || report.Status.Problem == "")}
			if !holder.healthy {
				unhealthySince[at] = orNow(p.unhealthySince[at])
				holder.abandoned = time.Since(unhealthySince[at]) >= p.TrimGrace
			}
			holders[r] = append(holders[r], holder)
		}
	}
	p.unhealthySince = unhealthySince
	return holders
}

// findLost keeps track of how long nodes have been silent, and names one that has been for ReplaceAfter, if any.
func (p *peerPoller) findLost(state catalog.State, silent func(node string) bool) (lost string) {
	silentSince := map[string]time.Time{}
	for node := range state.IndexNodes.All() {
		if !silent(node.Name) {
			continue
		}
		silentSince[node.Name] = orNow(p.silentSince[node.Name])
		if time.Since(silentSince[node.Name]) >= p.ReplaceAfter {
			lost = node.Name
		}
	}
	p.silentSince = silentSince
	return lost
}

func orNow(earlier time.Time) time.Time {
	if earlier.IsZero() {
		return time.Now()
	}
	return earlier
}

// nextToRebalance picks a copy whose holders this node should have changed, so that new nodes get
// their share. It picks none while the node is still handing one over.
func (p *peerPoller) nextToRebalance(state catalog.State, replicas []*replica) *replica {
	var due []*replica
	for _, r := range replicas {
		row, _ := state.Rowset(r.row.ID)
		switch {
		case row.Dropped || row.Building.Number > 0:
		case !slices.Contains(row.Holders, p.Name):
			return nil
		case rebalancer(row.Holders, state.Spread(row)) == p.Name:
			due = append(due, r)
		}
	}
	if len(due) == 0 {
		return nil
	}
	return due[rand.IntN(len(due))] // so one that is not healthy holds up no other
}
