//go:build unix

package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Host is one machine.
type Host struct {
	Name string

	number    int
	ip, dir   string
	processes map[Service]*Process
	// ns is nil where the Hosts share loopback.
	ns *namespace
}

// Process returns the process of one service.
func (h *Host) Process(service Service) *Process { return h.processes[service] }

// Processes lists those of the services, or all if none is named.
func (h *Host) Processes(services ...Service) (g Group) {
	for _, service := range slices.Sorted(maps.Keys(h.processes)) {
		if len(services) == 0 || slices.Contains(services, service) {
			g = append(g, h.processes[service])
		}
	}
	return g
}

func (h *Host) enter() []string {
	if h.ns == nil {
		return nil
	}
	return h.ns.enter()
}

// Data is where this process finds a service's data directory.
func (h *Host) Data(service Service) string {
	dir := filepath.Join(h.dir, string(service))
	if h.ns == nil {
		return dir
	}
	return filepath.Join("/proc", strconv.Itoa(h.ns.PID()), "root", dir)
}

const smallDiskBytes = 4 << 30

// statefulServices are the services that have a data directory.
var statefulServices = []Service{Control, Storage, Index}

func (h *Host) mountDisk(small bool) error {
	if !small || h.ns == nil {
		return nil
	}
	var err error
	for _, service := range statefulServices {
		dir := filepath.Join(h.dir, string(service))
		size := fmt.Sprint("size=", smallDiskBytes)
		err = errors.Join(err, h.ns.run("mount", "--mkdir", "-t", "tmpfs", "-o", size, "disk", dir))
	}
	return err
}

// FillDisk shrinks storage's small disk until only so much of it is free.
func (h *Host) FillDisk(freeBytes uint64) error { return h.shrink(Storage, freeBytes) }

func (h *Host) shrink(service Service, freeBytes uint64) error {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(h.Data(service), &stat); err != nil {
		return err
	}
	return h.resize(service, (stat.Blocks-stat.Bfree)*uint64(stat.Bsize)+freeBytes)
}

// FillDisksCompletely leaves no free block on any service's small disk, as another program might.
func (h *Host) FillDisksCompletely() error {
	for _, service := range statefulServices {
		const left = 24 << 20 // more than a service adds while its disk is being shrunk
		if err := h.shrink(service, left); err != nil {
			return err
		}
		filler, err := os.OpenFile(h.filler(service), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		for block := make([]byte, 1<<20); err == nil; {
			_, err = filler.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			return errors.Join(err, filler.Close())
		}
		if err := filler.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) filler(service Service) string { return filepath.Join(h.Data(service), "filler") }

// FreeDisk undoes FillDisk and FillDisksCompletely.
func (h *Host) FreeDisk() (err error) {
	for _, service := range statefulServices {
		err = errors.Join(err, h.resize(service, smallDiskBytes), os.RemoveAll(h.filler(service)))
	}
	return err
}

func (h *Host) resize(service Service, bytes uint64) error {
	return h.ns.run("mount", "-o", fmt.Sprint("remount,size=", bytes), filepath.Join(h.dir, string(service)))
}

// SetAside lists the directories of data that the Host's services have set aside.
func (h *Host) SetAside() (paths []string) {
	for _, service := range statefulServices {
		found, _ := filepath.Glob(filepath.Join(h.Data(service), "damaged-*")) // the pattern is well formed
		paths = append(paths, found...)
	}
	return paths
}

// Wipe deletes all that a stopped service has stored.
func (h *Host) Wipe(service Service) error {
	return os.RemoveAll(filepath.Join(h.Data(service), "data"))
}

// Files lists the files of a service's data that hold something.
func (h *Host) Files(service Service) (paths []string, err error) {
	err = filepath.WalkDir(filepath.Join(h.Data(service), "data"), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && usedBytes(path) > 0 {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// usedBytes is how much of a file is in use. Badger's logs are sparse, and far longer.
func usedBytes(path string) int64 {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return 0
	}
	used := min(stat.Size, stat.Blocks*512)
	if kind := filepath.Ext(path); kind != ".mem" && kind != ".vlog" {
		return used
	}
	// They also have blocks ahead of what they hold, which count as a hole.
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	if end, err := file.Seek(0, unix.SEEK_HOLE); err == nil {
		return min(used, end)
	}
	return used
}

// DiskUse is how much space a service's data takes.
func (h *Host) DiskUse(service Service) (bytes int64) {
	paths, _ := h.Files(service) // a file may go while they are listed
	for _, path := range paths {
		bytes += usedBytes(path)
	}
	return bytes
}

// Damage corrupts one file.
type Damage func(path string, random *rand.Rand) error

// FlipBit is a Damage that inverts one random bit.
func FlipBit(path string, random *rand.Rand) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	at := random.Int64N(max(usedBytes(path), 1))
	b := make([]byte, 1) // a running service may have emptied it
	_, err = file.ReadAt(b, at)
	if err == nil {
		b[0] ^= 1 << random.IntN(8)
		_, err = file.WriteAt(b, at)
	}
	return errors.Join(err, file.Close())
}

// Truncate is a Damage that cuts the file at a random length.
func Truncate(path string, random *rand.Rand) error {
	return os.Truncate(path, random.Int64N(usedBytes(path)))
}
