package replica

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

type version = catalog.StoreVersion

func TestALineageCoversOnlyWhatItsStoreHasBeenThrough(t *testing.T) {
	var l Lineage
	l, _ = l.begin(version{}, 100)
	l, now := l.begin(version{Run: 100, Writes: 7}, 50)
	require.EqualValues(t, 101, now.Run, "a clock that has gone back does not repeat a run")
	now.Writes = 1000
	for seen, covered := range map[version]bool{
		{}:                       true,
		{Run: 100, Writes: 7}:    true,
		{Run: 100, Writes: 8}:    false, // though the store has since written more than that
		{Run: 101, Writes: 1000}: true,
		{Run: 101, Writes: 1001}: false,
		{Run: 150, Writes: 1}:    false,
		{Run: 60, Writes: 1}:     false, // from before this copy was first run by a release that keeps runs
	} {
		require.Equal(t, covered, l.covers(now, seen), "%+v", seen)
	}

	l.Missed = version{Run: 150, Writes: 1}
	l, now = l.Accepted(120).begin(now, 120)
	require.True(t, l.covers(now, version{Run: 150, Writes: 9}))
	require.False(t, l.covers(now, version{Run: now.Run, Writes: 1}), "it can go back again")

	for range 2 * maxRuns {
		l, now = l.begin(now, 0)
	}
	require.Len(t, l.Runs, maxRuns)
	require.True(t, l.covers(now, version{Run: 200}), "a run that has left the list is not held against the store")
}

// restarted is thirdFounder after a start, with both of its peers live. votes asks it for the first one's pre-vote.
func restarted(history StoreHistory) (s *Set, peers []catalog.StoreID, votes func() bool) {
	s, row := thirdFounder()
	s.Begin(history, row.Stores[:2], 200)
	s.refreshStatuses()
	return s, row.Stores[:2], func() bool {
		s.Receive(Message{Peer: row.Stores[0], Range: row.ID, Raft: &raftpb.Message{
			Type: raftpb.MsgPreVote.Enum(), From: new(uint64(1)), To: new(uint64(3)), Term: new(uint64(1)),
		}})
		effects := s.Drain()
		s.Written(len(effects.Writes))
		for _, m := range append(effects.Messages, s.Drain().Messages...) {
			if m.Raft.GetType() == raftpb.MsgPreVoteResp && !m.Raft.GetReject() {
				return true
			}
		}
		return false
	}
}

func TestAStoreVotesOnlyAfterItsWitnessesHaveHadTheirSay(t *testing.T) {
	last, further := version{Run: 100, Writes: 5}, version{Run: 100, Writes: 6}
	for name, c := range map[string]struct {
		// peer and control are what the second peer and control have seen. They are nil for one that says nothing.
		peer, control *version
		ticks         int
		votes         bool
	}{
		"all agree":                {peer: &last, control: &last, votes: true},
		"control is slow":          {peer: &last, ticks: waitForRestTicks - 1},
		"control is dead":          {peer: &last, ticks: waitForRestTicks, votes: true},
		"one is slow":              {ticks: maxWitnessWaitTicks - 1},
		"one is dead":              {ticks: maxWitnessWaitTicks, votes: true},
		"control agrees":           {control: &last, ticks: waitForRestTicks, votes: true},
		"one has seen it further":  {peer: &further, ticks: maxWitnessWaitTicks},
		"control has seen further": {control: &further, ticks: maxWitnessWaitTicks},
	} {
		s, peers, votes := restarted(StoreHistory{Version: last})
		s.Witness(peers[0], last)
		if c.peer != nil {
			s.Witness(peers[1], *c.peer)
		}
		if c.control != nil {
			s.WitnessByControl(*c.control)
		}
		for range c.ticks {
			s.Tick()
		}
		require.Equal(t, c.votes, votes(), name)
	}
}

func TestAnOldCopyStaysOneAfterARestartAndKeepsItsDataUntilItIsRemovable(t *testing.T) {
	s, peers, _ := restarted(StoreHistory{Version: version{Run: 100}})
	s.Witness(peers[0], version{Run: 150})
	var stored StoreHistory
	for _, w := range s.Drain().Writes {
		if w.Lineage != nil {
			stored = StoreHistory{Lineage: *w.Lineage, Version: w.Version}
		}
	}

	s, _, votes := restarted(stored)
	s.Witness(peers[0], version{})
	s.Witness(peers[1], version{})
	require.False(t, votes())
	require.Equal(t, Divergence{OldCopy: true}, s.Divergence())
	s.Receive(Message{Peer: peers[0], Range: s.Ranges()[0], RemovalCheck: &RemovalCheck{Granted: true}})
	require.Equal(t, Divergence{OldCopy: true, Replaceable: true}, s.Divergence())
}

