package replica

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// coalesceAppends makes one message of the appends that follow one another to a follower. Raft
// sends one for each proposal, and each would get an answer of its own.
func coalesceAppends(messages []*raftpb.Message) []*raftpb.Message {
	type sized struct {
		*raftpb.Message
		bytes int
	}
	coalesced := messages[:0]
	lastTo := map[uint64]sized{}
	for _, m := range messages {
		before := lastTo[m.GetTo()]
		bytes := sizeOf(m.GetEntries())
		if before.bytes+bytes <= maxMessageBytes && continues(before.Message, m) {
			before.Entries = append(before.Entries, m.GetEntries()...)
			before.Commit = m.Commit
			lastTo[m.GetTo()] = sized{before.Message, before.bytes + bytes}
			continue
		}
		m.Entries = slices.Clip(m.Entries) // they are part of Raft's own log, which an append must not overwrite
		coalesced = append(coalesced, m)
		lastTo[m.GetTo()] = sized{m, bytes}
	}
	return coalesced
}

// continues reports whether both are appends of one term, and m's entries begin where those of before end.
func continues(before, m *raftpb.Message) bool {
	if !carriesEntries(before) || !carriesEntries(m) || before.GetTerm() != m.GetTerm() {
		return false
	}
	return before.GetIndex()+uint64(len(before.GetEntries())) == m.GetIndex()
}

func carriesEntries(m *raftpb.Message) bool {
	return m.GetType() == raftpb.MsgApp && len(m.GetEntries()) > 0
}

// canSkipCommitNotice reports whether a message only tells a follower that records or progress are committed. The
// next append or heartbeat says so too, and this one and its answer would double the messages of a lone append.
//
// Raft also sends an empty append to find where a follower's log ends. Skipping that would stall the follower, so
// nothing is skipped while the owner is probing.
func (r *replica) canSkipCommitNotice(m *raftpb.Message) bool {
	isEmptyAppend := m.GetType() == raftpb.MsgApp && len(m.GetEntries()) == 0
	if !isEmptyAppend || r.owner() == nil || r.leading.probing {
		return false
	}
	committed := r.log.cached(m.GetCommit())
	return committed != nil && entry.IsRoutine(committed)
}
