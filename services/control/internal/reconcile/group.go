package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/process/version"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

const (
	// voterReport, For a voter's name, asks it about itself.
	voterReport rpc.Subject[rpc.Nothing, membership.Report] = "control.voter"
	// voterBeat is how voters learn of one that their own lists lack, or place elsewhere.
	voterBeat rpc.Subject[membership.Report, rpc.Nothing] = "control.voters.beat"

	reportTimeout     = 500 * time.Millisecond
	voterBeatInterval = 500 * time.Millisecond
)

type voterHeartbeat struct {
	membership.Report
	at time.Time
}

func (v *Voter) report() membership.Report {
	report := v.Group.Report()
	for _, voter := range v.Voters {
		report.Listed = append(report.Listed, voter.Name)
		if voter.Name == v.Name {
			report.Addr = voter.RaftAddr()
		}
	}
	slices.Sort(report.Listed)
	report.Build = version.Name()
	report.FreeBytes, report.DiskBytes, _ = v.Space() // a disk that cannot be measured has no size, and is not full
	return report
}

// sendHeartbeats ignores errors: a missed heartbeat is just what the others are watching for.
func (v *Voter) sendHeartbeats(ctx context.Context) {
	for again := true; again; again = process.Sleep(ctx, voterBeatInterval) {
		_ = voterBeat.Publish(v.Bus, v.report())
	}
}

func (v *Voter) recordVoter(_ context.Context, report membership.Report) (rpc.Nothing, error) {
	v.Group.Locate(report.ID.Name(), report.Addr)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.voterHeartbeats[report.ID.Name()] = voterHeartbeat{report, time.Now()}
	return rpc.Nothing{}, nil
}

// running returns the voters that have been heard lately, by name.
func (v *Voter) running() map[string]voterHeartbeat {
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.voterHeartbeats, func(_ string, h voterHeartbeat) bool {
		return time.Since(h.at) > membership.AbsentAfter
	})
	return maps.Clone(v.voterHeartbeats)
}

// reports returns those of the voters that answer, listed or not, by name.
func (v *Voter) reports(ctx context.Context) []membership.Report {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	names := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(v.report().Listed, maps.Keys(v.running())))))
	reports := make([]membership.Report, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { reports[i], _ = voterReport.For(name).Call(ctx, v.Bus, rpc.Nothing{}) })
	}
	asking.Wait()
	slices.SortFunc(reports, func(a, b membership.Report) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(reports, func(r membership.Report) bool { return r.ID == "" })
}

func (l leader) group() []api.Voter { return l.describe(l.term.Servers(), l.term.ID()) }

func (v *Voter) describe(servers []membership.Server, leader membership.ServerID) (voters []api.Voter) {
	running := v.running()
	for _, server := range servers {
		voter := api.Voter{Name: server.ID.Name(), Leader: server.ID == leader, Votes: server.Votes}
		if heard := running[voter.Name]; heard.ID == server.ID {
			voter.Running = true
			voter.Addr = heard.Addr
			voter.Build = heard.Build
		}
		voters = append(voters, voter)
	}
	slices.SortFunc(voters, func(a, b api.Voter) int { return cmp.Compare(a.Name, b.Name) })
	return voters
}

func (l leader) voters(context.Context, rpc.Nothing) ([]api.Voter, error) {
	_, err := l.term.Read()
	return l.group(), err
}

func (l leader) removeVoter(ctx context.Context, name string) ([]api.Voter, error) {
	l.updateMu.Lock()
	defer l.updateMu.Unlock()
	id, err := membership.MayRemove(l.term.Servers(), l.reports(ctx), name)
	if err != nil {
		return nil, err
	}
	if id != "" {
		if l.term.Change(membership.Remove, id) != nil {
			return nil, bus.ControlSilent(api.Unknown)
		}
		l.Log.Info("changed the control voters", "change", membership.Remove, "voter", id)
	}
	return l.voters(ctx, rpc.Nothing{})
}
