package catalog

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Subscription is a Subscription's row. Its Parent is its source: a Feed, or else
// its own Domain. Its members and its progress are kept in a system range.
type Subscription struct {
	Meta
	Domain uuid.UUID       `json:"domain"`
	Start  api.Start       `json:"start"`
	Delay  time.Duration   `json:"delay,omitempty"`
	Budget api.RetryBudget `json:"budget,omitzero"`
	// AtCreation is the Extent that its source had then, if that is known.
	AtCreation *Extent `json:"at_creation,omitempty"`
	// Revision is the one that created it.
	Revision Revision    `json:"revision"`
	Departed []MovedFeed `json:"departed,omitempty"`
	Ownership
}

// CoversDomain reports whether its source is a whole Domain.
func (sub Subscription) CoversDomain() bool { return sub.Parent == sub.Domain }

// SubscriptionView is the row as the Admin API shows it, before any progress.
func (s State) SubscriptionView(sub Subscription) api.Subscription {
	view := api.Subscription{
		ID: sub.ID, DomainID: sub.Domain, Resource: sub.resource(), Start: sub.Start, Stage: "declared",
		Owner: s.ownerName(sub.Ownership),
	}
	if sub.CoversDomain() {
		domain, _ := s.Domains.Get(sub.Parent)
		view.SourceDomainID = &sub.Parent
		view.Source = domain.Name
	} else {
		feed, _ := s.Feeds.Get(sub.Parent)
		view.FeedID = &sub.Parent
		view.Source = feed.Name
	}
	if sub.Delay > 0 {
		view.DeliveryDelay = &sub.Delay
	}
	if sub.Budget.MaxAttempts > 0 {
		view.Budget = &sub.Budget
	}
	return view
}

var subscriptionLabel = label{api.KindSubscription, api.ListSubscriptions, "Subscription", "Subscriptions"}

var subscriptions = resource[Subscription, api.Subscription]{
	label: subscriptionLabel,
	table: func(s *State) *Table[Subscription] { return &s.Subscriptions },
	view:  State.SubscriptionView,
	see:   Access.OnSubscription,
	manage: func(a Access, name, newName string) error {
		return cmp.Or(manageOwned(api.KindSubscription)(a, name, newName), a.checkSubscriptionOwner(name))
	},
	permitDrop: func(a Access, name string) error { return a.InDomain(api.Manage, api.KindSubscription, name) },
	uses: func(s State, id uuid.UUID) iter.Seq[Subscription] {
		if _, named := first(s.Subscriptions.Under(id)); !named {
			if feed, ok := s.Feeds.Get(id); ok && feed.Rejects == nil {
				return s.Subscriptions.Under(feed.Parent)
			}
		}
		return s.Subscriptions.Under(id)
	},
	renaming: func(s *State, sub *Subscription, oldName string) error {
		if domain, err := s.owningDomain(sub.Name); err != nil || domain.ID != sub.Domain {
			return api.Disallow("Subscription %s must stay in the Domain of its source", oldName).
				WithRemedy("choose a name in that Domain")
		}
		return nil
	},
}

var subscriptionOperations = []operation{
	change(func(a Access, c api.CreateSubscription) error {
		onName := a.InDomain(api.Manage, api.KindSubscription, c.Name)
		if c.Feed == "" {
			return cmp.Or(onName, a.ThroughoutDomain(api.Manage, c.Domain))
		}
		return cmp.Or(onName, a.manageFeed(c.Feed))
	}, (*State).createSubscription),
	gatewayCommand(func(a Access, c api.SeekSubscription) error {
		return cmp.Or(a.MoveSubscription(c.Name), a.NameSource(c.Name, c.Feed))
	}),
	gatewayCommand(func(a Access, c api.InspectQuarantine) error { return a.OnSubscription(c.Subscription) }),
	gatewayCommand(func(a Access, c api.ReleaseQuarantine) error { return a.MoveSubscription(c.Subscription) }),
}

// OnSubscription needs read on all that the named Subscription delivers.
func (a Access) OnSubscription(name string) error {
	if !a.limited {
		return nil
	}
	if sub, there := a.Subscriptions.Named(name); there {
		return a.onSourceOf(sub, name)
	}
	// Passing over a missing one would tell of one that is there. Whoever can make it has a grant on its name.
	a.prechecking = false
	return onFeedOf(a, a.Subscriptions, subscriptionLabel, api.Read, name)
}

// UseSubscription is OnSubscription for a consumer, so the Subscription must be no other Role's.
func (a Access) UseSubscription(name string) error {
	return cmp.Or(a.OnSubscription(name), a.checkSubscriptionOwner(name))
}

// KeepUsingSubscription is UseSubscription for a row that was found earlier, whatever it is called by now.
func (a Access) KeepUsingSubscription(known Subscription) error {
	sub, ok := a.Subscriptions.Get(known.ID)
	if !ok {
		sub = known
	}
	return cmp.Or(a.onSourceOf(sub, known.Name), a.checkOwner(subscriptionLabel, known.Name, sub.Ownership))
}

