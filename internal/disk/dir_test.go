package disk

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func lockDir(t testing.TB, root string) *Dir {
	t.Helper()
	d, err := Lock(root, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(d.Unlock)
	return d
}

func TestStartsThatFailSetNothingMoreAside(t *testing.T) {
	for _, failure := range []error{syscall.ENOSPC, AsDamage(syscall.EIO)} {
		root := t.TempDir()
		start := func(open func(d *Dir, fresh bool) error) error {
			return Use(t.Context(), root, slog.New(slog.DiscardHandler), func(d *Dir) error {
				return d.Open(func(fresh bool) error { return open(d, fresh) })
			})
		}
		require.NoError(t, start(func(d *Dir, _ bool) error { return os.WriteFile(d.Path("records"), nil, 0o600) }))
		for range 4 {
			require.ErrorContains(t, start(func(d *Dir, fresh bool) error {
				if !fresh {
					return ErrDamaged
				}
				return errors.Join(os.WriteFile(d.Path("half made"), nil, 0o600), failure)
			}), failure.Error())
		}
		aside, _ := filepath.Glob(filepath.Join(root, "damaged-*"))
		require.Len(t, aside, 1)
		require.FileExists(t, filepath.Join(aside[0], "records"))
	}
}
