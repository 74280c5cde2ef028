package logstore

import (
	"cmp"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/disk/segment"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Where an entry's data is. A small one stays in its row, which saves a sync.
const (
	inRow     = 0
	inSegment = 1

	rowOverhead = 32
	maxInRow    = kv.InlineBytes - rowOverhead
	// A log that brings bulkBytes to one commit is worth that sync, and keeps only
	// entries under maxInBulkRow in their rows.
	bulkBytes, maxInBulkRow = 8 << 10, 256
)

// txn gathers groups of operations, and starts a new transaction only between groups.
type txn struct {
	db       *kv.JournaledDB
	segments *segment.Store
	using    map[replica.LogID]usage
	// entryBytes is how many bytes of entries each log has in the commit under way.
	entryBytes map[replica.LogID]int
	// watch is nil unless request ids are being swept.
	watch *requestWatch

	ops   []kv.Op
	bytes int
	err   error
}

// usage is the latest segment that a log has entries in, and the highest of them.
type usage struct {
	segment segment.ID
	index   uint64
}

// appendEntries adds the rows of entries to ops. cold says that no reader is expected to want them soon.
func (t *txn) appendEntries(ops []kv.Op, log replica.LogID, entries []*raftpb.Entry, cold bool) []kv.Op {
	usageAt := -1 // where in ops the usage row of the present segment is
	inRowBelow := maxInRow
	if t.entryBytes[log] >= bulkBytes {
		inRowBelow = maxInBulkRow
	}
	for _, e := range entries {
		key, data := entryKey(log, e.GetIndex()), e.GetData()
		row := make(wire.Encoder, 0, 2*rowOverhead).U64(e.GetTerm()).U8(uint8(e.GetType()))
		if len(data) < inRowBelow {
			ops = append(ops, kv.Put(key, slices.Grow(row, len(data)+rowOverhead).U8(inRow).Bytes(data)))
			continue
		}
		extent, err := t.segments.Append(data)
		t.err = cmp.Or(t.err, err)
		if cold {
			t.segments.MarkCold(extent)
		}
		used := t.using[log]
		if used.segment != extent.Segment {
			used = usage{segment: extent.Segment}
			usageAt = -1
		}
		used.index = max(used.index, e.GetIndex())
		t.using[log] = used
		if usageAt < 0 {
			usageAt = len(ops)
			ops = append(ops, kv.Op{})
		}
		ops[usageAt] = kv.Put(keyOf(usageRow, log).U64(uint64(used.segment)), wire.Encoder{}.U64(used.index))
		ops = append(ops, kv.Put(key, appendPosition(extent.Append(row.U8(inSegment)), endOf(e))))
	}
	return ops
}

// add stages operations that must be committed together.
func (t *txn) add(group ...kv.Op) {
	bytes := 0
	for _, op := range group {
		bytes += op.Weight()
	}
	if len(t.ops)+len(group) > kv.MaxCommitOps || t.bytes+bytes > kv.MaxCommitBytes {
		_ = t.finish() // the error stays
	}
	t.ops = append(t.ops, group...)
	t.bytes += bytes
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
