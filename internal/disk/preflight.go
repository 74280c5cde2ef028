package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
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

// tryTables opens each table ahead of Badger. It would do so on goroutines of its
// own, where a damaged index either ends the process or is passed over.
func tryTables(opts badger.Options) error {
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a new database, or else the ledger will show it
	}
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	for id := range manifest.Tables {
		if err == nil {
			err = tryTable(table.NewFilename(id, opts.Dir), opts)
		}
	}
	return err
}

func tryTable(path string, opts badger.Options) (err error) {
	file, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("the table %s is unreadable", filepath.Base(path))
		}
		_ = file.Close(-1)
	}()
	_, err = table.OpenTable(file, table.Options{BlockSize: opts.BlockSize})
	return err
}
