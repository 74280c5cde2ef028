package host

import (
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// progress tells a reader how far the rows that it got had come.
func (r *replica) progress(st status) indexrpc.Progress {
	p := indexrpc.Progress{
		Node:       r.host.Name,
		Generation: r.generation.Number,
		Sequence:   st.state.Sequence,
		Taken:      st.state.Sequence - r.generation.Base,
		Problem:    st.problem,
		Warnings:   r.generation.Warnings(),
	}
	if r.row.Manual {
		return p
	}
	p.Behind = st.behind()
	p.Partial = !st.built
	p.Applied = st.state.AppliedCursor(r.generation.Base)
	p.Target = p.Applied
	if st.reached < st.target {
		p.Target = new(order.EndOf(st.target).Cursor(r.row.Feed))
	}
	return p
}

// report tells other index nodes, and INSPECT, how the copy stands.
func (r *replica) report() indexrpc.CopyReport {
	st := r.status()
	head := st.state.Head
	report := indexrpc.CopyReport{
		Copy:     r.def.Copy,
		Synced:   st.saved.Head.Position,
		Built:    st.saved.Built && st.ready(),
		Filling:  st.filling,
		Unsynced: head != st.saved.Head,
		Status: api.CopyStatus{
			Node:         r.host.Name,
			Generation:   r.generation.Number,
			Ready:        st.ready(),
			Behind:       st.behind(),
			Sequence:     head.Sequence,
			Rows:         head.Rows,
			Bytes:        head.Bytes,
			Digest:       fmt.Sprintf("%016x", head.Digest),
			Collisions:   head.Collisions,
			Skipped:      head.Skipped,
			LastSkipped:  head.LastSkipped,
			Unfit:        head.Unfit,
			Refusal:      head.Refusal,
			TrimmedAt:    api.Nanos(st.expired),
			RefilledFrom: st.saved.RefilledFrom,
		},
	}
	report.ChangelogBytes = st.state.LogBytes
	if st.problem != nil {
		report.Status.Problem = st.problem.Error()
	}
	return report
}
