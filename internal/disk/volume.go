package disk

import (
	"errors"
	"io"
	"math"
	"os"
	"path"
	"time"
)

// Volume is the files of a store. A Dir is the real one, and package disktest has one in memory
// that can fail any call and forget what was not synced. Names are relative, with slashes, and "" is the top.
type Volume interface {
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

// ReadFile returns all of a file.
func ReadFile(v Volume, name string) ([]byte, error) {
	file, err := v.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}

// CreateSynced makes or replaces a file, so that it survives a power cut.
func CreateSynced(v Volume, name string, data []byte) error {
	file, err := v.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Sync(), file.Close(), v.SyncDir(path.Dir(name)))
}
