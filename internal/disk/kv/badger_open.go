package kv

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"

	"github.com/whitewater-go/whitewater/internal/disk/kv/tablecheck"
)

const (
	// keyRegistryBytes is the size of a registry with no keys. Nothing is encrypted, so it never has any.
	keyRegistryBytes = 28
	// discardFile is Badger's estimate of the garbage in its value logs. Its size is a multiple of discardBytes.
	discardFile  = "DISCARD"
	discardBytes = 1 << 20
)

// removeIncomplete clears what a crash in the midst of making or deleting a file leaves, and Badger would refuse. If an
// empty log once held commits, the commit counter shows it. The other files hold none, and Badger makes them again.
func removeIncomplete(path string) error {
	files, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		info, err := file.Info()
		if err == nil && isIncomplete(info) {
			err = os.Remove(filepath.Join(path, file.Name()))
		}
		if err != nil {
			return fmt.Errorf("removing what a crash has left: %w", err)
		}
	}
	return nil
}

func isIncomplete(file fs.FileInfo) bool {
	switch file.Name() {
	case badger.KeyRegistryFileName:
		return file.Size() < keyRegistryBytes
	case discardFile:
		return file.Size()%discardBytes != 0
	}
	kind := filepath.Ext(file.Name())
	return file.Size() == 0 && (kind == ".mem" || kind == ".vlog")
}

// openBadger follows verifyTables.
func openBadger(opts badger.Options) (db *badger.DB, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = panicAsDamage(cause)
		}
	}()
	db, err = badger.Open(opts)
	if err == nil {
		return db, nil
	}
	if strings.Contains(err.Error(), "manifest has bad magic") {
		// That is Badger's word for a failed read as well, and the manifest was whole a moment ago.
		return nil, fmt.Errorf("cannot read the manifest: %w", err)
	}
	return nil, asDamage(err)
}

// readManifest reads it twice if need be, since Badger reports a failed read of its start as damage.
func readManifest(file *os.File, opts badger.Options) (badger.Manifest, error) {
	manifest, _, err := badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	if err == nil {
		return manifest, nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return manifest, err
	}
	manifest, _, err = badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	return manifest, err
}

// verifyTables checks every table ahead of Badger, which would open them and begin to compact them on goroutines of
// its own, where rot either ends the process or is passed over. It returns the id that Badger will give its next one.
func verifyTables(opts badger.Options) (nextID uint64, err error) {
	if _, err := os.Stat(filepath.Join(opts.Dir, damagedMark)); err == nil {
		return 0, fmt.Errorf("%w: a compaction may have lost keys", ErrTablesDamaged)
	}
	nextID = 1
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, fs.ErrNotExist) {
		return nextID, nil // a new database, or else the commit counter will show it
	}
	if err != nil {
		return 0, asDamage(err)
	}
	defer file.Close()
	manifest, err := readManifest(file, opts)
	if err != nil {
		return 0, asDamage(err)
	}
	for id := range manifest.Tables {
		switch err := tablecheck.VerifyFile(table.NewFilename(id, opts.Dir)); {
		case errors.Is(err, tablecheck.ErrCorrupt):
			return 0, fmt.Errorf("%w: %w", ErrTablesDamaged, err)
		case err != nil:
			return 0, asDamage(err)
		}
		nextID = max(nextID, id+1)
	}
	return nextID, nil
}
