package replica

import (
	"errors"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
)

// thirdFounder is the third of a range's three founders, and has heard nothing yet.
func thirdFounder() (*Set, catalog.Range) {
	stores := []catalog.StoreID{{1}, {2}, {3}}
	row := catalog.Range{
		Meta: catalog.Meta{ID: uuid.UUID{9}}, Span: order.AllWindows(), Stores: stores, Founders: stores,
	}
	s := quietSet(stores[2])
	s.Restore(Saved{Descriptor: Descriptor{Range: row, ID: 3}, State: NewState(stores)})
	s.Observe(stores[0], Status{Live: true})
	s.Observe(stores[1], Status{Live: true})
	return s, row
}

func TestAFounderThatMissedItsSuccessorCanBeGivenItLater(t *testing.T) {
	s, parent := thirdFounder()
	successor := catalog.Successor(uuid.UUID{10}, parent.Span, parent.Stores, parent)
	s.assign(successor)
	heartbeat := func(to uint64) Message {
		m := &raftpb.Message{Type: raftpb.MsgHeartbeat.Enum(), To: &to}
		return Message{Peer: parent.Stores[0], Range: successor.ID, Raft: m}
	}
	require.Nil(t, s.addressee(heartbeat(3)), "a founder starts from its parent")
	require.NotNil(t, s.addressee(heartbeat(5)), "a new member waits for a snapshot")
}

func TestACopyStartsAgainIfANewOwnerHasNotCommittedAsFar(t *testing.T) {
	s, row := thirdFounder()
	fetchAfterHearing := func(owner, term, commit uint64) *Fetch {
		s.Receive(Message{Peer: row.Stores[owner-1], Range: row.ID, Raft: &raftpb.Message{
			Type: raftpb.MsgSnap.Enum(), From: &owner, To: new(uint64(3)), Term: &term,
		}, Point: Point{Index: commit, Term: 1}})
		return onlyFetch(t, s)
	}
	theirs := NewState(row.Stores)
	theirs.Applied, theirs.Cut.Index = 100, 50
	snapshot := &Snapshot{State: theirs.Encode(), Terms: []TermStart{{Index: 1, Term: 1}}}
	s.Fetched(fetchAfterHearing(1, 1, 100), Fetched{Snapshot: snapshot}, nil)
	refusal := errors.New("no replica has applied that far")
	s.Fetched(onlyFetch(t, s), Fetched{}, refusal)

	resumed := fetchAfterHearing(2, 2, 95)
	require.EqualValues(t, 51, resumed.From, "one failure does not waste the copy")
	s.Fetched(resumed, Fetched{}, refusal)
	require.EqualValues(t, 95, fetchAfterHearing(2, 2, 95).Through)
}

func onlyFetch(t *testing.T, s *Set) *Fetch {
	effects := s.Drain()
	require.NoError(t, effects.Fault)
	require.Len(t, effects.Fetches, 1)
	return effects.Fetches[0]
}
