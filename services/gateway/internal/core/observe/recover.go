package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/remote/feeds"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxTold ranges are spelled out in a message. The data has them all.
const maxTold = 16

// RecoverFeed says what going on from a Feed's surviving copies would lose. With
// Confirm it calls bar, which must keep the lost stores from ever returning, and
// then does it.
func (s Service) RecoverFeed(ctx context.Context, state catalog.State, c api.RecoverFeed, bar func() error) (api.Result, error) {
	feed, err := state.Feed(c.Feed)
	if err != nil {
		return api.Result{}, err
	}
	return s.RecoverRanges(ctx, state, feed.ID, "Feed", c.Feed, c.Confirm, bar)
}

// RecoverRanges is RecoverFeed for any Feed, on behalf of the resource with the noun and the name.
func (s Service) RecoverRanges(ctx context.Context, state catalog.State, feed uuid.UUID, noun, name string, confirm bool, bar func() error) (api.Result, error) {
	label, subject := "RECOVER "+strings.ToUpper(noun), noun+" "+name
	ranges, err := s.surveyAll(ctx, state, state.AllRangesOf(feed))
	if err != nil {
		return api.Result{}, err
	}
	if at := slices.IndexFunc(ranges, surveyed.missing); at >= 0 {
		return api.Result{}, api.Errorf(api.Damaged, "no running node has a copy of key windows %s of %s", ranges[at].Span, subject).
			WithRemedy("start the node that has one; if there is none, drop it")
	}
	return s.recover(ctx, rescue{label, label + " " + name, subject, confirm, bar}, ranges)
}

// RecoverRiverbed is RecoverFeed for every range. One that has no copy at all is
// reported, and does not keep the others from being recovered.
func (s Service) RecoverRiverbed(ctx context.Context, state catalog.State, c api.RecoverRiverbed, bar func() error) (api.Result, error) {
	ranges, err := s.surveyAll(ctx, state, slices.DeleteFunc(slices.Collect(state.Ranges.Since(0)), func(r catalog.Range) bool { return r.Dropped }))
	if err != nil {
		return api.Result{}, err
	}
	return s.recover(ctx, rescue{"RECOVER RIVERBED", "RECOVER RIVERBED", "the Riverbed", c.Confirm, bar}, ranges)
}

// rescue is one RECOVER statement: its label, its text, and what it is about.
type rescue struct {
	label, text, subject string
	confirmed            bool
	bar                  func() error
}

func (s Service) recover(ctx context.Context, r rescue, ranges []surveyed) (api.Result, error) {
	recovery := api.Recovery{Ranges: []api.LostRange{}}
	var told []string
	var steps []func() error
	for _, rng := range ranges {
		if rng.missing() {
			recovery.Missing = append(recovery.Missing, rng.title())
		}
		at := slices.IndexFunc(rng.reports, func(r feeds.Report) bool { return r.Survivor })
		if at < 0 {
			continue
		}
		survivor := rng.reports[at]
		lost := api.LostRange{Feed: rng.feedName(), RangeID: rng.ID, Survivor: rng.nameOf(survivor.Store), Records: survivor.Records, LastIngestTime: api.Nanos(survivor.Head.Last)}
		recovery.Ranges, told = append(recovery.Ranges, lost), append(told, rng.loss(lost))
		steps = append(steps, func() error { return s.Router.Recover(ctx, rng.Range, survivor.Store) })
	}
	loss := tell(slices.Compact(told), recovery.Missing)
	switch {
	case len(steps) == 0 && recovery.Missing != nil:
		return catalog.NewResult(r.label, recovery, "nothing can be recovered.%s", loss), nil
	case len(steps) == 0:
		return catalog.NewResult(r.label, recovery, "%s needs no recovery. A copy counts as lost once its node has come back without it.", r.subject), nil
	case !r.confirmed:
		return catalog.NewResult(r.label, recovery, "nothing was changed.%s To accept that, run %s CONFIRM", loss, r.text), nil
	}
	if err := r.bar(); err != nil {
		return api.Result{}, err
	}
	var recovering errgroup.Group
	recovering.SetLimit(maxAsked)
	for _, step := range steps {
		recovering.Go(step)
	}
	recovery.Recovered = true
	return catalog.NewResult(r.label, recovery, "recovered %s.%s", r.subject, loss), recovering.Wait()
}

func tell(losses, missing []string) string {
	text := strings.Join(losses[:min(len(losses), maxTold)], "")
	if len(losses) > maxTold {
		text += fmt.Sprintf(" So it is with %d more ranges.", len(losses)-maxTold)
	}
	if missing != nil {
		text += fmt.Sprintf(" No running node has a copy of %d ranges, such as %s.", len(missing), missing[0])
	}
	return text
}

func (r surveyed) missing() bool {
	return !slices.ContainsFunc(r.reports, func(r feeds.Report) bool { return r.Err == nil })
}

func (r surveyed) loss(lost api.LostRange) string {
	if r.Purpose == catalog.ForProgress {
		return " Readers and Subscriptions may go back, and be given records again."
	}
	return fmt.Sprintf(" Of %s, %s has %d records; any acknowledged after %s may be lost.",
		r.title(), lost.Survivor, lost.Records, api.Nanos(max(int64(lost.LastIngestTime), r.CreatedAt)).Time().Format(time.RFC3339Nano))
}
