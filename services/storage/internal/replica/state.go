package replica

import (
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// NewState is that of an empty log.
func NewState(founders []catalog.StoreID) State {
	s := State{
		Conf:   raftpb.EnsureConfState(&raftpb.ConfState{}),
		Stores: map[ID]catalog.StoreID{},
		Dedup:  dedup.NewState(),
	}
	for i, store := range founders {
		s.Conf.Voters = append(s.Conf.Voters, uint64(i+1))
		s.Stores[ID(i+1)] = store
	}
	return s
}

func (s *State) apply(raw *raftpb.Entry, e entry.Entry) {
	s.Applied = raw.GetIndex()
	s.Dedup.Apply(e)
	switch {
	case e.Kind.HasRecords():
		if s.kept().Records == 0 {
			s.Cut.Next = e.Stamp
		}
		s.Head.Index = s.Applied
		s.Head.Last = e.Records().End().Stamp
		s.Taken = e.After()
	case e.Kind == entry.Seal:
		s.Head.Sealed = true
	case e.Kind == entry.Ceiling:
		s.Ceiling = max(s.Ceiling, e.Stamp)
	case e.Kind == entry.Reshape:
		// Once the range has ended, all that its successors start from stays as it is.
		if cut := e.Change.Expire; cut != nil && !s.ended() {
			s.Head.Expired = max(s.Head.Expired, cut.Through)
			s.Ceiling = max(s.Ceiling, cut.Through)
		}
		s.Shape.apply(e.Change)
	}
}

func (s *Shape) apply(c *entry.Change) {
	switch {
	case c.Succeed != nil:
		s.Successors = c.Succeed
		s.Offer = nil
	case c.Offer != nil:
		s.Offer = c.Offer
	case c.Decline != uuid.Nil:
		s.Declined = append(slices.Clip(s.Declined), c.Decline) // an Owner's copy of the Shape shares the slice
		if s.Offer != nil && s.Offer.ID == c.Decline {
			s.Offer = nil
		}
	case c.Expire != nil:
		through := max(s.Cut.Through, c.Expire.Through)
		if c.Expire.Index > s.Cut.Index {
			s.Cut = *c.Expire
		}
		s.Cut.Through = through
	default:
		s.Settled = max(s.Settled, c.Settle)
	}
}

func (s *Shape) ended() bool { return s.Successors != nil }

func (s *State) kept() entry.Totals { return s.Taken.Less(s.Cut.Gone) }

func (h Head) message() storagerpc.Head {
	return storagerpc.Head{Index: h.Index, Last: h.Last, Expired: h.Expired, Sealed: h.Sealed}
}
