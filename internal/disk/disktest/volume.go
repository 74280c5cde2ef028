// Package disktest is a kv.Volume in memory, for tests that crash the code above it. It can fail any call that
// writes, forget what was not synced, rot, and be copied as a virtual machine's disk is.
//
// It starts no goroutine and reads no clock, so a seeded test plays the same each time. It belongs to one goroutine.
package disktest

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"time"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
)

// Volume implements kv.Volume.
type Volume struct {
	// Fault, if set, is asked before each call that changes something. The call fails with the error that it returns.
	Fault func(call string) error
	// NearlyFull is what the engine says of the disk.
	NearlyFull bool

	files map[string]*file
	// durable are the files whose names have been synced.
	durable    map[string]*file
	engine     *engine
	background []func()
}

// New returns an empty Volume.
func New() *Volume {
	v := &Volume{files: map[string]*file{}, durable: map[string]*file{}}
	v.engine = newEngine(v)
	return v
}

func (v *Volume) fault(call string) error {
	if v.Fault == nil {
		return nil
	}
	return v.Fault(call)
}

// Kill ends the process that uses the Volume. The kernel keeps what it has written.
func (v *Volume) Kill() { v.background = nil }

// CutPower is Kill, and undoes what was not synced. Each such change may or may not have reached the disk.
func (v *Volume) CutPower(random *rand.Rand) {
	v.Kill()
	for _, name := range v.names() {
		if random.IntN(2) == 0 {
			v.durable[name] = v.files[name]
		}
	}
	v.files = maps.Clone(v.durable)
	for _, name := range v.names() {
		v.files[name].loseUnsynced(random)
	}
}

// Clone copies the Volume as the process sees it now.
func (v *Volume) Clone() *Volume {
	c := New()
	for name, f := range v.files {
		c.files[name] = &file{volume: c, data: slices.Clone(f.data)}
	}
	c.durable = maps.Clone(c.files)
	c.engine.rows = v.engine.rows.Copy()
	return c
}

// Rot flips one bit of a file or of a stored value.
func (v *Volume) Rot(random *rand.Rand) {
	names := v.names()
	if chosen := random.IntN(len(names) + 1); chosen < len(names) {
		v.files[names[chosen]].rot(random)
	} else {
		v.engine.rot(random)
	}
}

// RunBackground does once all the work that Every was given.
func (v *Volume) RunBackground() {
	for _, work := range v.background {
		work()
	}
}

// Every implements kv.Volume. The work is done only by RunBackground.
func (v *Volume) Every(_ time.Duration, work func()) (stop func()) {
	stopped := false
	v.background = append(v.background, func() {
		if !stopped {
			work()
		}
	})
	return func() { stopped = true }
}

// OpenEngine implements kv.Volume.
func (v *Volume) OpenEngine(func(error)) (kv.Engine, error) { return v.engine, nil }

// OpenFile implements kv.Volume.
func (v *Volume) OpenFile(name string, flag int) (disk.File, error) {
	f := v.files[name]
	switch {
	case f == nil && flag&os.O_CREATE == 0:
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case f != nil && flag&os.O_EXCL != 0:
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrExist}
	case f == nil || flag&os.O_TRUNC != 0:
		if err := v.fault("create"); err != nil {
			return nil, err
		}
		f = &file{volume: v}
		v.files[name] = f
	}
	return f, nil
}

// Remove implements kv.Volume.
func (v *Volume) Remove(name string) error {
	if err := v.fault("remove"); err != nil {
		return err
	}
	delete(v.files, name)
	return nil
}

// MakeDir implements kv.Volume. Here a directory is only the start of its files' names.
func (v *Volume) MakeDir(string) error { return nil }

// List implements kv.Volume.
func (v *Volume) List(dir string) (names []string, err error) {
	for _, name := range v.names() {
		if isIn(dir, name) {
			names = append(names, path.Base(name))
		}
	}
	return names, nil
}

// SyncDir implements kv.Volume.
func (v *Volume) SyncDir(dir string) error {
	if err := v.fault("sync directory"); err != nil {
		return err
	}
	maps.DeleteFunc(v.durable, func(name string, _ *file) bool { return isIn(dir, name) })
	for name, f := range v.files {
		if isIn(dir, name) {
			v.durable[name] = f
		}
	}
	return nil
}

func (v *Volume) names() []string { return slices.Sorted(maps.Keys(v.files)) }

func isIn(dir, name string) bool { return path.Dir(name) == path.Clean(dir) }
