package logstore

import (
	"cmp"
	"fmt"

	"github.com/google/uuid"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/wire"
)

// Where an entry's data is. A small one stays in its row, which saves a sync.
const (
	inRow     = 0
	inSegment = 1

	rowOverhead = 32
	maxInRow    = disk.InlineBytes - rowOverhead
)

// txn gathers groups of operations, and starts a new transaction only between groups.
type txn struct {
	db       *disk.DB
	segments *disk.Segments
	// lastUsed saves writing a usage row with every entry.
	lastUsed map[uuid.UUID]disk.Segment

	ops   []disk.Op
	bytes int
	err   error
}

func (t *txn) appendEntry(ops []disk.Op, rng uuid.UUID, e *raftpb.Entry) []disk.Op {
	key, data := entryKey(rng, e.GetIndex()), e.GetData()
	row := make(wire.Encoder, 0, rowOverhead+min(len(data), maxInRow)).U64(e.GetTerm()).U8(uint8(e.GetType()))
	if len(data) < maxInRow {
		return append(ops, disk.Put(key, row.U8(inRow).Bytes(data)))
	}
	extent, err := t.segments.Append(data)
	if t.err = cmp.Or(t.err, err); t.lastUsed[rng] != extent.Segment {
		t.lastUsed[rng] = extent.Segment
		ops = append(ops, disk.Put(keyOf(usageRow, rng).U64(uint64(extent.Segment)), nil))
	}
	return append(ops, disk.Put(key, extent.Append(row.U8(inSegment))))
}

func (t *txn) add(group ...disk.Op) {
	bytes := 0
	for _, op := range group {
		bytes += op.Weight()
	}
	if len(t.ops)+len(group) > disk.MaxCommitOps || t.bytes+bytes > disk.MaxCommitBytes {
		_ = t.finish() // the error stays
	}
	t.ops, t.bytes = append(t.ops, group...), t.bytes+bytes
}

// finish commits what has been added. After an error nothing more is ever written.
func (t *txn) finish() error {
	if t.err == nil && len(t.ops) > 0 {
		if err := t.segments.Sync(); err != nil {
			t.err = fmt.Errorf("syncing a segment: %w", err)
		} else {
			t.err = t.db.Commit(t.ops)
		}
	}
	if t.err != nil {
		t.db.Fail(t.err)
	}
	clear(t.ops)
	t.ops, t.bytes = t.ops[:0], 0
	return t.err
}
