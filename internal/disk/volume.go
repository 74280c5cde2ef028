package disk

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"time"
)

// Volume is all that a store asks of the machine. A Dir is the real one, and package disktest has one in memory
// that can fail any call and forget what was not synced. Names are relative, with slashes, and "" is the top.
type Volume interface {
	// OpenEngine opens the database. It calls failed, from any goroutine, when a write fails in the background.
	OpenEngine(failed func(error)) (Engine, error)
	// OpenFile takes the flags of os.OpenFile. A new file survives a power cut only after SyncDir.
	OpenFile(name string, flag int) (File, error)
	Remove(name string) error
	MakeDir(name string) error
	List(dir string) ([]string, error)
	SyncDir(name string) error
	// Every does work in the background, at once and then at each interval, until stop returns.
	Every(interval time.Duration, work func()) (stop func())
}

// File is an open file of a Volume.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Sync() error
	// SyncData may leave out the file's times.
	SyncData() error
	// PunchHole gives back the space of some bytes, if the file system can. They may then read as zeros.
	PunchHole(offset, length int64)
	// DropCached takes synced bytes out of the page cache.
	DropCached(offset, length int64)
}

// Engine is an ordered key-value database. It knows nothing of the checksums that end its values.
type Engine interface {
	// Commit applies the operations atomically and syncs them.
	Commit(ops []Op) error
	Snapshot() Snapshot
	// Reclaim gives back the space of rows that are no longer needed, while reads and commits go on.
	Reclaim(ctx context.Context) error
	// Compact has the next Reclaim look for such rows, however few it knows of.
	Compact()
	// Cramped reports whether the disk lacks the room that Reclaim may need.
	Cramped() bool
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
	// Keys is Scan without reading values. It tells about how much each row takes.
	Keys(prefix, from []byte, visit func(key []byte, rowBytes int64) (more bool)) error
	Close()
}

func readFile(v Volume, name string) ([]byte, error) {
	file, err := v.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}

// createSynced makes or replaces a file at the top of a Volume, so that it survives a power cut.
func createSynced(v Volume, name string, data []byte) error {
	file, err := v.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Sync(), file.Close(), v.SyncDir(""))
}
