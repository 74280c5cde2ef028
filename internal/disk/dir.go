// Package disk is a service's data directory, set up so that losing synced data cannot go unnoticed. Package kv keeps
// a database in it, and package segment keeps large values.
//
//	lock             held while a process uses the directory
//	data/identity    the format, and the store id that was made with the directory
//	data/...         the service's own files
//	damaged-<time>/  an earlier data/, set aside until an operator deletes it
//	reserve          blocks that are kept for when the disk is full
//	held-data        says that an empty data/ is not a new one
package disk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
)

// Dir is a locked data directory.
type Dir struct {
	// ID is the store id. It changes whenever the data is set aside.
	ID   uuid.UUID
	root string
	lock *flock.Flock
	log  *slog.Logger

	reserve *Reserve
	// users counts the libraries that may still work on the files in data/.
	users atomic.Int32
}

// Use locks a directory and runs a service on it. If that ends with ErrDamaged,
// the data is set aside and the service is run again. Until ctx ends, a write that
// finds no room, not even in the reserve, waits for some.
func Use(ctx context.Context, root string, log *slog.Logger, run func(*Dir) error) error {
	d, err := Lock(root, log)
	if err != nil {
		return err
	}
	defer d.Unlock()
	d.reserve.WaitUntil(ctx.Done())
	for ctx.Err() == nil {
		cause := run(d)
		if !errors.Is(cause, ErrDamaged) {
			return cause
		}
		if err := d.setAside(cause); err != nil {
			return err
		}
	}
	return nil
}

// Lock takes a directory for this process, making it if need be.
func Lock(root string, log *slog.Logger) (*Dir, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, fmt.Errorf("making the data directory: %w", err)
	}
	d := &Dir{root: root, lock: flock.New(filepath.Join(root, "lock")), log: log}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the data directory: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data directory %s is locked by another process; "+
			"stop that process, or choose another directory", root)
	}
	d.reserve = newReserve(filepath.Join(root, reserveFile), log, d.freeBytes)
	return d, nil
}

// Unlock gives the directory up.
func (d *Dir) Unlock() { _ = d.lock.Unlock() }

// Log is the service's.
func (d *Dir) Log() *slog.Logger { return d.log }

// MarkInUse says that goroutines of a library work on the files by their paths, until release is called. No new store
// is made at those paths meanwhile: if the data is set aside, the service must be started again.
func (d *Dir) MarkInUse() (release func()) {
	d.users.Add(1)
	return sync.OnceFunc(func() { d.users.Add(-1) })
}

// Path is where the service keeps a file of its own.
func (d *Dir) Path(name string) string { return filepath.Join(d.root, "data", name) }

// Open has a service open its files. If there are none yet, fresh is true, and
// the directory gets its identity only after open has made them. If open finds
// ErrDamaged, they are set aside and it is called again, under a new store id.
func (d *Dir) Open(open func(fresh bool) error) error {
	err := d.readIdentity()
	if err == nil {
		err = open(false)
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrDamaged) {
		err = d.setAside(err)
	}
	if err != nil && !errors.Is(err, errNoData) {
		return err
	}
	return d.create(open)
}

// create makes a new store. What an earlier try has left never held data, so it is deleted and not set aside.
func (d *Dir) create(open func(fresh bool) error) error {
	d.ID = uuid.New()
	if err := d.reserve.write(0, func() error { return d.begin(d.identity()) }); err != nil {
		return fmt.Errorf("making the data directory: %w", err)
	}
	err := open(true)
	if errors.Is(err, ErrDamaged) {
		// The error is not wrapped, since an empty store is not worth setting aside.
		return errors.New("the disk cannot hold a new store either: " + err.Error())
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(d.Path(draftIdentity), d.Path("identity")), syncDir(d.Path("")), syncDir(d.root))
}

// begin empties data/ but for the draft identity. It writes that first, or else a kill would leave files that have no
// identity, which is damage.
func (d *Dir) begin(draft []byte) error {
	if err := d.MakeDir(""); err != nil {
		return err
	}
	if err := errors.Join(writeSynced(d.Path(draftIdentity), draft), syncDir(d.Path(""))); err != nil {
		return err
	}
	left, err := d.List("")
	for _, name := range left {
		if name != draftIdentity {
			err = errors.Join(err, os.RemoveAll(d.Path(name)))
		}
	}
	return err
}

// OpenExisting is Open for data that must be there and whole. It sets nothing aside.
func (d *Dir) OpenExisting(open func() error) error {
	if err := d.readIdentity(); err != nil {
		return fmt.Errorf("%s: %w", d.root, err)
	}
	return open()
}

var errRestart = errors.New("damaged data was set aside, but its database could not be closed; start the service again")

// setAside moves closed data out of the way, so that the next Open starts a new store.
//
// It deletes nothing that was set aside earlier. No node can know that its peers have all that such a copy holds.
func (d *Dir) setAside(cause error) error {
	if err := d.checkReadable(); err != nil {
		return fmt.Errorf("cannot tell whether the data is damaged, so it is left as it is: %w", err)
	}
	if err := d.reserve.write(0, d.MarkHeldData); err != nil {
		return err
	}
	aside := filepath.Join(d.root, "damaged-"+time.Now().UTC().Format("20060102T150405.000000000Z"))
	if err := d.reserve.write(0, func() error { return os.Rename(d.Path(""), aside) }); err != nil {
		return fmt.Errorf("setting damaged data aside: %w", err)
	}
	d.log.Error("set damaged data aside; this node will rejoin as a new member and refill from its peers",
		"cause", cause, "kept_in", aside)
	if err := syncDir(d.root); err != nil {
		return err
	}
	if d.users.Load() > 0 {
		return errRestart
	}
	return nil
}
