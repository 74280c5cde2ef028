package kv

import (
	"context"

	"github.com/whitewater-go/whitewater/internal/disk"
)

// Volume is where a database lies. OnDisk gives the real one, and package disktest has one in memory.
type Volume interface {
	disk.Volume
	// OpenEngine opens the database. It calls failed, from any goroutine, when a write fails in the background.
	OpenEngine(failed func(error)) (Engine, error)
}

// OnDisk is the Volume of a data directory, whose Engine is Badger.
func OnDisk(dir *disk.Dir) Volume { return dirVolume{dir} }

type dirVolume struct{ *disk.Dir }

// Engine is an ordered key-value database. It knows nothing of the checksums that end its values.
type Engine interface {
	// Commit applies the operations atomically and syncs them.
	Commit(ops []Op) error
	Snapshot() Snapshot
	// Reclaim gives back the space of rows that are no longer needed, while reads and commits go on.
	Reclaim(ctx context.Context) error
	// Compact has the next Reclaim look for such rows, however few it knows of.
	Compact()
	// NearlyFull reports whether the disk is nearly full, and lacks the room that Reclaim may need.
	NearlyFull() bool
	// Drop removes every key with a prefix, and needs little room. It holds up reads and commits.
	Drop(prefix []byte) error
	// Verify reads all that is stored, and returns ErrDamaged if some has rotted.
	Verify() error
	Close() error
}

// Snapshot is an Engine as it was at one moment. It belongs to one goroutine, which closes it.
// A read gives the truth or an error: damage never looks like a missing or an older key.
type Snapshot interface {
	// Get reuses buffer if the value fits.
	Get(key, buffer []byte) (value []byte, found bool, err error)
	// Scan visits in order the keys with a prefix, from one key up to but not including another, until visit
	// returns false. A nil to has no end. Neither argument of visit outlives its call.
	Scan(prefix, from, to []byte, visit func(key, value []byte) (more bool, err error)) error
	// StartOfLast estimates where the last rows with a prefix begin, among those from one key up to but not including
	// another: so many rows, or as many as hold so many bytes. It is at least from and below to, but is not proved.
	StartOfLast(prefix, from, to []byte, rows int, bytes int64) ([]byte, error)
	// Keys is Scan without reading values. It tells about how much each row takes.
	Keys(prefix, from []byte, visit func(key []byte, rowBytes int64) (more bool)) error
	Close()
}
