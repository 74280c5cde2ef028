// Package safefile writes files that a failure does not leave half done.
package safefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Whole is a file that takes its name only at Commit. A device or a pipe has no name to take, and is just written to.
type Whole struct {
	*os.File
	// path is empty if there is nothing to rename.
	path string
}

// Create begins a Whole, which the caller must Discard. What has the name now stays until Commit, and passes on its
// permissions.
func Create(path string) (*Whole, error) {
	mode := fs.FileMode(0o666)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		return &Whole{File: file}, err
	default:
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	// The dot hides it from those who read every file of a folder.
	partial := filepath.Join(filepath.Dir(path), ".wwctl-"+rand.Text()[:10]+".partial")
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return &Whole{File: file, path: path}, nil
}

// Commit syncs the file, closes it and gives it its name.
func (w *Whole) Commit() error {
	if w.path == "" {
		return w.Close()
	}
	if err := errors.Join(w.Sync(), w.Close()); err != nil {
		return err
	}
	return os.Rename(w.Name(), w.path)
}

// Discard removes the file, unless it was committed.
func (w *Whole) Discard() {
	_ = w.Close() // its content is not wanted
	if w.path != "" {
		_ = os.Remove(w.Name()) // after Commit, nothing has that name
	}
}

// Scratch is a temporary file that only its maker can read. Where the system allows, it has no name, so that not even a
// kill leaves it behind.
type Scratch struct{ *os.File }

// NewScratch makes one in $TMPDIR. The caller must Discard it.
func NewScratch() (Scratch, error) {
	file, err := os.CreateTemp("", "wwctl-*")
	if err != nil {
		return Scratch{}, explain(err)
	}
	_ = os.Remove(file.Name()) // Discard tries again
	return Scratch{file}, nil
}

func (s Scratch) Write(data []byte) (int, error) {
	n, err := s.File.Write(data)
	return n, explain(err)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; set TMPDIR to a folder that has room for all of the data", err)
}

// Discard gives the space back.
func (s Scratch) Discard() {
	_ = s.Close()           // its content is not wanted
	_ = os.Remove(s.Name()) // it is usually gone already
}
