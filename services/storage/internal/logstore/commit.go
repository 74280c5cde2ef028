package logstore

import (
	"encoding/json"
	"slices"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// chunkEntries always fit one transaction, even if all are stored inline.
const chunkEntries = disk.MaxCommitBytes / disk.InlineBytes / 2

// Commit syncs the Writes of all ranges, in one transaction if they fit. If not,
// each transaction still leaves every replica whole.
func (s *Store) Commit(writes []replica.Write) error {
	for _, w := range writes {
		s.stage(w)
	}
	return s.txn.finish()
}

func (s *Store) stage(w replica.Write) {
	if w.Destroy {
		s.txn.add(
			disk.Delete(keyOf(descriptorRow, w.Range)), disk.Delete(keyOf(boundsRow, w.Range)),
			disk.Delete(keyOf(termsRow, w.Range)), disk.Delete(keyOf(checkpointRow, w.Range)),
			garbage(keyOf(entryRow, w.Range)), garbage(keyOf(usageRow, w.Range)), garbage(keyOf(requestRow, w.Feed)))
		delete(s.txn.lastUsed, w.Range)
		return
	}
	for _, request := range w.Requests {
		row := make(wire.Encoder, 0, 21).U64(request.Fingerprint).U64(uint64(request.Position.Stamp)).U8(uint8(request.Position.Window))
		s.txn.add(disk.Put(requestKey(w.Feed, request.ID), row))
	}
	for len(w.Entries) > chunkEntries {
		head := w
		head.Entries, w.Entries = w.Entries[:chunkEntries], w.Entries[chunkEntries:]
		head.Bounds.Last = head.Entries[chunkEntries-1].GetIndex()
		head.Bounds.Commit, head.Checkpoint = min(head.Bounds.Commit, head.Bounds.Last), nil
		s.txn.add(s.rowsOf(head)...)
	}
	s.txn.add(s.rowsOf(w)...)
}

func (s *Store) rowsOf(w replica.Write) []disk.Op {
	ops := make([]disk.Op, 0, len(w.Entries)+1)
	for _, e := range w.Entries {
		ops = s.txn.appendEntry(ops, w.Range, e)
	}
	bounds := make(wire.Encoder, 0, 36).U64(w.Bounds.Term).U64(w.Bounds.Vote).U64(w.Bounds.Commit).U64(w.Bounds.Last)
	ops = append(ops, disk.Put(keyOf(boundsRow, w.Range), bounds))
	if w.Terms != nil {
		terms := wire.Encoder{}.Count(len(w.Terms))
		for _, start := range w.Terms {
			terms = terms.Uvarint(start.Index).Uvarint(start.Term)
		}
		ops = append(ops, disk.Put(keyOf(termsRow, w.Range), terms))
	}
	if w.Checkpoint != nil {
		ops = append(ops, disk.Put(keyOf(checkpointRow, w.Range), slices.Clip(w.Checkpoint)))
	}
	if w.Descriptor != nil {
		descriptor, _ := json.Marshal(w.Descriptor) // plain data always encodes
		ops = append(ops, disk.Put(keyOf(descriptorRow, w.Range), descriptor))
	}
	return ops
}

// Mend stores committed entries again, in place of damaged copies.
func (s *Store) Mend(rng uuid.UUID, entries []*raftpb.Entry) error {
	for _, e := range entries {
		s.txn.add(s.txn.appendEntry(nil, rng, e)...)
	}
	return s.txn.finish()
}
