package disk

import (
	"os"
	"sync"
	"time"
)

// OpenFile implements Volume.
func (d *Dir) OpenFile(name string, flag int) (File, error) {
	var file *os.File
	err := d.reserve.write(0, func() (err error) {
		file, err = os.OpenFile(d.Path(name), flag, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	return osFile{file, d.reserve}, nil
}

// Remove implements Volume.
func (d *Dir) Remove(name string) error { return os.Remove(d.Path(name)) }

// MakeDir implements Volume.
func (d *Dir) MakeDir(name string) error {
	return d.reserve.write(0, func() error { return os.MkdirAll(d.Path(name), 0o700) })
}

// List implements Volume.
func (d *Dir) List(dir string) (names []string, err error) {
	files, err := os.ReadDir(d.Path(dir))
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names, err
}

// SyncDir implements Volume.
func (d *Dir) SyncDir(name string) error { return syncDir(d.Path(name)) }

// Every implements Volume.
func (d *Dir) Every(interval time.Duration, work func()) (stop func()) {
	stopping := make(chan struct{})
	var working sync.WaitGroup
	working.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			work()
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopping)
		working.Wait()
	})
}

type osFile struct {
	*os.File
	reserve *Reserve
}

// WriteAt draws on the reserve if the disk is full, and after that waits for room.
func (f osFile) WriteAt(data []byte, offset int64) (n int, err error) {
	err = f.reserve.write(int64(len(data)), func() (err error) {
		n, err = f.File.WriteAt(data, offset)
		return err
	})
	return n, err
}

func (f osFile) SyncData() error { return syncData(f.File) }

func (f osFile) PunchHole(offset, length int64) { punchHole(f.File, offset, length) }

func (f osFile) DropCached(offset, length int64) { dropCached(f.File, offset, length) }
