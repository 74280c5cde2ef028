package replica

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
)

// tickWithFollowers ticks a Set whose peers agree to everything, but never act on a handover.
func tickWithFollowers(t *testing.T, s *Set, ticks int) {
	answers := map[raftpb.MessageType]raftpb.MessageType{
		raftpb.MsgPreVote: raftpb.MsgPreVoteResp, raftpb.MsgVote: raftpb.MsgVoteResp,
		raftpb.MsgApp: raftpb.MsgAppResp, raftpb.MsgHeartbeat: raftpb.MsgHeartbeatResp,
	}
	for range ticks {
		s.Tick()
		for effects := s.Drain(); len(effects.Writes)+len(effects.Messages) > 0; effects = s.Drain() {
			require.NoError(t, effects.Fault)
			s.Written(len(effects.Writes))
			for _, sent := range effects.Messages {
				m := sent.Raft
				if answer, ok := answers[m.GetType()]; ok {
					s.Receive(Message{Peer: sent.Peer, Range: sent.Range, Raft: &raftpb.Message{
						Type: answer.Enum(), From: m.To, To: m.From, Term: m.Term, Context: m.Context,
						Index: new(m.GetIndex() + uint64(len(m.GetEntries()))),
					}})
				}
			}
		}
	}
}

func TestAnOwnerDoesNotSleepThroughAHandoverThatFailed(t *testing.T) {
	s, row := thirdFounder()
	tickWithFollowers(t, s, quorumTicks)
	owner, err := s.Owner(row.ID)
	require.NoError(t, err)
	s.Observe(s.Store, Status{Live: true, Leaving: true})
	s.Observe(s.Store, Status{Live: true})
	fence := func() (err error) {
		owner.Fence(storagerpc.Fence{Floor: 1}, func(_ rpc.Nothing, answer error) { err = answer })
		return err
	}
	require.ErrorContains(t, fence(), "changing owner")

	tickWithFollowers(t, s, 2*quorumTicks)
	require.NoError(t, fence())
}

func TestAnOwnerStepsDownForAFollowerThatHasForgottenWhatItAcknowledged(t *testing.T) {
	s, row := thirdFounder()
	tickWithFollowers(t, s, quorumTicks)
	term := s.byRange[row.ID].term
	object := func(term uint64) error {
		objection := &Conflict{From: 1, To: 3, Term: term, Forgot: true}
		s.Receive(Message{Peer: row.Stores[0], Range: row.ID, Conflict: objection})
		s.Drain()
		_, err := s.Owner(row.ID)
		return err
	}
	require.NoError(t, object(term-1), "an objection to an earlier owner is out of date")
	require.ErrorContains(t, object(term), "choosing an owner")
}

func TestACandidateAsksForVotesOnlyOnceItsOwnIsStored(t *testing.T) {
	s, row := thirdFounder()
	asks := func(effects Effects) bool {
		return slices.ContainsFunc(effects.Messages, func(m Message) bool { return m.Raft.GetType() == raftpb.MsgVote })
	}
	require.NoError(t, s.byRange[row.ID].raft.Campaign())
	s.Receive(Message{Peer: row.Stores[0], Range: row.ID, Raft: &raftpb.Message{
		Type: raftpb.MsgPreVoteResp.Enum(), From: new(uint64(1)), To: new(uint64(3)), Term: new(uint64(1)),
	}})
	effects := s.Drain()
	require.False(t, asks(effects))
	s.Written(len(effects.Writes))
	require.True(t, asks(s.Drain()))
}
