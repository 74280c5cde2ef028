package catalog

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/value/units"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// checkDelays refuses a change to a Domain, or to what lies in it, after which records would expire before a
// Subscription's delay lets it deliver them. A pair that was so before passes, unless the change makes it worse.
func (s State) checkDelays(p Proposal, before State, domainID uuid.UUID) error {
	if p.fromRelease1() {
		return nil
	}
	wide := slices.Collect(s.Subscriptions.Under(domainID))
	check := func(subs []Subscription, l label, source Meta, kept, keptBefore time.Duration) error {
		for _, sub := range subs {
			isNew := !before.Subscriptions.Has(sub.ID)
			if kept != 0 && sub.Delay >= kept && (isNew || tighter(kept, keptBefore)) {
				return errNeverDue(p.access(s), sub, l, source, kept)
			}
		}
		return nil
	}
	// The Domain's own limit is that of its next Feed.
	domain, _ := s.Domains.Get(domainID)
	was, _ := before.Domains.Get(domainID)
	if err := check(wide, domainLabel, domain.Meta, domain.History.Age, was.History.Age); err != nil {
		return err
	}
	for feed := range s.Feeds.Under(domainID) {
		var keptBefore time.Duration
		if was, _ := before.Feeds.Get(feed.ID); was.Parent == domainID {
			keptBefore = before.RetentionOf(was).Age
		}
		subs := slices.AppendSeq(slices.Clip(wide), s.Subscriptions.Under(feed.ID))
		if err := check(subs, feedLabel, feed.Meta, s.RetentionOf(feed).Age, keptBefore); err != nil {
			return err
		}
	}
	return nil
}

func errNeverDue(a Access, sub Subscription, l label, source Meta, kept time.Duration) error {
	const cause = "%s would deliver nothing: its delivery delay is %s, and the records of %s %s would expire after %s"
	return api.Disallow(cause, subscriptions.mention(a, sub.Name), units.FormatDuration(sub.Delay),
		l.noun, source.Name, units.FormatDuration(kept)).
		WithRemedy("keep them for longer than the delay, with SET HISTORY POLICY, or use a shorter delay")
}
