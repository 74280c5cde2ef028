package disk

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// heldDataMark is an empty file beside data/, so it outlasts whatever happens to the data.
const heldDataMark = "held-data"

// MarkHeldData notes for good that the directory has held data.
func (d *Dir) MarkHeldData() error {
	err := writeSynced(filepath.Join(d.root, heldDataMark), nil)
	if err == nil {
		err = syncDir(d.root)
	}
	if err != nil {
		return fmt.Errorf("noting that the directory has held data: %w", err)
	}
	return nil
}

// HasHeldData reports whether data was ever set aside here, or MarkHeldData was called. An empty store in such a
// directory has lost something, and is not to be taken for a new one.
func (d *Dir) HasHeldData() (bool, error) {
	files, err := os.ReadDir(d.root)
	if err != nil {
		return false, fmt.Errorf("reading the data directory: %w", err)
	}
	if hasFile(files, heldDataMark) {
		return true, nil
	}
	// Earlier releases left no mark. It is made now, since an operator may delete what they set aside.
	if slices.ContainsFunc(files, func(f fs.DirEntry) bool { return strings.HasPrefix(f.Name(), "damaged-") }) {
		return true, d.MarkHeldData()
	}
	return false, nil
}
