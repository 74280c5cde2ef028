package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"

	"github.com/whitewater-go/whitewater/internal/disk/tablecheck"
)

// removeEmptyLogs clears what a crash in the midst of making a file leaves, and
// Badger would refuse. If such a file once held commits, the ledger shows it.
func removeEmptyLogs(path string) error {
	files, _ := os.ReadDir(path)
	for _, file := range files {
		info, err := file.Info()
		if kind := filepath.Ext(file.Name()); err == nil && info.Size() == 0 && (kind == ".mem" || kind == ".vlog") {
			if err := os.Remove(filepath.Join(path, file.Name())); err != nil {
				return fmt.Errorf("removing an empty log file: %w", err)
			}
		}
	}
	return nil
}

// verifyTables checks every table ahead of Badger, which would open them and begin to compact them on goroutines of
// its own, where rot either ends the process or is passed over. It returns the id that Badger will give its next one.
func verifyTables(opts badger.Options) (nextID uint64, err error) {
	if _, err := os.Stat(filepath.Join(opts.Dir, damagedMark)); err == nil {
		return 0, fmt.Errorf("%w: a compaction has read one that had rotted", ErrTablesDamaged)
	}
	nextID = 1
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, fs.ErrNotExist) {
		return nextID, nil // a new database, or else the ledger will show it
	}
	if err != nil {
		return 0, Blame(err)
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	if err != nil {
		return 0, Blame(err)
	}
	for id := range manifest.Tables {
		switch err := tablecheck.VerifyFile(table.NewFilename(id, opts.Dir)); {
		case errors.Is(err, tablecheck.ErrRotten):
			return 0, fmt.Errorf("%w: %w", ErrTablesDamaged, err)
		case err != nil:
			return 0, Blame(err)
		}
		nextID = max(nextID, id+1)
	}
	return nextID, nil
}
