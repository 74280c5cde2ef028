package layout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Badger can return damaged rows without an error, so every read must pass through kv's checks.
func TestOnlyKVImportsBadger(t *testing.T) {
	importers := 0
	for name, imports := range list(t, "...", "Imports") {
		for _, imported := range imports {
			// The benchmark measures plain Badger beside the product.
			if under(imported, "github.com/dgraph-io") && !under(name, "./bench") {
				importers++
				assert.True(t, under(name, "./internal/disk/kv"), "%s imports %s", name, imported)
			}
		}
	}
	assert.NotZero(t, importers)
}
