package catalog

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *State) putFeed(f Feed) {
	s.touch(&f.Meta)
	s.Feeds = s.Feeds.with(f)
}

func (s *State) putRange(r Range) {
	s.touch(&r.Meta)
	s.Ranges = s.Ranges.with(r)
}

func (s *State) createFeed(p Proposal, c api.CreateFeed) (Effect, error) {
	if err := checkFree(s.Feeds, c.Name); err != nil {
		return Effect{}, err
	}
	if c.Encrypted {
		return Effect{}, api.Errorf(api.NotSupported, "encrypted Feeds are not supported").
			WithRemedy("create the Feed without encryption, and encrypt the storage nodes' disks")
	}
	domain, err := s.owningDomain(c.Name)
	if err != nil {
		return Effect{}, err
	}
	if !s.holdsStores(p.Placement) {
		return Effect{}, api.Errorf(api.Unavailable, "a Feed needs %d registered storage nodes", Copies).
			WithRemedy("start more storage nodes, then send the same request again")
	}
	feed := Feed{Meta: p.newRow(c.Name, domain.ID)}
	s.putFeed(feed)
	for i, span := range order.Divide(len(p.Placement)) {
		id := uuid.NewSHA1(feed.ID, []byte(span.String()))
		s.putRange(Range{Meta: Meta{ID: id, Parent: feed.ID, CreatedAt: p.Now}, Span: span, Founders: p.Placement[i], Stores: p.Placement[i]})
	}
	return Effect{Result: NewResult("CREATE FEED", feed.View(), "created Feed %s", c.Name)}, nil
}

// holdsStores checks a placement again, since nodes may have changed after it was planned.
func (s State) holdsStores(placement [][]StoreID) bool {
	for _, stores := range placement {
		for _, store := range stores {
			if node, ok := s.Nodes.Get(store); !ok || node.Dropped {
				return false
			}
		}
	}
	return len(placement) > 0
}

func (s *State) dropFeed(name string) (Effect, error) {
	feed, err := s.Feed(name)
	if err != nil {
		return Effect{}, err
	}
	if writer, ok := first(s.Writers.Under(feed.ID)); ok {
		return Effect{}, notAllowed("Feed %s still has Writers", name).WithRemedy("drop them first, starting with DROP WRITER %s", writer.Name)
	}
	fence := &Fence{Feed: feed.ID}
	for _, r := range s.RangesOf(feed.ID) {
		r.Dropped = true
		s.putRange(r)
		fence.Ranges = append(fence.Ranges, r.ID)
	}
	feed.Dropped = true
	s.putFeed(feed)
	return Effect{Result: NewResult("DROP", feed.View(), "dropped Feed %s", name), Fence: fence}, nil
}
