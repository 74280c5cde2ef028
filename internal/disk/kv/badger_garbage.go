package kv

import (
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// A merge is worth its cost once this many rows have been deleted, which slow scans, or this many bytes.
const (
	mergeAfterRows  = 32 << 10
	mergeAfterBytes = 16 << 20
)

var garbageKey = []byte{0, 'g'}

// garbage is what has been deleted and may still be on disk. The bytes are those that Ops have told of.
type garbage struct{ rows, bytes uint64 }

func (g garbage) worthMerging() bool { return g.rows >= mergeAfterRows || g.bytes >= mergeAfterBytes }

// garbageCounter is stored with each commit that changes it, so a restart forgets no garbage.
type garbageCounter struct {
	garbage
	unsaved bool
	// grew is when it last did, and worthSince when a merge became worth its cost.
	grew, worthSince time.Time
}

func (t *garbageCounter) count(ops []Op) {
	before := t.garbage
	for _, op := range ops {
		if op.value == nil {
			t.rows++
		}
		t.bytes += op.frees
	}
	if t.garbage == before {
		return
	}
	t.unsaved = true
	t.grew = time.Now()
	if !before.worthMerging() {
		t.worthSince = t.grew
	}
}

// forget takes off what a merge has removed.
func (t *garbageCounter) forget(merged garbage) {
	t.rows -= merged.rows
	t.bytes -= merged.bytes
	t.unsaved = true
	t.worthSince = time.Now()
}

func (t *garbageCounter) save(txn *badger.Txn) error {
	if !t.unsaved {
		return nil
	}
	t.unsaved = false
	return apply(txn, Put(garbageKey, wire.Encoder{}.U64(t.rows).U64(t.bytes)))
}

func (e *badgerEngine) loadGarbage() error {
	view := View{e.Snapshot()}
	defer view.Close()
	row, err := view.Find(garbageKey)
	if row == nil {
		// An earlier release kept no count, so its tables may hold any amount.
		if e.tables.Stats().Bytes >= mergeAfterBytes {
			e.garbage.rows = mergeAfterRows
		}
		e.garbage.unsaved = true
		return err
	}
	d := wire.Decode(row)
	e.garbage.garbage = garbage{rows: d.U64(), bytes: d.U64()}
	return d.Finish()
}
