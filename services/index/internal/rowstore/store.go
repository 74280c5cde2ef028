// Package rowstore keeps an index node's copies in one Badger database.
//
//	'l' slot        a copy's Label
//	'k' slot key    the engine's keys
//
// A slot is a random number, so a copy can be refilled beside its old self, and
// then take its place. Keys whose slot has no Label are garbage.
package rowstore

import (
	"encoding/json"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/internal/telemetry/metrics"
	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

// Store is safe for concurrent use. After an error the node must stop.
type Store struct {
	// Synced times each Save.
	Synced metrics.Timer
	db     *kv.DB

	committing sync.Mutex
	redo       kv.RedoLog
	heads      map[Slot]engine.Head
	// needsSweep says that there may be garbage.
	needsSweep bool
	// largeBytes have gone to the value log since it was last reclaimed.
	largeBytes int
	// savedBytes have been saved since the tables were last merged.
	savedBytes      int64
	savedSinceSweep bool

	viewing sync.Mutex
	// views counts those opened since garbage was last looked for.
	views *sync.WaitGroup
}

// Open opens the database from within Dir.Open, and lists its copies.
func Open(dir *disk.Dir, fresh bool) (*Store, []Label, error) {
	db, err := kv.Open(kv.OnDisk(dir), fresh)
	if err != nil {
		return nil, nil, err
	}
	s := &Store{db: db, heads: map[Slot]engine.Head{}, needsSweep: true, views: &sync.WaitGroup{}}
	labels, err := s.load(dir)
	if err != nil {
		_ = db.Close()
		return nil, nil, err
	}
	return s, labels, nil
}

func (s *Store) load(dir *disk.Dir) (labels []Label, err error) {
	s.redo, err = kv.OpenRedoLog(dir, s.db)
	if err != nil {
		return nil, err
	}
	var partial []kv.Op
	err = s.db.Walk([]byte{labelTag}, func(_, value []byte) error {
		var label Label
		if err := json.Unmarshal(value, &label); err != nil {
			return fmt.Errorf("decoding a copy's label: %w", err)
		}
		if label.Partial {
			partial = append(partial, kv.Delete(label.Slot.prefix(labelTag, 0)))
		} else {
			labels = append(labels, label)
			s.heads[label.Slot] = label.Head
		}
		return nil
	})
	if err != nil || len(partial) == 0 {
		return labels, err
	}
	return labels, s.redo.Commit(partial)
}

// Verify checks the database's tables.
func (s *Store) Verify() error { return s.db.Verify() }

// Close waits for open Views.
func (s *Store) Close() error {
	s.awaitViews()
	return s.db.Close()
}

// Save syncs changes to a slot's keys and its Label: all or none. A nil value is a deletion.
func (s *Store) Save(label Label, changes iter.Seq2[string, []byte]) error {
	var ops []kv.Op
	large, saved := 0, 0
	for key, value := range changes {
		stored := append(label.Slot.prefix(keyTag, len(key)), key...)
		saved += len(stored) + len(value)
		if value == nil {
			ops = append(ops, kv.Delete(stored))
			continue
		}
		// Readers share the value, so the checksum must not go into its spare capacity.
		ops = append(ops, kv.Put(stored, value[:len(value):len(value)]))
		if len(value)+kv.ChecksumBytes >= kv.InlineBytes {
			large += len(value)
		}
	}
	text, _ := json.Marshal(label) // plain data always encodes

	s.committing.Lock()
	defer s.committing.Unlock()
	earlier, known := s.heads[label.Slot]
	s.needsSweep = s.needsSweep || known && label.Head.Outlives(earlier)
	ops = append(ops, kv.Put(label.Slot.prefix(labelTag, 0), text).Freeing(shrinkage(earlier, label.Head)))
	s.heads[label.Slot] = label.Head
	s.largeBytes += large
	s.savedBytes += int64(saved)
	s.savedSinceSweep = true
	defer s.Synced.Since(time.Now())
	return s.redo.Commit(ops)
}

// shrinkage is the bytes that deletions have taken from a copy. Cleared rows are counted when they are swept.
func shrinkage(earlier, later engine.Head) int64 {
	if later.Era != earlier.Era {
		return 0
	}
	return max(0, earlier.Bytes+earlier.LogBytes-later.Bytes-later.LogBytes)
}

// Remove ends a slot. Its disk comes back with the next Sweep.
func (s *Store) Remove(slot Slot) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	delete(s.heads, slot)
	s.needsSweep = true
	return s.redo.Commit([]kv.Op{kv.Delete(slot.prefix(labelTag, 0))})
}
