package replica

import (
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// Loads reports on the ranges that are owned here and have been awake since they
// were last reported, or on all.
func (s *Set) Loads(all bool) (loads []storagerpc.RangeLoad) {
	for _, r := range s.all {
		if o := r.owner(); o != nil && (all || !o.reported) {
			loads = append(loads, o.load())
			o.reported = true
		}
	}
	return loads
}

func (o *Owner) load() storagerpc.RangeLoad {
	r := o.r
	state := &r.state
	kept := state.kept()
	load := storagerpc.RangeLoad{
		Range: r.Range.ID, Epoch: r.term, Settled: state.Settled, Voters: r.voters(),
		Head: state.Head.message(), Records: kept.Records, Bytes: kept.Bytes, Successors: state.Successors,
		Replicated: o.replicated,
	}
	o.replicated = api.Copying{}
	if kept.Records > 0 {
		load.Oldest = max(state.Cut.Next, 1)
	}
	if state.Offer != nil {
		load.Awaits = state.Offer.Parents[1]
	}
	for _, f := range r.followers() {
		if !f.Live || f.State != tracker.StateReplicate && f.Match < r.log.Last {
			load.Lagging++
		}
	}
	if o.heat != nil {
		load.Traffic = o.heat.Take(r.Range.Span)
		if load.Traffic.Records == 0 {
			load.Traffic = storagerpc.Traffic{}
			o.heat = nil
		}
	}
	return load
}

// countSent takes note of a message that an owner sends on, unless that has only an election's entry.
func (r *replica) countSent(m *raftpb.Message) {
	bytes := 0
	for _, e := range m.GetEntries() {
		if !entry.IsElection(e) {
			bytes += len(e.GetData())
		}
	}
	if o := r.owner(); o != nil && bytes > 0 {
		o.replicated = o.replicated.Plus(api.Copying{ReplicatedFrames: 1, ReplicatedWireBytes: uint64(bytes)})
	}
}
