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

const (
	// chunkEntries always fit one transaction, even if all are stored inline.
	chunkEntries = disk.MaxCommitBytes / disk.InlineBytes / 2
	// arenaBytes are reused to lay out entries, to spare the garbage collector.
	arenaBytes = 8 << 20
)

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
			garbage(keyOf(entryRow, w.Range)), garbage(keyOf(requestRow, w.Feed)))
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
		ops = append(ops, s.txn.entry(w.Range, e))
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
		s.txn.add(s.txn.entry(rng, e))
	}
	return s.txn.finish()
}

// txn gathers groups of operations, and starts a new transaction only between groups.
type txn struct {
	db    *disk.DB
	ops   []disk.Op
	bytes int
	arena []byte
	err   error
}

func (t *txn) entry(rng uuid.UUID, e *raftpb.Entry) disk.Op {
	size := entryHeaderBytes + len(e.GetData()) + disk.ChecksumBytes
	if t.arena == nil {
		t.arena = make([]byte, 0, arenaBytes)
	}
	var row wire.Encoder
	if used := len(t.arena); used+size <= cap(t.arena) {
		t.arena = t.arena[:used+size]
		row = t.arena[used : used : used+size]
	} else {
		row = make([]byte, 0, size)
	}
	return disk.Put(entryKey(rng, e.GetIndex()), row.U64(e.GetTerm()).U8(uint8(e.GetType())).Bytes(e.GetData()))
}

func (t *txn) add(group ...disk.Op) {
	bytes := 0
	for _, op := range group {
		bytes += op.Weight()
	}
	if len(t.ops)+len(group) > disk.MaxCommitOps || t.bytes+bytes > disk.MaxCommitBytes {
		t.flush()
	}
	t.ops, t.bytes = append(t.ops, group...), t.bytes+bytes
}

func (t *txn) flush() {
	if t.err == nil && len(t.ops) > 0 {
		t.err = t.db.Commit(t.ops)
	}
	clear(t.ops)
	t.ops, t.bytes = t.ops[:0], 0
}

// finish commits the rest. An error stays: nothing is written after it.
func (t *txn) finish() error {
	t.flush()
	t.arena = t.arena[:0]
	return t.err
}
