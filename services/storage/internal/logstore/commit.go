package logstore

import (
	"encoding/json"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// chunkEntries always fit one transaction, even if all are stored inline.
const chunkEntries = kv.MaxCommitBytes / kv.InlineBytes / 2

// Commit syncs the Writes of all ranges, in one transaction if they fit. If not,
// each transaction still leaves every replica whole.
func (s *Store) Commit(writes []replica.Write) error {
	defer clear(s.txn.entryBytes)
	for _, w := range writes {
		for _, e := range w.Entries {
			s.txn.entryBytes[w.Log] += len(e.GetData())
		}
	}
	for _, w := range writes {
		switch {
		case w.Lineage != nil || w.Seen != nil:
			s.stageHistory(w)
		case w.Forget:
			s.txn.add(kv.Delete(keyOf(descriptorRow, w.Range)), markGarbage(keyOf(requestRow, w.Feed)))
		case w.Descriptor != nil && w.Descriptor.Gone:
			s.stageRemoval(w)
		default:
			s.stage(w)
		}
	}
	if len(writes) > 0 {
		s.txn.add(putVersion(writes[len(writes)-1].Version))
	}
	return s.txn.finish()
}

// stageRemoval leaves only a replica's descriptor. Its entries may be many, so they are left for Sweep.
func (s *Store) stageRemoval(w replica.Write) {
	s.txn.add(
		putDescriptor(w.Descriptor),
		kv.Delete(keyOf(boundsRow, w.Log)),
		kv.Delete(keyOf(termsRow, w.Log)),
		kv.Delete(keyOf(checkpointRow, w.Log)),
		markGarbage(keyOf(entryRow, w.Log)),
		markGarbage(keyOf(usageRow, w.Log)),
		markDeparture(w.Feed, w.Log),
	)
	delete(s.txn.using, w.Log)
}

// stage adds a replica's Write. A crash may come between any two transactions, so the request ids go ahead of the
// checkpoint, and each chunk of a long Write has Bounds that end with that chunk.
func (s *Store) stage(w replica.Write) {
	for _, request := range w.Requests {
		s.txn.putRequest(w.Feed, request)
	}
	s.stageUnordered(w.Log, w.Copies)
	for len(w.Entries) > chunkEntries {
		head := w
		head.Entries, w.Entries = w.Entries[:chunkEntries], w.Entries[chunkEntries:]
		head.Bounds.Last = head.Entries[chunkEntries-1].GetIndex()
		head.Bounds.Commit = min(head.Bounds.Commit, head.Bounds.Last)
		head.Checkpoint, head.Cut = nil, nil
		s.txn.add(s.rowsOf(head)...)
	}
	s.txn.add(s.rowsOf(w)...)
}

func (s *Store) rowsOf(w replica.Write) []kv.Op {
	ops := make([]kv.Op, 0, len(w.Entries)+2)
	ops = s.txn.appendEntries(ops, w.Log, w.Entries, !w.Owned)
	ops = append(ops, kv.Put(keyOf(boundsRow, w.Log), encodeBounds(w.Bounds)))
	if w.Terms != nil {
		ops = append(ops, kv.Put(keyOf(termsRow, w.Log), encodeTerms(w.Terms)))
	}
	if len(w.Checkpoint) >= kv.InlineBytes {
		s.checkpointed.Add(int64(len(w.Checkpoint)))
	}
	if w.Checkpoint != nil {
		ops = append(ops, kv.Put(keyOf(checkpointRow, w.Log), slices.Clip(w.Checkpoint)))
	}
	if w.Cut != nil {
		ops = append(ops, kv.Put(keyOf(cutRow, w.Log), wire.Encoder{}.U64(w.Cut.Index)))
	}
	if w.Cut != nil && w.Cut.Through > 0 {
		ops = append(ops, kv.Put(keyOf(expiredRow, w.Feed), wire.Encoder{}.U64(uint64(w.Cut.Through))))
	}
	if w.Descriptor != nil {
		s.txn.watch.noteReplica(w.Feed)
		ops = append(ops, putDescriptor(w.Descriptor))
	}
	return ops
}

func putDescriptor(d *replica.Descriptor) kv.Op {
	row, _ := json.Marshal(d) // plain data always encodes
	return kv.Put(keyOf(descriptorRow, d.Range.ID), row)
}

// stageUnordered stores entries that need not share a transaction with anything.
func (s *Store) stageUnordered(log replica.LogID, entries []*raftpb.Entry) {
	for chunk := range slices.Chunk(entries, chunkEntries) {
		s.txn.add(s.txn.appendEntries(nil, log, chunk, true)...)
	}
}

// Repair stores committed entries again, in place of damaged copies.
func (s *Store) Repair(log replica.LogID, entries []*raftpb.Entry) error {
	s.stageUnordered(log, entries)
	return s.txn.finish()
}
