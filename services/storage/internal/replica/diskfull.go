package replica

import "go.etcd.io/raft/v3/raftpb"

// canAppend reports whether the disk takes the entries that an owner has sent.
//
// Disks that fill at a stroke can leave records in the owner's log that too few nodes have room to commit. Whatever
// follows would wait behind them: a new owner's first entry, the ceiling that a read needs, a fence. So those records
// are stored after all. They are few, since an owner takes no more while most of its voters lack room.
func (r *replica) canAppend(m *raftpb.Message) bool {
	entries := m.GetEntries()
	if r.set.canStore(entries) {
		return true
	}
	if r.set.writingBytes > r.set.Limits.WritingBytes {
		return false
	}
	uncommitted := entries[len(entries)-1].GetIndex() > m.GetCommit()
	hasRoom := func(id ID) bool { return r.statusOf(id).Live && r.statusOf(id).Space != SpaceExhausted }
	return uncommitted && !r.majority(hasRoom)
}
