package disk

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func lockDir(t testing.TB, root string) *Dir {
	t.Helper()
	d, err := Lock(root, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(d.Unlock)
	return d
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return d.MakeDir("badger") }))
	id := uuid.New()
	text, err := json.Marshal(identity{Format: Format + 1, ID: id, Check: identityCheck(Format+1, id)})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(d.Path("identity"), text, 0o600))

	require.ErrorContains(t, d.Open(func(bool) error { return nil }), "run the release that wrote it")
	require.DirExists(t, d.Path("badger"))
}

func TestStartsThatFailDoNotPushOutWhatWasSetAside(t *testing.T) {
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
