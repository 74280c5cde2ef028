package replica

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

// coalesceAppends makes one message of the appends that follow one another to a follower. Raft
// sends one for each proposal, and each would get an answer of its own.
func coalesceAppends(messages []*raftpb.Message) []*raftpb.Message {
	type open struct {
		*raftpb.Message
		bytes int
	}
	joined, last := messages[:0], map[uint64]open{}
	for _, m := range messages {
		before, bytes := last[m.GetTo()], sizeOf(m.GetEntries())
		if before.bytes+bytes <= maxMessageBytes && continues(before.Message, m) {
			before.Entries, before.Commit = append(before.Entries, m.GetEntries()...), m.Commit
			last[m.GetTo()] = open{before.Message, before.bytes + bytes}
			continue
		}
		m.Entries = slices.Clip(m.Entries) // they are part of Raft's own log
		joined, last[m.GetTo()] = append(joined, m), open{m, bytes}
	}
	return joined
}

func continues(before, m *raftpb.Message) bool {
	return before.GetType() == raftpb.MsgApp && m.GetType() == raftpb.MsgApp && before.GetTerm() == m.GetTerm() &&
		len(before.GetEntries()) > 0 && len(m.GetEntries()) > 0 && before.GetIndex()+uint64(len(before.GetEntries())) == m.GetIndex()
}

// canSkipCommitNotice reports whether a message only tells a follower that records or progress are
// committed. The next append or heartbeat says so too, and this one and its answer would
// double the messages of a lone append.
func (r *replica) canSkipCommitNotice(m *raftpb.Message) bool {
	if m.GetType() != raftpb.MsgApp || len(m.GetEntries()) > 0 || r.owner() == nil || r.leading.probing {
		return false
	}
	committed := r.log.cached(m.GetCommit())
	return committed != nil && entry.IsRoutine(committed)
}
