package catalog

import (
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Phase says whether a Feed still takes records.
type Phase string

// A Feed goes through the phases in this order. It is Sealing from SEAL FEED
// until every range has committed the seal, since only then is its end known.
const (
	Open    Phase = ""
	Sealing Phase = "sealing"
	Sealed  Phase = "sealed"
)

// SealEnd is where storage says that a Sealing Feed has ended.
type SealEnd struct {
	Feed uuid.UUID  `json:"feed"`
	Last api.Cursor `json:"last,omitempty"`
}

func (s *State) sealFeed(_ Proposal, c api.SealFeed) (Effect, error) {
	feed, err := s.Feed(c.Feed)
	if err != nil {
		return Effect{}, err
	}
	if feed.Phase == Open {
		feed.Phase = Sealing
		put(s, &s.Feeds, feed)
	}
	return Effect{Result: feed.SealResult(), Fence: &Fence{Feed: feed.ID, Seal: true}}, nil
}

// FinishSeal returns the State in which the Feed is Sealed.
func FinishSeal(s State, e SealEnd) State {
	if feed, _ := s.Feeds.Get(e.Feed); feed.Phase == Sealing {
		feed.Phase = Sealed
		feed.Last = e.Last
		put(&s, &s.Feeds, feed)
	}
	return s
}

// SealResult answers SEAL FEED.
func (f Feed) SealResult() api.Result {
	if f.Last != "" {
		return NewResult("SEAL FEED", f.View(), "sealed Feed %s at Cursor %s", f.Name, f.Last)
	}
	return NewResult("SEAL FEED", f.View(), "sealed Feed %s", f.Name)
}
