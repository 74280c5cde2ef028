package catalog

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Extent is the span of records that a Feed or a Domain had at some moment. A Domain has the highest End
// among its Feeds.
type Extent struct {
	// Expired is the stamp through which a Feed's records were gone.
	Expired order.Stamp `json:"expired,omitempty"`
	// ExpiredByFeed is a Domain's Expired, for each of its Feeds that had lost any records.
	ExpiredByFeed map[uuid.UUID]order.Stamp `json:"expired_by_feed,omitempty"`
	// End is at or after the stamp of every record until then, and before that of every later one.
	End order.Stamp `json:"end,omitempty"`
}

// SourceExtent is the Extent of a Feed or a Domain.
type SourceExtent struct {
	Source uuid.UUID `json:"source"`
	Extent
}

// NewConsumer is a Reader, a Subscription or a Rowset that a command would create.
type NewConsumer struct {
	// Source is a Feed or a Domain, and Feeds are what that comes to.
	Source uuid.UUID
	Feeds  []uuid.UUID
	Start  api.Start
}

// ConsumerMadeBy gives the consumer whose source's Extent a Proposal of the command should carry, if any.
func (s State) ConsumerMadeBy(command api.Command) (consumer NewConsumer, ok bool) {
	var taken bool
	var feedName, domainName string
	switch c := command.(type) {
	case api.CreateReader:
		_, taken = s.Readers.Named(c.Name)
		feedName = c.Feed
		consumer.Start = c.Start
	case api.CreateSubscription:
		_, taken = s.Subscriptions.Named(c.Name)
		feedName = c.Feed
		domainName = c.Domain
		consumer.Start = c.Start
	case api.DefinePipe:
		_, taken = s.Pipes.Named(c.Name)
		feedName = c.Feed
		consumer.Start = c.Start
	case api.DefineIndex:
		_, taken = s.Indexes.Named(c.Name)
		feedName = c.Feed
	case api.DefineStateStore:
		_, taken = s.StateStores.Named(c.Name)
		taken = taken || c.Source.Kind != api.SourceFeed
		feedName = c.Source.Feed
	default:
		return consumer, false
	}
	if feed, found := s.Feeds.Named(feedName); found {
		consumer.Source = feed.ID
		consumer.Feeds = []uuid.UUID{feed.ID}
	} else if domain, found := s.Domains.Named(domainName); found {
		consumer.Source = domain.ID
		for feed := range s.Feeds.Under(domain.ID) {
			consumer.Feeds = append(consumer.Feeds, feed.ID)
		}
	}
	return consumer, !taken && consumer.Source != uuid.Nil
}

// extentOf is nil if control could not ask, or the source was created while the command was under way.
func (p Proposal) extentOf(source uuid.UUID) *Extent {
	if p.Extent == nil || p.Extent.Source != source {
		return nil
	}
	return new(p.Extent.Extent)
}
