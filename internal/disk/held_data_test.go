package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADirectoryRemembersThatItHeldData(t *testing.T) {
	held := func(t *testing.T, d *Dir) bool {
		t.Helper()
		held, err := d.HasHeldData()
		require.NoError(t, err)
		return held
	}
	for name, lose := range map[string]func(*testing.T, *Dir){
		"set aside": func(t *testing.T, d *Dir) { require.NoError(t, d.setAside(ErrDamaged)) },
		"set aside by an earlier release": func(t *testing.T, d *Dir) {
			require.NoError(t, os.Rename(d.Path(""), filepath.Join(d.root, "damaged-1")))
			require.True(t, held(t, d))
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			d := lockDir(t, root)
			require.NoError(t, d.Open(func(bool) error { return nil }))
			require.False(t, held(t, d))
			lose(t, d)
			d.Unlock()

			aside, _ := filepath.Glob(filepath.Join(root, "damaged-*"))
			require.Len(t, aside, 1)
			require.NoError(t, os.RemoveAll(aside[0]))
			require.True(t, held(t, lockDir(t, root)))
		})
	}
}
