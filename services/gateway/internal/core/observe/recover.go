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

// maxDescribed ranges are spelled out in a message. The data has them all.
const maxDescribed = 16

// RecoverFeed says what going on from a Feed's surviving copies would lose. With
// Confirm it calls fenceLost, which must keep the lost stores from ever returning,
// and then does it.
func (s Service) RecoverFeed(
	ctx context.Context, state catalog.State, c api.RecoverFeed, fenceLost func() error,
) (api.Result, error) {
	feed, err := state.Feed(c.Feed)
	if err != nil {
		return api.Result{}, err
	}
	return s.RecoverRanges(ctx, state, feed.ID, "Feed", c.Feed, c.Confirm, fenceLost)
}

// RecoverRanges is RecoverFeed for any Feed, on behalf of the resource with the noun and the name.
func (s Service) RecoverRanges(
	ctx context.Context, state catalog.State, feed uuid.UUID, noun, name string, confirm bool, fenceLost func() error,
) (api.Result, error) {
	label := "RECOVER " + strings.ToUpper(noun)
	r := recovery{label: label, text: label + " " + name, subject: noun + " " + name, confirmed: confirm}
	ranges, err := s.surveyAll(ctx, state, state.AllRangesOf(feed))
	if err != nil {
		return api.Result{}, err
	}
	if at := slices.IndexFunc(ranges, surveyed.missing); at >= 0 {
		const cause = "no running node has a copy of key windows %s of %s"
		return api.Result{}, api.Errorf(api.Damaged, cause, ranges[at].Span, r.subject).
			WithRemedy("start the node that has one; if there is none, drop it")
	}
	return s.recover(ctx, r, ranges, fenceLost)
}

// RecoverRiverbed is RecoverFeed for every range. One that has no copy at all is
// reported, and does not keep the others from being recovered.
func (s Service) RecoverRiverbed(
	ctx context.Context, state catalog.State, c api.RecoverRiverbed, fenceLost func() error,
) (api.Result, error) {
	ranges, err := s.surveyAll(ctx, state, liveRanges(state))
	if err != nil {
		return api.Result{}, err
	}
	r := recovery{label: "RECOVER RIVERBED", text: "RECOVER RIVERBED", subject: "the Riverbed", confirmed: c.Confirm}
	return s.recover(ctx, r, ranges, fenceLost)
}

// recovery is one RECOVER statement: its label, its text, and what it is about.
type recovery struct {
	label, text, subject string
	confirmed            bool
}

func (s Service) recover(
	ctx context.Context, r recovery, ranges []surveyed, fenceLost func() error,
) (api.Result, error) {
	answer := api.Recovery{Ranges: []api.LostRange{}}
	var losses []string
	var steps []func() error
	for _, rng := range ranges {
		if rng.missing() {
			answer.Missing = append(answer.Missing, rng.title())
		}
		at := slices.IndexFunc(rng.reports, func(r feeds.Report) bool { return r.Survivor })
		if at < 0 {
			continue
		}
		survivor := rng.reports[at]
		lost := api.LostRange{
			Feed: rng.feedName(), RangeID: rng.ID, Survivor: rng.nameOf(survivor.Store),
			Records: survivor.Records, LastIngestTime: api.Nanos(survivor.Head.Last),
		}
		answer.Ranges = append(answer.Ranges, lost)
		losses = append(losses, rng.loss(lost))
		steps = append(steps, func() error { return s.Router.Recover(ctx, rng.Range, survivor.Store) })
	}
	loss := describeLosses(slices.Compact(losses), answer.Missing)
	switch {
	case len(steps) == 0 && answer.Missing != nil:
		return catalog.NewResult(r.label, answer, "nothing can be recovered.%s", loss), nil
	case len(steps) == 0:
		const message = "%s needs no recovery. A copy counts as lost once its node has come back without it."
		return catalog.NewResult(r.label, answer, message, r.subject), nil
	case !r.confirmed:
		const message = "nothing was changed.%s To accept that, run %s CONFIRM"
		return catalog.NewResult(r.label, answer, message, loss, r.text), nil
	}
	if err := fenceLost(); err != nil {
		return api.Result{}, err
	}
	var recovering errgroup.Group
	recovering.SetLimit(maxAsked)
	for _, step := range steps {
		recovering.Go(step)
	}
	answer.Recovered = true
	return catalog.NewResult(r.label, answer, "recovered %s.%s", r.subject, loss), recovering.Wait()
}

func describeLosses(losses, missing []string) string {
	text := strings.Join(losses[:min(len(losses), maxDescribed)], "")
	if len(losses) > maxDescribed {
		text += fmt.Sprintf(" So it is with %d more ranges.", len(losses)-maxDescribed)
	}
	if missing != nil {
		text += fmt.Sprintf(" No running node has a copy of %d ranges, such as %s.", len(missing), missing[0])
	}
	return text
}

// missing reports that no replica of the range answered.
func (r surveyed) missing() bool {
	return !slices.ContainsFunc(r.reports, func(r feeds.Report) bool { return r.Err == nil })
}

func (r surveyed) loss(lost api.LostRange) string {
	if r.Purpose == catalog.ForProgress {
		return " Readers and Subscriptions may go back, and be given records again."
	}
	safeUntil := api.Nanos(max(int64(lost.LastIngestTime), r.CreatedAt))
	return fmt.Sprintf(" Of %s, %s has %d records; any acknowledged after %s may be lost.",
		r.title(), lost.Survivor, lost.Records, safeUntil.Time().Format(time.RFC3339Nano))
}
