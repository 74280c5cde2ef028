package disk

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"time"
)

const (
	reserveFile = "reserve"
	// SpareBytes of the reserve are for what is written while the disk is full: the appends that were under way,
	// elections, drops and restarts. The rest of it is for the table that the newest commits will become.
	SpareBytes = 16 << 20
	// A disk is low for a write that would leave less than lowBytes, which other stores may be counting on too.
	lowBytes = 64 << 20
	// SlackBytes go with each write's, for whole blocks and for the file system's own.
	SlackBytes = 128 << 10
	// RoomInterval is how often a write that waits for room looks again.
	RoomInterval = 100 * time.Millisecond
)

// ErrFull says that something was not begun, because the disk has no room for it. Nothing is harmed.
var ErrFull = errors.New("the disk is full; free some space on it")

// Reserve is a file that holds blocks, and gives them up when the disk has no others.
//
// It gives up only what a write needs, and only just before that write: the program that filled the disk may still be
// taking whatever it finds. It is safe for concurrent use.
type Reserve struct {
	path string
	log  *slog.Logger
	// free measures the disk.
	free func() (int64, error)
	// stopping ends every wait for room.
	stopping <-chan struct{}
	// shrunk has a signal after the reserve has shrunk for lack of room.
	shrunk chan struct{}

	mu   sync.Mutex
	size int64
	// kept is the part that only a flush may have, so that the store can always be closed and opened again.
	kept int64
	// allocated is false until this process has allocated the file, which a copy may have left sparse.
	allocated bool
}

func newReserve(path string, log *slog.Logger, free func() (int64, error)) *Reserve {
	stopped := make(chan struct{})
	close(stopped)
	r := &Reserve{path: path, log: log, free: free, stopping: stopped, shrunk: make(chan struct{}, 1)}
	r.measure()
	return r
}

func (r *Reserve) measure() {
	r.size = 0
	if info, err := os.Stat(r.path); err == nil {
		r.size = info.Size()
	}
}

// Refill brings the reserve to its full size, unless the disk is low.
func (r *Reserve) Refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refillLocked()
}

func (r *Reserve) refillLocked() {
	want := SpareBytes + r.kept
	whole := r.allocated && r.size == want
	if whole || r.IsLow(max(want-r.size, 0)) {
		return
	}
	// After a failure the reserve is smaller than it should be, until the next try.
	r.allocated = r.resize(want) == nil
}

// IsLow reports whether a write of so many bytes would leave little room.
func (r *Reserve) IsLow(need int64) bool {
	free, err := r.free()
	return err == nil && free < need+lowBytes
}

func (r *Reserve) resize(size int64) error {
	defer r.measure()
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = allocate(file, 0, size)
	if errors.Is(err, errors.ErrUnsupported) {
		// Zeros would take no room on a file system that compresses.
		noise := rand.NewChaCha8([32]byte{})
		_, err = io.CopyN(io.NewOffsetWriter(file, r.size), noise, max(size-r.size, 0))
	}
	if err == nil {
		err = file.Truncate(size)
	}
	return errors.Join(err, file.Close())
}

// shrink needs no file descriptor, and no room.
func (r *Reserve) shrink(by int64) {
	_ = os.Truncate(r.path, r.size-by) // the caller measures what came of it
	r.measure()
	select {
	case r.shrunk <- struct{}{}:
	default:
	}
}

// KeepForFlush sets aside room for a flush of so many bytes, or returns ErrFull.
func (r *Reserve) KeepForFlush(flush int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept = flush
	if r.size < flush {
		r.refillLocked()
	}
	if r.size >= flush {
		return nil
	}
	return r.RequireFree(flush - r.size)
}

// RequireFree wants twice the bytes, since other programs may take free space too.
func (r *Reserve) RequireFree(bytes int64) error {
	if free, err := r.free(); err == nil && free < 2*bytes {
		return ErrFull
	}
	return nil
}

// MakeRoom sees that so many bytes can be written right now, or returns ErrFull.
func (r *Reserve) MakeRoom(need int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.release(need, max(r.size-r.kept, 0))
}

// CouldMakeRoom returns what MakeRoom would, and gives up no room.
func (r *Reserve) CouldMakeRoom(need int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.RequireFree(need - max(r.size-r.kept, 0))
}

// MakeRoomToFlush is MakeRoom, but may use up the reserve.
func (r *Reserve) MakeRoomToFlush(need int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.release(need, r.size)
}

func (r *Reserve) release(need, available int64) error {
	if !r.IsLow(need) {
		return nil
	}
	given := min(need+SlackBytes, available)
	if err := r.RequireFree(need - given); err != nil {
		return err
	}
	if given > 0 {
		r.shrink(given)
	}
	free, err := r.free()
	if err != nil || free >= need {
		return nil
	}
	// The blocks have been taken, or have gone to those that only root may use and that do not count as free. Trying
	// to have them back tells which.
	before := r.size
	if free > 0 || r.resize(before+need) != nil {
		return ErrFull
	}
	r.shrink(r.size - before)
	return nil
}

// write repeats a write of about so many bytes for as long as it fails for lack of room.
func (r *Reserve) write(bytes int64, write func() error) error {
	return r.AwaitRoom(func() error {
		err := write()
		for IsFull(err) && r.Spend(bytes) {
			err = write()
		}
		return err
	})
}

// Allocate gives a part of a file its blocks, and waits for room if need be. It returns errors.ErrUnsupported if the
// file system cannot.
func (r *Reserve) Allocate(file *os.File, offset, length int64) error {
	return r.write(length, func() error { return allocate(file, offset, length) })
}

// Free is how many bytes the disk has, beside the reserve.
func (r *Reserve) Free() (int64, error) { return r.free() }

// WaitUntil has writes wait for room until stopping is closed. Without it they fail at once. Call it before any write.
func (r *Reserve) WaitUntil(stopping <-chan struct{}) { r.stopping = stopping }

// Spend reports whether the reserve had anything to give.
func (r *Reserve) Spend(bytes int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.size
	if given := min(bytes+SlackBytes, r.size-r.kept); given > 0 {
		r.shrink(given)
	}
	return r.size < before
}

// AwaitRoom repeats try until it no longer fails for lack of room, or the service is stopped.
func (r *Reserve) AwaitRoom(try func() error) error {
	err := try()
	if !IsFull(err) {
		return err
	}
	r.log.Error("the disk is full and its reserve is used up; free some space, and this service goes on by itself",
		"reserve", r.path)
	for IsFull(err) {
		select {
		case <-r.stopping:
			return fmt.Errorf("stopped while waiting for room: %w", ErrFull)
		case <-time.After(RoomInterval):
		}
		err = try()
	}
	r.log.Info("the disk has room again")
	return err
}

// IsFull reports whether something failed for lack of room.
func IsFull(err error) bool { return errors.Is(err, ErrFull) || isOutOfSpace(err) }

// Reserve is for code that writes to the directory by other means than a File.
func (d *Dir) Reserve() *Reserve { return d.reserve }

// LowSpace has a signal when a write has found the disk full or nearly so. One goroutine may wait for it.
func (d *Dir) LowSpace() <-chan struct{} { return d.reserve.shrunk }

func (d *Dir) freeBytes() (int64, error) {
	free, _, err := d.Space()
	return int64(min(free, 1<<62)), err
}
