package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/feedio"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxAsked ranges have their replicas asked at once.
const maxAsked = 32

// surveyed is a range with the word of each of its Holders, in their order.
type surveyed struct {
	catalog.Range
	state   catalog.State
	reports []feedio.Report
}

func (s Service) survey(ctx context.Context, state catalog.State, ranges []catalog.Range) []surveyed {
	all := make([]surveyed, len(ranges))
	var asking errgroup.Group
	asking.SetLimit(maxAsked)
	for i, rng := range ranges {
		asking.Go(func() error {
			all[i] = surveyed{rng, state, s.Router.Reports(ctx, catalog.Range{Meta: rng.Meta, Stores: rng.Holders()})}
			return nil
		})
	}
	_ = asking.Wait() // each failure is in its report
	return all
}

// sample surveys as many of the ranges as take one round of asking.
func (s Service) sample(ctx context.Context, state catalog.State, ranges []catalog.Range) []surveyed {
	return s.survey(ctx, state, ranges[:min(len(ranges), maxAsked)])
}

func (r surveyed) nameOf(store catalog.StoreID) string {
	node, _ := r.state.Nodes.Get(store)
	return node.Name
}

func (r surveyed) names(stores []catalog.StoreID) (names []string) {
	for _, store := range stores {
		names = append(names, r.nameOf(store))
	}
	return names
}

func (r surveyed) feedName() string {
	feed, _ := r.state.Feeds.Get(r.Parent)
	return feed.Name
}

func (r surveyed) title() string {
	switch r.Purpose {
	case catalog.ForProgress:
		return fmt.Sprintf("the range of Readers' and Subscriptions' progress for key windows %s", r.Span)
	case catalog.ForJournal:
		return fmt.Sprintf("the journal %s", r.Parent)
	default:
		return fmt.Sprintf("the range of Feed %s for key windows %s", r.feedName(), r.Span)
	}
}

// latest is the best informed report: of the newest epoch, and the owner's own if it answered.
func (r surveyed) latest() (best feedio.Report) {
	for _, report := range r.reports {
		knowsMore := report.Owner != (catalog.StoreID{}) && (best.Owner == catalog.StoreID{} || report.Owner == report.Store)
		if report.Err == nil && (report.Epoch > best.Epoch || report.Epoch == best.Epoch && (knowsMore || best.Store == catalog.StoreID{})) {
			best = report
		}
	}
	return best
}

// move describes the replacement of the replica on a store that is Leaving.
func (r surveyed) move(from catalog.StoreID) api.Move {
	latest := r.latest()
	move := api.Move{Feed: r.feedName(), RangeID: r.ID, From: r.nameOf(from), Bytes: latest.Bytes, CopiedBytes: latest.Bytes}
	if at := slices.IndexFunc(r.Stores, func(store catalog.StoreID) bool { return !slices.Contains(latest.Voters, store) }); at >= 0 {
		move.To, move.CopiedBytes = r.nameOf(r.Stores[at]), min(r.reports[at].Bytes, latest.Bytes)
	}
	return move
}

// fault says what keeps the range from changing until someone acts, if anything does.
func (r surveyed) fault() string {
	if latest := r.latest(); latest.Owner != latest.Store || latest.Owner == (catalog.StoreID{}) {
		return fmt.Sprintf("%s has no owner; bring back its nodes (%s), or see RECOVER", r.title(), strings.Join(r.names(r.Stores), ", "))
	}
	for i, store := range r.Stores {
		if _, silent := errors.AsType[*rpc.UnreachableError](r.reports[i].Err); silent && len(r.Leaving) > 0 {
			return fmt.Sprintf("%s needs %d caught-up copies, and %s does not answer; start it, or drain it too", r.title(), catalog.Copies, r.nameOf(store))
		}
	}
	return ""
}
