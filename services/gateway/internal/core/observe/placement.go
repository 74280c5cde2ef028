package observe

import (
	"context"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Placement asks a Feed's replicas who owns it, since they fail over without control.
func (s Service) Placement(ctx context.Context, state catalog.State, name string) (api.Result, error) {
	feed, err := state.Feed(name)
	if err != nil {
		return api.Result{}, err
	}
	ranges, err := s.surveyAll(ctx, state, state.AllRangesOf(feed.ID))
	if err != nil {
		return api.Result{}, err
	}
	p := api.Placement{
		FeedID: feed.ID, EndedRanges: []api.RangePlacement{}, RangeMoves: []api.Move{}, OwnerMoves: []api.Move{},
	}
	for _, rng := range ranges {
		placed := rng.placement()
		p.RetainedRecords += placed.Records
		p.RetainedBytes += placed.Bytes
		for _, store := range rng.Leaving {
			p.RangeMoves = append(p.RangeMoves, rng.move(store))
		}
		if rng.End != nil {
			p.EndedRanges = append(p.EndedRanges, placed)
			continue
		}
		p.RangeAssignments = append(p.RangeAssignments, placed)
		p.RangeMap = append(p.RangeMap, placed.RangeSpan)
		p.CommitProofs = append(p.CommitProofs, rng.proof())
		if preferred := placed.Replicas[0]; placed.Owner != "" && placed.Owner != preferred {
			move := api.Move{Feed: name, RangeID: rng.ID, From: placed.Owner, To: preferred}
			p.OwnerMoves = append(p.OwnerMoves, move)
		}
	}
	p.RangePlacement = p.RangeAssignments[0]
	return catalog.NewResult("INSPECT PLACEMENT", p, "placement of Feed %s", name), nil
}

func (r surveyed) placement() api.RangePlacement {
	latest := r.latest()
	p := api.RangePlacement{
		RangeSpan:  api.RangeSpan{RangeID: r.ID, FirstWindow: int(r.Span.First), LastWindow: int(r.Span.Last)},
		Generation: uint64(r.Generation), Owner: r.nameOf(latest.Owner), OwnershipEpoch: latest.Epoch,
		Replicas: r.names(r.Stores), Records: latest.Records, Bytes: latest.Bytes,
	}
	for i, store := range r.Stores {
		report := r.reports[i]
		c := api.Copy{
			Node: p.Replicas[i], Voter: slices.Contains(report.Voters, store),
			Applied: report.Applied, Records: report.Records, Bytes: report.Bytes,
		}
		if report.Err != nil {
			c.Error = report.Err.Error()
		}
		p.Copies = append(p.Copies, c)
	}
	return p
}

// proof names the nodes that have the range's log as far as it is known to be committed.
func (r surveyed) proof() api.CommitProof {
	latest := r.latest()
	proof := api.CommitProof{
		RangeID: r.ID, OwnershipEpoch: latest.Epoch, CommitIndex: latest.Applied, HeldBy: []string{},
	}
	for _, report := range r.reports {
		if report.Err == nil && report.Epoch == latest.Epoch && report.Last >= latest.Applied {
			proof.HeldBy = append(proof.HeldBy, r.nameOf(report.Store))
		}
	}
	return proof
}