func TestAVersionIsShownOnlyOnceItIsSynced(t *testing.T) {
	s := quietSet(catalog.StoreID{1})
	s.Begin(StoreHistory{Version: version{Run: 100, Writes: 5}}, nil, 200)
	require.Equal(t, version{Run: 100, Writes: 5}, s.Version())
	s.Written(len(s.Drain().Writes))
	require.Equal(t, version{Run: 200, Writes: 1}, s.Version())

	s.See(catalog.StoreID{2}, version{Run: 1})
	for range saveSeenTicks {
		s.Tick()
	}
	writes := s.Drain().Writes
	require.Equal(t, map[catalog.StoreID]version{{2}: {Run: 1}}, writes[0].Seen)
	s.Written(len(writes))
	require.Equal(t, version{Run: 200, Writes: 1}, s.Version(), "or idle nodes would keep each other writing")
	require.True(t, s.Asleep())
}

func TestAnAcceptedCopyTellsItsOwnerWhatItLacks(t *testing.T) {
	last := version{Run: 100, Writes: 5}
	for accepted, lineage := range map[bool]Lineage{false: {}, true: Lineage{Missed: version{Run: 150}}.Accepted(190)} {
		s, peers, _ := restarted(StoreHistory{Lineage: lineage, Version: last})
		s.Witness(peers[0], last)
		s.Witness(peers[1], last)
		s.WitnessByControl(last)
		s.Drain()
		s.Receive(Message{Peer: peers[0], Range: s.Ranges()[0], Raft: &raftpb.Message{
			Type: raftpb.MsgHeartbeat.Enum(), From: new(uint64(1)), To: new(uint64(3)), Term: new(uint64(1)),
			Commit: new(uint64(9)),
		}})
		objected := slices.ContainsFunc(s.Drain().Messages, func(m Message) bool {
			return m.Conflict != nil && m.Conflict.Forgot
		})
		require.Equal(t, accepted, objected)
		require.Equal(t, !accepted, s.IsOldCopy())
	}
}

func TestAnOldCopyWhoseReplicasWereMovingAwayIsFoundOut(t *testing.T) {
	s, peers, _ := restarted(StoreHistory{Version: version{Run: 100}})
	s.all[0].Range.Stores = peers
	s.Witness(peers[0], version{Run: 150})
	require.True(t, s.IsOldCopy())
}

func TestAFollowerDropsAnotherOwnersUseOfATermUnlessItIsCommitted(t *testing.T) {
	for committed, wantTag := range map[uint64]uint64{0: 22, 1: 11} {
		s, row := thirdFounder()
		appendFrom := func(owner, term, commit, tag uint64) {
			s.Receive(Message{Peer: row.Stores[owner-1], Range: row.ID, Raft: &raftpb.Message{
				Type: raftpb.MsgApp.Enum(), From: &owner, To: new(uint64(3)), Term: &term, Commit: &commit,
				Entries: []*raftpb.Entry{{Index: new(uint64(1)), Term: new(uint64(1)), Data: entry.Election(tag)}},
			}})
			s.Written(len(s.Drain().Writes))
		}
		appendFrom(1, 1, committed, 11)
		s.byRange[row.ID].hearOwner(2, 2)
		s.Written(len(s.Drain().Writes))
		for range 2 {
			appendFrom(2, 2, 0, 22)
		}
		require.Equal(t, wantTag, s.byRange[row.ID].log.pointAt(1).Tag)
	}
}

func TestACatchUpKeepsNoEntryOfAnotherOwnersUseOfATerm(t *testing.T) {
	s, row := thirdFounder()
	election := func(tag uint64) []*raftpb.Entry {
		return []*raftpb.Entry{{Index: new(uint64(1)), Term: new(uint64(1)), Data: entry.Election(tag)}}
	}
	r := s.byRange[row.ID]
	first := r.messageFrom(1, raftpb.MsgApp, 1)
	first.Entries = election(11)
	s.Receive(Message{Peer: row.Stores[0], Range: row.ID, Raft: first})
	s.Written(len(s.Drain().Writes))

	goal := Point{Index: 1, Term: 1, Tag: 22}
	s.Receive(Message{Peer: row.Stores[1], Range: row.ID, Raft: r.messageFrom(2, raftpb.MsgSnap, 2), Point: goal})
	for effects := s.Drain(); len(effects.Writes)+len(effects.Fetches) > 0; effects = s.Drain() {
		s.Written(len(effects.Writes))
		for _, f := range effects.Fetches {
			s.Fetched(f, Fetched{Entries: election(22)}, nil)
		}
	}
	require.Equal(t, goal, r.log.pointAt(r.log.Commit))
}
