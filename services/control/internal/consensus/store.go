package consensus

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"

	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
)

// store is Raft's log, term and vote in a kv.DB, which, unlike the stock store,
// notices a flipped bit or a lost commit.
//
//	l index    u64 term | u8 type | blob extensions | data
//	b          u64 first index | u64 last index
//	s name     a value of Raft's own
//	w          u64 number of the last counted write
//	r          the runs in which those writes were made, as JSON
//	p          how far each peer has been seen, as JSON
//	a          the last point of its history that a leader has agreed to, as JSON
type store struct {
	db     *kv.DB
	tracer tracing.Tracer
	// failed is told of damage or a failed sync, which Raft would only log.
	failed func(error)

	// run is new at each opening.
	run   uuid.UUID
	marks marks
	// hasGarbage says that there may be space to give back.
	hasGarbage atomic.Bool
	// deletedBytes counts the entries that have been deleted since the last merge.
	deletedBytes atomic.Int64

	writing sync.Mutex
	// writingSince is set while writing is held.
	writingSince atomic.Pointer[time.Time]

	mu          sync.Mutex
	first, last uint64
}

// stuckAfter this long in one write, the disk counts as hung.
const stuckAfter = 4 * time.Second

var boundsKey = []byte{'b'}

func logKey(index uint64) []byte   { return wire.Encoder{'l'}.U64(index) }
func stableKey(name []byte) []byte { return wire.Encoder{'s'}.Bytes(name) }

// openStore reads the whole log once, so that damage is found before a vote is cast.
func openStore(db *kv.DB, tracer tracing.Tracer, failed func(error)) (*store, error) {
	bounds, err := db.Find(boundsKey)
	if err != nil {
		return nil, err
	}
	d := wire.Decode(bounds)
	s := &store{db: db, tracer: tracer, first: d.U64(), last: d.U64(), failed: func(error) {}}
	for index := max(s.first, 1); index <= s.last; index++ {
		var entry raft.Log
		if err := s.GetLog(index, &entry); err != nil {
			return nil, err
		}
		if entry.Type == raft.LogCommand {
			if _, err := command.ParseEntry(entry.Data); err != nil {
				return nil, fmt.Errorf("entry %d: %w", index, err)
			}
		}
	}
	if err := s.marks.load(db); err != nil {
		return nil, err
	}
	s.failed = failed
	s.run = uuid.New()
	s.hasGarbage.Store(s.first > 1)
	return s, db.Walk(stableKey(nil), func(_, _ []byte) error { return nil })
}

// write takes the turn to write, until done is called.
func (s *store) write() (done func()) {
	s.writing.Lock()
	s.writingSince.Store(new(time.Now()))
	return func() {
		s.writingSince.Store(nil)
		s.writing.Unlock()
	}
}

func (s *store) stuck() bool {
	since := s.writingSince.Load()
	return since != nil && time.Since(*since) > stuckAfter
}

func (s *store) bounds() (first, last uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first, s.last
}

func (s *store) FirstIndex() (uint64, error) {
	first, _ := s.bounds()
	return first, nil
}

func (s *store) LastIndex() (uint64, error) {
	_, last := s.bounds()
	return last, nil
}

// IsMonotonic has Raft clear the log after a snapshot, instead of leaving a gap in it.
func (s *store) IsMonotonic() bool { return true }

func (s *store) GetLog(index uint64, entry *raft.Log) error {
	row, err := s.db.Get(logKey(index), nil)
	if first, last := s.bounds(); index == 0 || index < first || index > last {
		return raft.ErrLogNotFound
	}
	if err != nil {
		s.failed(err)
		return err
	}
	d := wire.Decode(row)
	*entry = raft.Log{Index: index, Term: d.U64(), Type: raft.LogType(d.U8()), Extensions: d.Blob(), Data: d.Rest()}
	return nil
}

func (s *store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *store) StoreLogs(entries []*raft.Log) error {
	defer s.write()()
	var ops []kv.Op
	var syncs tracing.Spans
	for _, e := range entries {
		syncs = append(syncs, s.tracer.Continue(api.Traceparent(e.Extensions), tracing.Internal, "sync"))
		row := wire.Encoder{}.U64(e.Term).U8(uint8(e.Type)).Blob(e.Extensions).Bytes(e.Data)
		ops = append(ops, kv.Put(logKey(e.Index), row))
	}
	first, last := s.bounds()
	if first == 0 || entries[0].Index > last+1 {
		first = entries[0].Index
	}
	err := s.commitBounds(first, entries[len(entries)-1].Index, ops)
	syncs.End(err)
	return err
}

// DeleteRange is only ever asked for one end of the log, or all of it.
func (s *store) DeleteRange(from, through uint64) error {
	defer s.write()()
	first, last := s.bounds()
	var ops []kv.Op
	for index := max(from, first); index <= min(through, last); index++ {
		row, _ := s.db.Find(logKey(index)) // an entry that cannot be read goes all the same
		ops = append(ops, s.deleteRow(logKey(index), row))
	}
	switch {
	case from <= first && through >= last:
		first, last = 0, 0
	case from <= first:
		first = max(first, through+1)
	default:
		last = min(last, from-1)
	}
	if err := s.commitBounds(first, last, nil); err != nil {
		return err
	}
	s.hasGarbage.Store(true)
	return s.commitAll(ops)
}

// commitAll is for deletions, which need not be atomic.
func (s *store) commitAll(ops []kv.Op) error {
	for chunk := range slices.Chunk(ops, kv.MaxCommitOps) {
		if err := s.commit(chunk...); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) commitBounds(first, last uint64, ops []kv.Op) error {
	ops = append(ops, kv.Put(boundsKey, wire.Encoder{}.U64(first).U64(last)))
	if err := s.commitCounted(ops...); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.first, s.last = first, last
	return nil
}

func (s *store) commit(ops ...kv.Op) error {
	err := s.db.Commit(ops)
	if err != nil {
		s.failed(err)
	}
	return err
}

func (s *store) Set(name, value []byte) error {
	defer s.write()()
	return s.commitCounted(kv.Put(stableKey(name), slices.Clip(value)))
}

func (s *store) Get(name []byte) ([]byte, error) { return s.db.Find(stableKey(name)) }

func (s *store) SetUint64(name []byte, value uint64) error {
	return s.Set(name, binary.BigEndian.AppendUint64(nil, value))
}

func (s *store) GetUint64(name []byte) (uint64, error) {
	value, err := s.Get(name)
	d := wire.Decode(value)
	return d.U64(), err
}
