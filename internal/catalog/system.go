package catalog

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// SystemRanges is how many ranges keep the progress of Readers and Subscriptions.
const SystemRanges = 8

// SystemFeed is the nameless Feed whose ranges those are.
var SystemFeed = uuid.NewSHA1(uuid.Nil, []byte("progress"))

// SystemRange is the range that keeps a resource's progress.
func (s State) SystemRange(resource uuid.UUID) (Range, error) {
	for r := range s.Ranges.Under(SystemFeed) {
		if r.Span.Holds(order.WindowOf(resource[:])) {
			return r, nil
		}
	}
	return Range{}, errTooFewNodes()
}

// createSystemRanges makes the system ranges as soon as there are nodes for them.
func (s *State) createSystemRanges(now int64) {
	if _, founded := s.Feeds.Get(SystemFeed); founded || s.Nodes.Len() < Copies {
		return
	}
	stores := s.storesInService()
	placement := make([][]StoreID, SystemRanges)
	for i := range placement {
		for n := range Copies {
			placement[i] = append(placement[i], stores[(i+n)%len(stores)])
		}
	}
	feed := Feed{Meta: Meta{ID: SystemFeed, CreatedAt: now}}
	_ = s.placeFeed(feed, ForProgress, placement) // these stores are registered
}

func (s State) storesInService() (stores []StoreID) {
	for node := range s.Nodes.All() {
		stores = append(stores, node.ID)
	}
	return stores
}

// createJournal makes a nameless Feed of one range that never splits. The
// Proposal's command must be one that control plans a Placement for.
func (s *State) createJournal(p Proposal, id uuid.UUID) error {
	return s.placeFeed(Feed{Meta: Meta{ID: id, CreatedAt: p.Now}}, ForJournal, p.Placement[:min(len(p.Placement), 1)])
}

// dropJournal ends what createJournal made.
func (s *State) dropJournal(id uuid.UUID) *Fence {
	journal, _ := s.Feeds.Get(id)
	journal.Dropped = true
	put(s, &s.Feeds, journal)
	return s.dropRanges(id)
}

func errTooFewNodes() error {
	return api.Errorf(api.Unavailable, "this needs %d storage nodes that are registered and not draining", Copies).
		WithRemedy("start more storage nodes, then send the same request again")
}