// MoveSubscription is the rule for a seek, and for releasing quarantined records. Any but the owner also
// needs manage on the Domain.
func (a Access) MoveSubscription(name string) error {
	if sub, _ := a.Subscriptions.Named(name); a.owns(sub.Ownership) {
		return a.OnSubscription(name)
	}
	return cmp.Or(a.InDomain(api.Manage, api.KindSubscription, name), a.UseSubscription(name))
}

// NameSource is the rule for naming one Feed of a Subscription, or none. The answer to a name that is not
// among them would tell whether there is such a Feed.
func (a Access) NameSource(subscription, feed string) error {
	if feed == "" || !a.limited {
		return nil
	}
	sub, _ := a.Subscriptions.Named(subscription)
	if slices.ContainsFunc(a.SourcesOf(sub), func(source Subscribed) bool { return source.Name == feed }) {
		return nil
	}
	return a.On(api.Read, api.KindFeed, feed)
}

func (a Access) checkSubscriptionOwner(name string) error {
	sub, _ := a.Subscriptions.Named(name)
	return a.checkOwner(subscriptionLabel, name, sub.Ownership)
}

// onSourceOf is OnSubscription for a row, which the caller knows by the given name.
func (a Access) onSourceOf(sub Subscription, name string) error {
	if a.readsSources(sub, a.SourcesOf(sub)) {
		return nil
	}
	return a.lacks(api.Read, "the Feed of any %s named %.*s", subscriptionLabel.noun, api.MaxNameBytes, name)
}

// readsSources reports whether the caller may read some of a Subscription's Feeds. The grant on a Domain
// does for the share of a Feed that has left it.
func (a Access) readsSources(sub Subscription, sources []Subscribed) bool {
	domain, _ := a.Domains.Get(sub.Domain)
	if sub.CoversDomain() && a.OverDomain(api.Read, domain.Name) != nil {
		return false
	}
	for _, gone := range sub.Departed {
		if a.Feeds.Has(gone.Feed) && a.denied(api.Read, target{name: gone.Name}) {
			return false
		}
	}
	return !slices.ContainsFunc(sources, func(source Subscribed) bool {
		if source.Until != 0 {
			return a.denied(api.Read, target{name: source.Name, id: source.ID, share: source.Share})
		}
		return !a.may(api.Read, source.target())
	})
}

// Subscription finds an active Subscription, or says that there is none.
func (s State) Subscription(name string) (Subscription, error) {
	return find(s.Subscriptions, subscriptionLabel, name)
}

func (s *State) createSubscription(p Proposal, c api.CreateSubscription) (Effect, error) {
	const statement = "CREATE SUBSCRIPTION"
	if holder, ok := s.Subscriptions.Named(c.Name); ok {
		if c.IfNotExists && s.SubscriptionView(holder).Source != c.Feed+c.Domain {
			return Effect{}, api.Disallow("Subscription %s is bound to another source", c.Name).
				WithRemedy("choose another name, or run DROP SUBSCRIPTION %s first", c.Name)
		}
		return subscriptions.taken(*s, statement, holder, c.IfNotExists)
	}
	source, home, err := s.sourceFor(c)
	if err != nil {
		return Effect{}, err
	}
	domain, err := s.owningDomain(c.Name)
	if err != nil {
		return Effect{}, err
	}
	if domain.ID != home {
		owner, _ := s.Domains.Get(home)
		return Effect{}, api.Disallow("Subscription %s would not be in the Domain of its source", c.Name).
			WithRemedy("give it a name in %s", owner.Name)
	}
	sub := Subscription{Meta: p.newRow(c.Name, source), Domain: home, Start: c.Start, Revision: s.Revision + 1}
	sub.Ownership = p.user(*s)
	sub.AtCreation = p.extentOf(source)
	if c.DeliveryDelay != nil {
		sub.Delay = *c.DeliveryDelay
	}
	if c.Budget != nil {
		sub.Budget = api.RetryBudget{MaxAttempts: c.Budget.MaxAttempts, Then: cmp.Or(c.Budget.Then, api.Quarantine)}
	}
	before := *s
	put(s, &s.Subscriptions, sub)
	err = s.checkSubscribable(p, home, 0)
	if err == nil && sub.Delay > 0 {
		err = s.checkDelays(p, before, home)
	}
	if err != nil {
		return Effect{}, err
	}
	return done(statement, s.SubscriptionView(sub), "created Subscription %s from %s", c.Name, c.Feed+c.Domain)
}

func (s State) sourceFor(c api.CreateSubscription) (source, domain uuid.UUID, err error) {
	if c.Feed == "" {
		row, err := find(s.Domains, domainLabel, c.Domain)
		return row.ID, row.ID, err
	}
	feed, err := s.Feed(c.Feed)
	return feed.ID, feed.Parent, err
}
