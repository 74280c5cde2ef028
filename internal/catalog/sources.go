package catalog

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Subscribed is a Feed that a Subscription delivers.
type Subscribed struct {
	Feed
	// Later says that it came after the Subscription, and so starts at its beginning.
	Later bool
	// Until, unless zero, is when it left the Domain. Only what it had then is delivered.
	Until order.Stamp
	// Share, if set, is where those records came from.
	Share *Origins
}

// MovedFeed is a Feed's move out of a Subscription's Domain.
type MovedFeed struct {
	Feed uuid.UUID `json:"feed"`
	// Name is the one that it had in the Domain, and to which denials there refer.
	Name     string      `json:"name"`
	At       order.Stamp `json:"at"`
	Attached Revision    `json:"attached"`
	// Provisional says that At is only the time of the rename, until CloseCut gives the true one.
	Provisional bool `json:"provisional,omitempty"`
	// Share is where its records through At came from. Until it is set, all of the Feed's origins count.
	Share *Origins `json:"share,omitempty"`
}

// SourcesOf lists a Subscription's Feeds. Those of a Domain leave out rejects, which are no new records.
func (s State) SourcesOf(sub Subscription) (sources []Subscribed) {
	if !sub.CoversDomain() {
		feed, _ := s.Feeds.Get(sub.Parent)
		return []Subscribed{{Feed: feed}}
	}
	for feed := range s.Feeds.Under(sub.Domain) {
		sources = append(sources, Subscribed{Feed: feed, Later: feed.Attached > sub.Revision})
	}
	for _, gone := range sub.Departed {
		if feed, ok := s.Feeds.Get(gone.Feed); ok && !feed.Dropped {
			feed.Attached = gone.Attached
			later := gone.Attached > sub.Revision
			sources = append(sources, Subscribed{Feed: feed, Later: later, Until: gone.At, Share: gone.Share})
		}
	}
	return slices.DeleteFunc(sources, func(source Subscribed) bool { return source.Rejects != nil })
}

// MemberFeeds is SourcesOf as DESCRIBE shows it.
func (s State) MemberFeeds(sub Subscription) []api.MemberFeed {
	members := []api.MemberFeed{}
	for _, source := range s.SourcesOf(sub) {
		member := api.MemberFeed{
			FeedID:           source.ID,
			State:            "active",
			Start:            sub.Start,
			AttachedRevision: uint64(max(source.Attached, sub.Revision)),
		}
		if source.Later {
			member.Start = api.AtBeginning()
		}
		if source.Until != 0 {
			member.State = "draining"
		}
		members = append(members, member)
	}
	return members
}

// checkSubscribable refuses a Domain that, with more Feeds, would have too many for its Subscriptions.
func (s State) checkSubscribable(p Proposal, domain uuid.UUID, more int) error {
	sub, subscribed := first(s.Subscriptions.Under(domain))
	if subscribed && len(s.SourcesOf(sub))+more > api.MaxSubscribedFeeds {
		const cause = "%s would have more than %d Feeds"
		return api.Disallow(cause, subscriptions.mention(p.access(s), sub.Name), api.MaxSubscribedFeeds).
			WithRemedy("put some in another Domain")
	}
	return nil
}

// moveToDomain tells Subscriptions of a Feed that a rename has moved to another Domain.
func (s *State) moveToDomain(p Proposal, before Feed) error {
	feed, _ := s.Feeds.Get(before.ID)
	if feed.Parent == before.Parent {
		return nil
	}
	if sub, named := first(s.Subscriptions.Under(feed.ID)); named {
		return api.Disallow("Feed %s cannot leave the Domain of its Subscription %s", before.Name, sub.Name).
			WithRemedy("choose a name in that Domain, or run DROP SUBSCRIPTION %s first", sub.Name)
	}
	feed.Attached = s.Revision + 1
	put(s, &s.Feeds, feed)
	for _, domain := range []uuid.UUID{before.Parent, feed.Parent} {
		for sub := range s.Subscriptions.Under(domain) {
			sub.Departed = slices.DeleteFunc(slices.Clone(sub.Departed), func(d MovedFeed) bool {
				return d.Feed == feed.ID || !p.fromRelease1() && !s.Feeds.Has(d.Feed)
			})
			if domain == before.Parent {
				sub.Departed = append(sub.Departed, MovedFeed{
					Feed: feed.ID, Name: before.Name, Attached: before.Attached,
					At: order.Stamp(p.Now), Provisional: !p.fromRelease1(),
				})
			}
			put(s, &s.Subscriptions, sub)
		}
	}
	return cmp.Or(s.checkSubscribable(p, feed.Parent, 0), p.access(*s).checkLoopsThrough(feed.ID))
}
