// Package tablecheck proves that Badger's tables were whole wherever Badger has read them.
//
// Badger checks a block when it reads it, but takes a bad one for the end of its table. A lookup then gives no key or
// an older one, a scan comes up short, and a compaction drops the rest of the table and deletes the file. A table's
// index and bloom filter are checked only when it is opened, and are read from the mapped file ever after.
//
// So after each read this package checks the very bytes that the answer rests on, and before each compaction takes
// effect it checks the tables that went into it. Rot does not heal: what is whole now was whole when Badger read it.
package tablecheck

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// ErrCorrupt marks a table that is not as it was written.
var ErrCorrupt = errors.New("has rotted")

// Tree is the tables of one open database. It is safe for concurrent use, but not once the database is closed.
//
// Badger tells neither which tables a read used nor which a compaction is merging, so the Tree finds Badger's own lists
// by reflection. It only ever reads them, under Badger's own locks.
type Tree struct {
	levels     []level
	compacting compacting
	flushing   flushing
	nextID     *atomic.Uint64

	// summaries holds a *summary for each table that has been read, by its id.
	summaries sync.Map
}

type level struct {
	mu     *sync.RWMutex
	tables *[]*table.Table
}

// compacting is the ids of the tables that compactions are merging.
type compacting struct {
	mu  *sync.RWMutex
	ids *map[uint64]struct{}
}

// flushing is the slice of memory tables that wait to be written.
type flushing struct {
	mu     *sync.RWMutex
	tables reflect.Value
}

// Of fails if this release of Badger keeps its lists elsewhere.
func Of(db *badger.DB) (tree *Tree, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot check this release of Badger; build with the one in go.mod: %v", cause)
		}
	}()
	database := reflect.ValueOf(db).Elem()
	controller := database.FieldByName("lc").Elem()
	status := controller.FieldByName("cstatus")
	tree = &Tree{
		compacting: compacting{field[sync.RWMutex](status, "RWMutex"), field[map[uint64]struct{}](status, "tables")},
		flushing:   flushing{field[sync.RWMutex](database, "lock"), database.FieldByName("imm")},
		nextID:     field[atomic.Uint64](controller, "nextFileID"),
	}
	handlers := controller.FieldByName("levels")
	for i := range handlers.Len() {
		handler := handlers.Index(i).Elem()
		tree.levels = append(tree.levels, level{
			mu:     field[sync.RWMutex](handler, "RWMutex"),
			tables: field[[]*table.Table](handler, "tables"),
		})
	}
	return tree, nil
}

// field panics unless the struct has a field of that name and type.
func field[T any](of reflect.Value, name string) *T {
	found := of.FieldByName(name)
	if found.Type() != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("%s.%s is a %s", of.Type(), name, found.Type()))
	}
	return (*T)(found.Addr().UnsafePointer())
}

// tableRefs is tables whose files Badger keeps until they are released.
type tableRefs []*table.Table

// tableFilter picks some of a level's tables. Those of level 0 overlap, and the others are in order of their keys.
type tableFilter func(depth int, tables []*table.Table) []*table.Table

func everyTable(_ int, tables []*table.Table) []*table.Table { return tables }

// hold appends the chosen tables. It goes downwards, as compactions do, so it misses no key that one is moving.
func (t *Tree) hold(tables tableRefs, choose tableFilter) tableRefs {
	for depth, level := range t.levels {
		level.mu.RLock()
		for _, chosen := range choose(depth, *level.tables) {
			chosen.IncrRef()
			tables = append(tables, chosen)
		}
		level.mu.RUnlock()
	}
	return tables
}

func (h tableRefs) release() {
	for _, one := range h {
		_ = one.DecrRef() // a file that cannot be deleted now is deleted by the next open
	}
}

// Verify checks every byte of every table.
func (t *Tree) Verify() error {
	tables := t.hold(nil, everyTable)
	defer tables.release()
	for _, one := range tables {
		if err := verify(one.Data); err != nil {
			return classify(one, err)
		}
	}
	return nil
}

// VerifyCompacting checks every byte of the tables that compactions are merging.
func (t *Tree) VerifyCompacting() error {
	t.compacting.mu.RLock()
	merging := maps.Clone(*t.compacting.ids)
	t.compacting.mu.RUnlock()

	tables := t.hold(nil, everyTable)
	defer tables.release()
	t.forgetAllBut(tables)
	var failures []error
	for _, one := range tables {
		if _, merged := merging[one.ID()]; merged {
			failures = append(failures, classify(one, verify(one.Data)))
		}
	}
	return errors.Join(failures...)
}

// VerifyDropping checks every byte of the tables that Badger rewrites to drop a prefix: those that have other keys
// too. It deletes the rest unread.
func (t *Tree) VerifyDropping(prefix []byte) error {
	tables := t.hold(nil, everyTable)
	defer tables.release()
	var failures []error
	for _, one := range tables {
		first, last := sideOf(prefix, one.Smallest()), sideOf(prefix, one.Biggest())
		outside := last < 0 || first > 0
		inside := first == 0 && last == 0
		if !outside && !inside {
			failures = append(failures, classify(one, verify(one.Data)))
		}
	}
	return errors.Join(failures...)
}

// Stats is a Tree's size at one moment.
type Stats struct {
	Bytes int64
	// Fresh tables are in level 0, as they were flushed. Merged ones are below it.
	Fresh, Merged int
	// Version is the highest that any key has.
	Version uint64
}

// Stats reads no file, where Badger's own list of tables does.
func (t *Tree) Stats() (stats Stats) {
	for depth, level := range t.levels {
		level.mu.RLock()
		for _, one := range *level.tables {
			stats.Bytes += one.Size()
			stats.Version = max(stats.Version, one.MaxVersion())
		}
		if depth == 0 {
			stats.Fresh = len(*level.tables)
		} else {
			stats.Merged += len(*level.tables)
		}
		level.mu.RUnlock()
	}
	return stats
}

// NextID is above the id of every table that Badger has begun to write.
func (t *Tree) NextID() uint64 { return t.nextID.Load() }

// summaryOf needs the table held.
func (t *Tree) summaryOf(one *table.Table) (*summary, error) {
	if known, found := t.summaries.Load(one.ID()); found {
		return known.(*summary), nil
	}
	made, err := summarize(one.Data)
	if err == nil {
		t.summaries.Store(one.ID(), made)
	}
	return made, err
}

// forgetAllBut drops the summaries of tables that are gone. One that is dropped too soon is merely made again.
func (t *Tree) forgetAllBut(tables tableRefs) {
	live := make(map[uint64]bool, len(tables))
	for _, one := range tables {
		live[one.ID()] = true
	}
	for id := range t.summaries.Range {
		if !live[id.(uint64)] {
			t.summaries.Delete(id)
		}
	}
}

func classify(one *table.Table, err error) error {
	return classifyFile(one.Fd, len(one.Data), err)
}
