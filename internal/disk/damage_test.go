package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func setAsideIn(root string) []string {
	aside, _ := filepath.Glob(filepath.Join(root, "damaged-*"))
	return aside
}

func TestOnlyAComplaintAboutAFileIsDamage(t *testing.T) {
	_, missing := os.Open(filepath.Join(t.TempDir(), "missing"))
	for _, err := range []error{missing, io.EOF, errors.New("manifest has bad magic")} {
		require.ErrorIs(t, AsDamage(err), ErrDamaged, err)
		require.ErrorIs(t, AsDamage(errors.New(err.Error())), ErrDamaged, err)
	}
	for _, cause := range []error{
		syscall.EIO, syscall.EINTR, syscall.EAGAIN, syscall.ETIMEDOUT, syscall.ENOSPC, syscall.EMFILE, syscall.ENOMEM,
		syscall.EACCES, syscall.EROFS, ErrFull,
	} {
		var err error = &fs.PathError{Op: "read", Path: "000001.sst", Err: cause}
		require.NotErrorIs(t, AsDamage(err), ErrDamaged, cause)
		if errno, ok := errors.AsType[syscall.Errno](cause); ok && errno > lastErrno {
			continue // which Go has made up for Windows, and no call gives
		}
		require.NotErrorIs(t, AsDamage(errors.New("opening a table: "+err.Error())), ErrDamaged, cause)
	}
}

func TestTheStartCountOfAnEarlierReleaseIsNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	require.NoError(t, os.WriteFile(d.Path("opening"), []byte("..."), 0o600))
	require.NoError(t, d.Open(func(bool) error { return nil }))
	require.Empty(t, setAsideIn(d.root))
}

func TestABugInAServiceIsNoDamage(t *testing.T) {
	d := lockDir(t, t.TempDir())
	require.NoError(t, d.Open(func(bool) error { return nil }))
	require.Panics(t, func() { _ = d.Open(func(bool) error { panic("a bug") }) })
	require.Empty(t, setAsideIn(d.root))
}

func TestNothingThatWasSetAsideIsEverDeleted(t *testing.T) {
	d := lockDir(t, t.TempDir())
	const times = 5
	for range times + 1 {
		require.NoError(t, d.Open(func(fresh bool) error {
			if !fresh {
				return ErrDamaged
			}
			return nil
		}))
	}
	require.Len(t, setAsideIn(d.root), times)
}
