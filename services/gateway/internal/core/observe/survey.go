package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// maxAsked ranges have their replicas asked at once.
	maxAsked = 32
	// surveyTimeout bounds the asking, which a node that hangs can make slow.
	surveyTimeout = 20 * time.Second
)

// surveyed is a range with the report of each of its Holders, in their order.
type surveyed struct {
	catalog.Range
	state   catalog.State
	reports []feeds.Report
}

func (s Service) survey(ctx context.Context, state catalog.State, ranges []catalog.Range) []surveyed {
	all := make([]surveyed, len(ranges))
	var asking errgroup.Group
	asking.SetLimit(maxAsked)
	for i, rng := range ranges {
		asking.Go(func() error {
			reports := s.Router.Reports(ctx, catalog.Range{Meta: rng.Meta, Stores: rng.Holders()})
			all[i] = surveyed{Range: rng, state: state, reports: reports}
			return nil
		})
	}
	_ = asking.Wait() // each failure is in its report
	return all
}

// surveyAll fails rather than pass off a range that was never asked as a silent one.
func (s Service) surveyAll(ctx context.Context, state catalog.State, ranges []catalog.Range) ([]surveyed, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	all := s.survey(ctx, state, ranges)
	if ctx.Err() != nil {
		const cause = "the replicas of %d ranges did not all answer within %v"
		return nil, api.Errorf(api.Unavailable, cause, len(ranges), surveyTimeout).
			WithRemedy("look for a silent node with SHOW STORAGE NODES, and restart or stop it")
	}
	return all, nil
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
		return fmt.Sprintf("the journal %s of a StateStore or a Pipe", r.Parent)
	default:
		return fmt.Sprintf("the range of Feed %s for key windows %s", r.feedName(), r.Span)
	}
}

// latest is the best informed report: of the newest epoch, and its owner's own if that answered.
func (r surveyed) latest() feeds.Report {
	rank := func(report feeds.Report) int {
		switch {
		case report.Err != nil:
			return 0
		case report.Owner == uuid.Nil:
			return 1
		case report.Owner != report.Store:
			return 2
		}
		return 3
	}
	return slices.MaxFunc(r.reports, func(a, b feeds.Report) int {
		return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), rank(a)-rank(b))
	})
}

// move describes the replacement of the replica on a store that is Leaving.
func (r surveyed) move(from catalog.StoreID) api.Move {
	latest := r.latest()
	move := api.Move{
		Feed: r.feedName(), RangeID: r.ID, From: r.nameOf(from), Bytes: latest.Bytes, CopiedBytes: latest.Bytes,
	}
	notYetVoting := func(store catalog.StoreID) bool { return !slices.Contains(latest.Voters, store) }
	if at := slices.IndexFunc(r.Stores, notYetVoting); at >= 0 {
		move.To = r.nameOf(r.Stores[at])
		move.CopiedBytes = min(r.reports[at].Bytes, latest.Bytes)
	}
	return move
}

// fault says what keeps the range from changing until someone acts, if anything does.
func (r surveyed) fault() string {
	if latest := r.latest(); latest.Owner != latest.Store || latest.Err != nil {
		nodes := strings.Join(r.names(r.Stores), ", ")
		return fmt.Sprintf("%s has no owner; bring back its nodes (%s), or see RECOVER", r.title(), nodes)
	}
	for i, store := range r.Stores {
		if _, silent := errors.AsType[*rpc.UnreachableError](r.reports[i].Err); silent && len(r.Leaving) > 0 {
			return fmt.Sprintf("%s needs %d caught-up copies, and %s does not answer; start it, or drain it too",
				r.title(), catalog.Copies, r.nameOf(store))
		}
	}
	return ""
}
