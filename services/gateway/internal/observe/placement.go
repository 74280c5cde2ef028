package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/feedio"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func nameOf(state catalog.State, store catalog.StoreID) string {
	node, _ := state.Nodes.Get(store)
	return node.Name
}

// Placement asks a Feed's replicas who owns it, since they fail over without control.
func (s Service) Placement(ctx context.Context, state catalog.State, name string) (api.Result, error) {
	feed, err := state.Feed(name)
	if err != nil {
		return api.Result{}, err
	}
	placement := api.Placement{FeedID: feed.ID}
	for _, rng := range state.RangesOf(feed.ID) {
		placement.RangeAssignments = append(placement.RangeAssignments, placementOf(state, rng, s.Router.Reports(ctx, rng)))
	}
	placement.RangePlacement = placement.RangeAssignments[0]
	return catalog.NewResult("INSPECT PLACEMENT", placement, "placement of Feed %s", name), nil
}

func placementOf(state catalog.State, rng catalog.Range, reports []feedio.Report) api.RangePlacement {
	p := api.RangePlacement{RangeID: rng.ID, FirstWindow: int(rng.Span.First), LastWindow: int(rng.Span.Last)}
	for i, report := range reports {
		node := nameOf(state, rng.Stores[i])
		c := api.Copy{Node: node, Voter: slices.Contains(report.Voters, rng.Stores[i]), Applied: report.Applied, Records: report.Records}
		if report.Err != nil {
			c.Error = report.Err.Error()
		}
		if owner := nameOf(state, report.Owner); report.Epoch > p.OwnershipEpoch || report.Epoch == p.OwnershipEpoch && owner != "" {
			p.Owner, p.OwnershipEpoch = owner, report.Epoch
		}
		p.Replicas, p.Copies = append(p.Replicas, node), append(p.Copies, c)
	}
	return p
}

// Recover says what going on from a Feed's surviving copies would lose. With
// Confirm it calls bar, which must keep the lost stores from ever returning, and
// then does it.
func (s Service) Recover(ctx context.Context, state catalog.State, c api.RecoverFeed, bar func() error) (api.Result, error) {
	feed, err := state.Feed(c.Feed)
	if err != nil {
		return api.Result{}, err
	}
	recovery, loss := api.Recovery{Recovered: c.Confirm, Ranges: []api.LostRange{}}, ""
	var steps []func() error
	for _, rng := range state.RangesOf(feed.ID) {
		reports := s.Router.Reports(ctx, rng)
		if !slices.ContainsFunc(reports, func(r feedio.Report) bool { return r.Err == nil }) {
			return api.Result{}, api.Errorf(api.Damaged, "no running node has a copy of key windows %s of Feed %s", rng.Span, c.Feed).
				WithRemedy("start the node that has one; if there is none, drop the Feed")
		}
		for _, r := range reports {
			if r.Survivor {
				lost := api.LostRange{RangeID: rng.ID, Survivor: nameOf(state, r.Store), Records: r.Records, LastIngestTime: api.Nanos(r.Head.Last)}
				loss += fmt.Sprintf(" In key windows %s, %s has %d records; any acknowledged after %s may be lost.",
					rng.Span, lost.Survivor, lost.Records, time.Unix(0, max(int64(r.Head.Last), rng.CreatedAt)).UTC().Format(time.RFC3339Nano))
				recovery.Ranges, steps = append(recovery.Ranges, lost), append(steps, func() error { return s.Router.Recover(ctx, rng, r.Store) })
				break
			}
		}
	}
	switch {
	case len(steps) == 0:
		recovery.Recovered = false
		return catalog.NewResult("RECOVER FEED", recovery, "Feed %s needs no recovery. A copy counts as lost once its node has come back without it.", c.Feed), nil
	case !c.Confirm:
		return catalog.NewResult("RECOVER FEED", recovery, "nothing was changed.%s To accept that, run RECOVER FEED %s CONFIRM", loss, c.Feed), nil
	}
	for _, step := range append([]func() error{bar}, steps...) {
		if err := step(); err != nil {
			return api.Result{}, err
		}
	}
	return catalog.NewResult("RECOVER FEED", recovery, "recovered Feed %s.%s", c.Feed, loss), nil
}
